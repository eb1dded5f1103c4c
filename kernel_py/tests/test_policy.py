"""Which operations meet which rules. Audit events differ between Python versions, so these run on each."""

import re
import shutil
import socket

from driver import KernelTest

PRELUDE = "import asyncio, importlib, os, pathlib, shutil, socket, sqlite3, subprocess, sys, tempfile"


class PolicyTest(KernelTest):
    def setUp(self):
        super().setUp()
        self.fill()

    def fill(self):
        for name in ("data", "other"):
            shutil.rmtree(self.workspace / name, ignore_errors=True)
            (self.workspace / name / "sub").mkdir(parents=True)
            (self.workspace / name / "a").write_text("a")
            (self.workspace / name / "sub" / "b").write_text("b")

    def under(self, path):
        return re.escape(str(self.workspace / path)) + "(?:/.*)?"

    def govern(self, *rules):
        rules = [
            {"name": action, "on": on, "action": action, "pattern": pattern}
            for action, operations, pattern in rules
            for on in operations.split()
        ]
        kernel = self.start(policy={"rules": rules, "reportAll": False})
        kernel.answer = lambda head, body: ({"value": {"allowed": True, "reason": "said so"}}, b"")
        self.cell(PRELUDE)

    def denied(self, code):
        self.assertIn("rule 'deny'", self.failure(code, "PolicyError")["error"]["message"])

    def asked(self, code):
        return [(head["operation"], head["target"]) for head, _ in self.cell(code).requests]

    def snapshot(self):
        files = sorted((self.workspace / "data").rglob("*"))
        return [(file, file.stat().st_mode, file.is_file() and file.read_text()) for file in files]

    def check_only_in_data(self, operation, cells):
        """Each cell is stopped before it changes `data`, and works on `other`."""
        self.govern(("deny", operation, self.under("data")))
        for code in cells:
            with self.subTest(code):
                self.fill()
                before = self.snapshot()
                self.denied(code.replace("'D", "'data"))
                self.assertEqual(self.snapshot(), before)
                self.cell(code.replace("'D", "'other"))

    def test_write(self):
        self.check_only_in_data(
            "write",
            [
                "open('D/a', 'w').close()",
                "open('D/a', 'r+').close()",
                "os.close(os.open('D/new', os.O_CREAT))",
                "pathlib.Path('D/a').write_text('x')",
                "write('D/deep/new', 'x')",
                "os.truncate('D/a', 0)",
                "os.chmod('D/a', 0o600)",
                "os.utime('D/a')",
                "os.makedirs('D/x/y')",
                "os.symlink('a', 'D/link')",
                "os.link('D/a', 'other/hard')",
                "os.symlink('D/a', link := os.urandom(4).hex()); open(link, 'w').close()",
                "os.replace('other/sub/b', 'D/a')",
                "shutil.copy('other/sub/b', 'D')",
                "sqlite3.connect('D/db').execute('create table t(a)');",
                "tempfile.NamedTemporaryFile(dir='D', delete=False).close()",
                "await asyncio.to_thread(open, 'D/a', 'w');",
            ],
        )

    def test_delete(self):
        self.check_only_in_data(
            "delete",
            [
                "from shutil import rmtree as tidy; tidy('D', ignore_errors=True)",
                "getattr(os, 'rem' + 'ove')(os.fsencode('D/sub/../a'))",
                "os.unlink('a', dir_fd=os.open('D', os.O_RDONLY))",
                "pathlib.Path('D/a').unlink()",
                "os.rename('D/sub', 'other/moved')",
                "shutil.move('D/a', 'other/moved')",
            ],
        )

    def test_read(self):
        self.check_only_in_data(
            "read", ["open('D/a').read()", "read('D/a')", "os.listdir('D')", "shutil.copytree('D/sub', 'other/copy')"]
        )

    def test_a_tree_is_judged_whole_before_any_of_it_goes(self):
        self.govern(("deny", "delete", self.under("data/sub/b")))
        before = self.snapshot()
        self.denied("shutil.rmtree('data')")
        self.denied("os.rename('data', 'elsewhere')")
        self.assertEqual(self.snapshot(), before)

    def test_links(self):
        (self.workspace / "other/link").symlink_to("../data/a")
        self.govern(("allow", "write delete", self.under("other")), ("deny", "write delete", ""))
        self.denied("open('other/link', 'w')")
        self.cell("os.remove('other/link')")

    def test_the_kernel_and_libraries_work_when_everything_is_denied(self):
        (self.workspace / "mine.py").write_text("def fail():\n    1 / 0\n")
        self.govern(("allow", "write", self.under("ok.txt")), ("deny", "read write delete connect spawn", ""))
        self.cell("import decimal, email.parser, mine; eval('1'); os.makedirs('data', exist_ok=True)  # os.remove('a')")
        self.assertIn("1 / 0", self.failure("mine.fail()", "ZeroDivisionError").traceback)
        self.assertEqual(self.cell("write('ok.txt', 'abc')").json, 3)
        self.assertEqual(self.kernel.run("", ["nothing"])["packages"], [{"name": "nothing", "error": "not installed"}])

    def test_spawn(self):
        self.govern(("deny", "spawn", "touch(?: .*)?"))
        for code in [
            "subprocess.run(['touch', 'made'])",
            f"subprocess.run([pathlib.Path({shutil.which('touch')!r}), b'made'])",
            "subprocess.run('true && A=1 touch made', shell=True)",
            "subprocess.run(['bash', '-lc', 'if true; then env touch made; fi'])",
            "os.system('echo $(touch made)')",
            "os.popen('true\\ntouch made')",
            "os.execvp('touch', ['touch', 'made'])",
            "await asyncio.create_subprocess_exec('touch', 'made')",
        ]:
            with self.subTest(code):
                self.denied(code)
        self.assertFalse((self.workspace / "made").exists())
        self.assertEqual(self.cell("os.system('echo touch \"; touch\" 2>&1')").stdout, "touch ; touch\n")

    def test_connect(self):
        with socket.create_server(("127.0.0.1", 0)) as free, socket.create_server(("127.0.0.1", 0)) as closed:
            port = closed.getsockname()[1]
            self.govern(("deny", "connect", f"localhost:{port}"))
            self.denied(f"socket.socket().connect(('127.0.0.1', {port}))")
            self.denied(f"import http.client; http.client.HTTPConnection('LocalHost', {port}).connect()")
            self.denied(f"await asyncio.open_connection('127.0.0.1', {port})")
            self.denied(f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', {port}))")
            self.cell(f"socket.create_connection({free.getsockname()}).close()")
            closed.setblocking(False)
            self.assertRaises(BlockingIOError, closed.accept)

    def test_an_address_is_known_by_the_name_that_was_looked_up(self):
        with socket.create_server(("127.0.0.1", 0)) as server:
            port = server.getsockname()[1]
            self.govern(("allow", "connect", r"127\.1:\d+"), ("deny", "connect", ""))
            self.denied(f"socket.create_connection(('127.0.0.1', {port}))")
            self.cell(f"socket.create_connection(('127.1', {port})).close()")

    def test_import(self):
        (self.workspace / "mine.py").write_text("import select\n")
        self.govern(("deny", "import", r"(?:select|_strptime|xml\.dom)(?:\..*)?"))
        for code in ["import select", "from xml import dom", "importlib.import_module('select')", "import mine"]:
            with self.subTest(code):
                self.denied(code)
        self.cell("import socketserver, xml.sax, time")
        self.cell("time.strptime('2026', '%Y').tm_year")

    def test_one_call_asks_once_and_the_next_asks_again(self):
        self.govern(("ask", "write delete", self.under("data")), ("ask", "spawn", ""))
        data = self.workspace / "data"
        self.assertEqual(self.asked("shutil.rmtree('data')"), [("delete", f"{data} [and 3 more]")])
        self.assertEqual(self.asked("shutil.copytree('other', 'data')"), [("write", str(data))])
        self.assertEqual(self.asked("for _ in 1, 2: write('data/a', 'x')"), [("write", f"{data}/a")] * 2)
        self.assertEqual(self.asked("for _ in 1, 2: shutil.copy2('other/a', 'data')"), [("write", f"{data}/a")] * 2)
        self.assertEqual(self.asked("shutil.move('data/a', 'data/c')"), [("delete", f"{data}/a [and write {data}/c]")])
        self.assertEqual(self.asked("subprocess.run(['/bin/echo'], close_fds=False)"), [("spawn", "/bin/echo")])

    def test_nobody_is_asked_when_another_rule_denies(self):
        self.govern(("deny", "delete", self.under("data/sub/b")), ("ask", "delete", ""))
        self.assertEqual(self.failure("shutil.rmtree('data')", "PolicyError").requests, [])

    def test_a_fork_cannot_ask(self):
        self.govern(("ask", "delete", ""))
        done = self.cell("os.wait()[1] if os.fork() else os.remove('data/a')")
        self.assertIn("needs approval", done.stderr)
        self.assertTrue((self.workspace / "data/a").exists())
