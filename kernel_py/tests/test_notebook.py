import random

from driver import KernelTest


class Habits(KernelTest):
    def test_underscore_and_semicolon(self):
        self.cell("for _ in range(2): pass\n20")
        self.assertNotIn("value", self.cell("'é;'; 5 ;  # hidden"))
        self.cell("None")
        self.assertEqual(self.cell("_ + 1  # shown;").json, 21)
        self.cell("_ = str.upper\n5")
        self.assertEqual(self.cell("_('a')").json, "A")

    def test_future_imports_last_and_ours_do_not_leak(self):
        probe = "def f(x: int): pass\nf.__annotations__['x'] == 'int'"
        self.assertFalse(self.cell(probe).json)
        self.cell("from __future__ import annotations")
        self.assertTrue(self.cell(probe).json)

    def test_fences_and_indents(self):
        for code in (
            "  x = 1\n\n  x + 1",
            "```python\nx = 1\nx + 1\n```\n",
            "\n  ```\r\n  if 1:\r\n   x = 2\r\n  x\r\n  ```",
        ):
            self.assertEqual(self.cell(code).json, 2)
        self.assertIn(
            "line 3, in <module>\n    1 / 0", self.failure("```py\npass\n1 / 0\n```", "ZeroDivisionError").traceback
        )

    def test_python_that_looks_like_a_magic_is_left_alone(self):
        python = "time = 4\ntext = '''\n!ls\n%cd /\n'''\nn = (7  # (\n%time)\nm = 1 \\\n!= 2\ntext, n, m"
        for prefix in ("", "%matplotlib inline\n"):
            self.assertEqual(self.cell(prefix + python).json, ["\n!ls\n%cd /\n", 3, True])

    def test_any_text_compiles_or_is_a_syntax_error(self):
        rng = random.Random(1)
        parts = [
            "!",
            "%time ",
            "%cd",
            "%x",
            "x = ",
            "\n",
            "\\\n",
            " ",
            "'",
            '"""',
            "(",
            ")",
            "#",
            ";",
            "if 1:",
            "```",
            "é",
        ]
        texts = ["".join(rng.choices(parts, k=rng.randrange(1, 9))) for _ in range(3000)]
        done = self.cell(
            f"from amkernel._core.compile import compile_cell\ngood = 0\nfor text in {texts!r}:\n"
            " try: good += bool(compile_cell(text, '<sample>'))\n except SyntaxError: pass\ngood"
        )
        self.assertGreater(done.json, 300)

    def test_getsource(self):
        old = "class A:\n    def f(self): return 1\n"
        self.cell(f"import dataclasses, inspect\n{old}Old = A")
        self.cell("@dataclasses.dataclass\nclass A:\n    x: int")
        sources = self.cell("[inspect.getsource(each) for each in (Old, A, Old.f)]").json
        self.assertEqual([sources[0], sources[2]], [old, "    def f(self): return 1\n"])
        self.assertIn("class A:\n    x: int\n", sources[1])


class Magics(KernelTest):
    def test_shell(self):
        done = self.cell("for i in range(2):\n    !echo {i + 1} $i \\\n  more\n!exit 3")
        self.assertEqual(done.stdout, "1 0 more\n2 1 more\n")
        self.assertNotIn("value", done)
        self.assertIn("exited with status 3", done["notices"][0])
        self.assertEqual(self.cell("def f(n):\n lines = !seq {n}\n return lines\nf(2)").json, ["1", "2"])

    def test_values_stay_text(self):
        text = "a  b; echo $HOME `id` 'c' \"d\" *"
        done = self.cell(f"text = {text!r}\n" + "!printf '%s\\n' {text} \"<$text>\" '{text}' {[text, 1]}")
        self.assertEqual(done.stdout.splitlines(), [text, f"<{text}>", text, text, "1"])

    def test_the_shells_own_braces_and_dollars_are_left_to_it(self):
        done = self.cell("x = 1\n!echo $HOME ${HOME} {} {{x}} '$x' {absent} | awk '{print}'")
        self.assertEqual(done.stdout, f"{self.workspace} {self.workspace} {{}} {{x}} $x {{absent}}\n")

    def test_cd(self):
        (self.workspace / "a b").mkdir()
        for line in ("a b", "'a b'", "{name}", "a\\ b"):
            self.assertEqual(self.cell(f"name = 'a b'\n%cd {line}")["workingDirectory"], str(self.workspace / "a b"))
            self.assertEqual(self.cell("%cd -").stdout, f"{self.workspace}\n")
        self.failure("%cd absent", "FileNotFoundError")

    def test_time(self):
        done = self.cell("import asyncio\n%time x = 2\ny = %time x + 1\n%time await asyncio.sleep(0, x * y)")
        self.assertEqual((done.json, done.stdout.count("Wall time")), (6, 3))
        self.assertIn(
            "line 2, in <module>\n    %time 1 / 0", self.failure("\n%time 1 / 0", "ZeroDivisionError").traceback
        )

    def test_whos(self):
        lines = self.cell("xs = [1, 2]; n = 7; grid = memoryview(b'abc')\n%whos").stdout.splitlines()
        self.assertEqual(
            [" ".join(line.split()) for line in lines[1:]],
            ["grid memoryview shape (3,)", "n int 7", "xs list length 2"],
        )

    def test_other_magics_are_refused_before_anything_runs(self):
        for code in ("print(1)\n%timeit 1", "%%bash\necho it's"):
            done = self.failure(code, "SyntaxError")
            self.assertIn("is not supported", done["error"]["message"])
            self.assertEqual(done.stdout, "")

    def test_pip_leaves_an_externally_managed_python_alone(self):
        (self.workspace / "EXTERNALLY-MANAGED").touch()
        self.cell("import sys, sysconfig; sys.prefix = sys.base_prefix; sysconfig.get_path = lambda name: '.'")
        for start in ("%pip", "!pip", "pip"):
            done = self.failure(f"{start} install --no-index --break-system-packages absent", "PipError")
            self.assertIn(str(self.workspace / ".venv"), done["error"]["message"])
            self.assertEqual(done.requests, [])
