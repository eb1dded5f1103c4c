"""What a failure shows and keeps, and cells that read input."""

from driver import EXECUTE, STARTED, KernelTest

WORK = """
import weakref
class Big(bytearray): pass
alive = []
def work(rows, depth=2):
    big = Big(50_000_000)
    alive.append(weakref.ref(big))
    nested = {"parts": [big]}
    small = depth * 21
    return work(rows, depth - 1) if depth > 1 else rows[small]
"""


class Locals(KernelTest):
    def shown(self, code, kind):
        lines = self.failure(code, kind).traceback.splitlines()
        return [line.removeprefix("    # ") for line in lines if line.startswith("    # ")]

    def test_the_innermost_frame_of_the_user(self):
        self.cell("import json\ndef parse(text, strict):\n    unrelated = 1\n    return json.loads(text)")
        self.assertEqual(
            self.shown("outer = '{x'\nparse(outer, None)", "JSONDecodeError"), ["strict = None", "text = '{x'"]
        )
        self.assertEqual(
            self.shown("for i, row in enumerate([{'a': 1}, {}]): v = i + row['a']", "KeyError"), ["i = 1", "row = {}"]
        )
        self.assertEqual(self.shown("n = -1\nif n < 0:\n    raise ValueError('row')", "ValueError"), ["n = -1"])

    def test_no_code_of_the_users_runs(self):
        self.cell(
            "ran = []\nclass Loud(list):\n"
            " __repr__ = __str__ = __len__ = __iter__ = __getattr__ = lambda *_: ran.append(1)\n"
            " size = property(lambda _: ran.append(1))\n"
            " def fail(self, items): return 1 / 0, self.n, self.size, items\n"
            "loud = Loud(); loud.n = 3"
        )
        shown = self.shown("loud.fail([loud, 'x' * 10**6, *range(10**5)])", "ZeroDivisionError")
        self.assertEqual(shown[0], "items = [<Loud of length 0>, … 100,002 in all]")
        self.assertEqual(shown[1:], ["self = <Loud of length 0>", "self.n = 3"])
        self.assertEqual(self.cell("ran").json, [])

    def test_secrets_are_not_shown(self):
        self.cell("def call(apiKey, DB_PASSWORD, key, headers, url, tokens): 1 / 0\nhush = 'hunter' + '2'")
        shown = self.shown(
            "call(hush, hush, 'k', {'X-Auth-Token': hush}, f'pg://me:{hush}@h/?token={hush}', 7)", "ZeroDivisionError"
        )
        expected = [
            "headers = {'X-Auth-Token': <hidden>}",
            "key = 'k'",
            "tokens = 7",
            "url = 'pg://<hidden>@h/?token=<hidden>'",
        ]
        self.assertEqual(shown, expected)

    def test_file_has_a_hint(self):
        done = self.failure("import os; os.path.dirname(__file__)", "NameError")
        self.assertIn("working directory", done["error"]["message"])
        self.assertNotIn("Did you mean", done.traceback)

    def test_a_printed_stack_starts_at_the_cell(self):
        self.cell("import traceback\ndef f(): traceback.print_stack()")
        places = [line.strip() for line in self.cell("f()").stderr.splitlines() if "File" in line]
        self.assertEqual(places, ['File "<cell 2>", line 1, in <module>', 'File "<cell 1>", line 2, in f'])


class Input(KernelTest):
    def typed(self, code, text, *later):
        """Run a cell with input, give it each later text when it asks, and then the end."""
        kernel, answers = self.kernel, iter(later)
        kernel.answer = lambda head, body: ({"value": next(answers, None)}, b"")
        kernel.executions += 1
        kernel.send(EXECUTE, {"execution": kernel.executions, "stdin": text}, code.encode())
        kernel.expect(STARTED)
        done = kernel.finish()
        done.prompts = [head["prompt"] for head, _ in done.requests]
        return done

    def test_every_reader_shares_the_input(self):
        self.cell("import getpass, sys")
        code = "input('a? '), sys.stdin.readline(), getpass.getpass(), sys.stdin.read(2), sys.stdin.read()"
        done = self.typed(code, "é\r\n2", "3\nrest\n")
        self.assertEqual((done.json, done.prompts), (["é", "2\n", "3", "re", "st\n"], ["Password: "]))
        self.assertEqual(self.typed("list(sys.stdin)", "a\n\nb").json, ["a\n", "\n", "b\n"])
        self.assertEqual(self.typed("sys.stdin.buffer.read().hex()", "é").json, "c3a90a")
        self.assertEqual(self.typed("input(); input()", "left\nover\nlines").json, "over")
        for code in ("input()", "getpass.getpass()", "breakpoint()"):
            self.assertIn("`stdin`", self.failure(code, "EOFError")["error"]["message"])
        self.assertEqual(self.typed("input()", "")["error"]["type"], "EOFError")

    def test_breakpoint_stays_in_the_users_code(self):
        self.cell("def f(x):\n    breakpoint()\n    x += 1\n    return x")
        done = self.typed("y = f(1)\ny", "p x * 100\nwhere", "!x = 5\n", *["step\n"] * 30)
        self.assertEqual(done.json, 6)
        self.assertIn("(Pdb) p x * 100\n100\n", done.stdout)
        self.assertNotIn(".py", done.stdout)
        self.assertEqual(self.cell("import sys; print(1); sys.gettrace()").stdout, "1\n")

    def test_post_mortem_lasts_until_the_next_failure(self):
        self.failure("%debug", "UsageError")
        self.cell(WORK)
        self.failure("work([])", "IndexError")
        self.assertEqual(self.cell("import sys; str(sys.last_value)").json, "list index out of range")
        self.assertIn("\n50000000\n", self.typed("import pdb; pdb.pm()", "p len(big)\nq").stdout)
        self.assertEqual(self.cell("[each() for each in alive]").json, [None, None])
        done = self.typed("%debug", "", "p small\nup\np small, big\nwhere\nlist\nq\n")
        for part in ("\n21\n", "(42, <a large Big, released", "<cell 3>(1)<module>()", "10  ->"):
            self.assertIn(part, done.stdout)
        self.assertNotIn(".py", done.stdout)
        self.assertIn("`stdin`", self.cell("pdb.pm()")["notices"][0])
        self.assertIn("rows[small]", self.cell("import traceback; traceback.print_last()").stderr)
        self.failure("{}[1]", "KeyError")
        self.assertEqual(self.cell("sys.last_type.__name__").json, "KeyError")

    def test_a_failure_pins_neither_a_deleted_variable_nor_its_cause(self):
        self.cell(WORK + "data = Big(50_000_000); alive.append(weakref.ref(data))\ndef use(x): x.absent")
        self.failure("try: work([], 1)\nexcept IndexError: use(data)", "AttributeError")
        self.assertEqual(self.cell("[each() is None for each in alive]").json, [False, True])
        self.cell("del data")
        self.assertEqual(self.cell("[each() is None for each in alive]").json, [True, True])

    def test_debug_steps_through_code(self):
        self.cell("def f(x): return x + 1")
        self.assertIn("\n41\n", self.typed("%debug y = f(41)", "step\np x\ncontinue").stdout)
        self.assertEqual(self.cell("y").json, 42)
