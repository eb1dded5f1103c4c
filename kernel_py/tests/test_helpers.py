import json
import os

from driver import KernelTest

PNG = b"\x89PNG\r\n\x1a\n"


class Files(KernelTest):
    def test_write_then_read(self):
        self.assertEqual(self.cell("write('new/a.txt', 'é\\r\\n')").json, 4)
        self.assertEqual(self.cell("import os; os.chdir('new'); read('new/a.txt')").json, "é\r\n")
        self.assertEqual(self.cell("read('new/a.txt', binary=True, limit=4)").repr, r"b'\xc3\xa9\r\n'")
        self.failure("read('new/a.txt', limit=3)", "ReadLimitError")
        self.assertIn("binary=True", self.failure("write('b', b'\\xff'); read('b')", "UnicodeDecodeError").traceback)

    def test_write_replaces_the_file_and_keeps_its_mode(self):
        script = self.workspace / "run.sh"
        script.write_text("old")
        script.chmod(0o750)
        self.assertEqual(self.cell("reader = open('run.sh'); write('run.sh', 'new'); reader.read()").json, "old")
        self.assertEqual((script.read_text(), script.stat().st_mode & 0o777), ("new", 0o750))

    def test_a_failed_write_leaves_the_old_file_and_no_draft(self):
        self.cell("import resource; write('a', 'old'); resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, -1))")
        self.failure("write('a', bytes(2 << 20))", "OSError")
        self.failure("write('a', {})", "TypeError")
        self.assertEqual([(path.name, path.read_text()) for path in self.workspace.iterdir()], [("a", "old")])

    def test_paths_that_lead_out_are_refused(self):
        outside, self.workspace = self.workspace / "ws-other", self.workspace / "ws"
        for folder in (outside, self.workspace):
            folder.mkdir()
        (outside / "a").write_text("outside")
        (self.workspace / "link").symlink_to(outside)
        (self.workspace / "dangling").symlink_to(outside / "new")
        for path in ("../ws-other/a", "link/a", "dangling", str(outside / "a")):
            self.failure(f"read({path!r})", "PermissionError")
            self.failure(f"write({path!r}, 'x')", "PermissionError")
        self.assertEqual([(path.name, path.read_text()) for path in outside.iterdir()], [("a", "outside")])

    def test_a_named_pipe_does_not_hang_read(self):
        os.mkfifo(self.workspace / "pipe")
        self.assertIn("not a regular file", self.failure("read('pipe')", "OSError").traceback)

    def test_env(self):
        done = self.cell("import os; env('K', 'a'), env('K', 'b'), os.system('echo $K'), env()['K'], env('K', None)")
        self.assertEqual((done.json, done.stdout), ([None, "a", 0, "b", "b"], "b\n"))
        self.assertIsNone(self.cell("env = None; import amkernel; amkernel.env('K')").json)


class Requests(KernelTest):
    def sent(self, code):
        """Return each request, and of a display the first part, which is the one for the caller."""
        sent = []
        for head, body in self.cell(code).requests:
            part = head.get("parts", [head])[0]
            sent.append((part.get("as", head["op"]), part.get("mimeType"), body[: part.get("size")]))
        return sent

    def test_artifact(self):
        self.kernel.answer = lambda head, body: ({"value": {"name": head["name"]}}, b"")
        self.assertEqual(self.cell("artifact('a', '')").json, {"name": "a"})
        self.assertEqual(
            self.sent("artifact('a', 'é'); artifact('b', memoryview(b'abcd')[::2]); artifact('c', {'k': (1,)})"),
            [
                ("artifact.put", "text/plain", "é".encode()),
                ("artifact.put", "application/octet-stream", b"ac"),
                ("artifact.put", "application/json", b'{"k":[1]}'),
            ],
        )
        for arguments in ("'', 'x'", "1, 'x'", "'\\ud800', 'x'", "'a', {1}", "'a', '\\ud800'", "'a', bytes(257 << 20)"):
            self.assertEqual(self.failure(f"artifact({arguments})", "ArtifactError").requests, [])

    def test_read_returns_a_whole_artifact(self):
        self.kernel.answer = lambda head, body: ({}, head["uri"].encode() * 100_000)
        self.assertEqual(self.cell("len(read('amkernel://artifact/a/b'))").json, 2_300_000)

    def test_a_refusal_raises_the_named_error(self):
        for name in ("DisplayError", "KeyError", "BrandNewError"):
            self.kernel.answer = lambda head, body, name=name: ({"error": {"type": name, "message": "no"}}, b"")
            self.failure("display(1)", name)

    def test_display(self):
        self.assertEqual(self.sent("display([1, None])"), [("json", "application/json", b"[1,null]")])
        self.assertEqual(self.sent(f"display({PNG})"), [("image", "", PNG)])
        self.assertEqual(self.sent("display(b'x', mime_type='image/gif')"), [("image", "image/gif", b"x")])
        self.assertEqual(self.sent("display('<b>', mime_type='text/html')"), [("artifact", "text/html", b"<b>")])
        form = json.loads(self.sent("display(b'x')")[0][2])
        self.assertEqual(form, {"kind": "repr", "typeName": "bytes", "value": "b'x'", "truncated": False})
        for arguments in ("'x' * 2**20", "'x', mime_type='image/png'", "b'', mime_type='image/tiff'"):
            self.failure(f"display({arguments})", "DisplayError")

    def test_rich_objects(self):
        self.cell("def rich(**methods): return type('Rich', (), methods)()")
        image = [("image", "image/png", PNG)]
        self.assertEqual(self.sent(f"rich(_repr_png_=lambda s: ({PNG}, {{}}), _repr_html_=lambda s: '<b>')"), image)
        self.assertEqual(self.sent("rich(_repr_mimebundle_=lambda s, **k: {'image/png': 'iVBORw0KGgo='})"), image)
        self.assertEqual(self.sent(f"rich(_repr_mimebundle_=lambda s: {{'image/png': {PNG}}})"), image)
        self.assertEqual(self.sent(f"type(rich(_repr_png_=lambda s: {PNG}))"), [])
        done = self.cell("display(rich(_repr_png_=lambda s: 1 / 0, _repr_svg_=lambda s: '<svg/>'))")
        self.assertEqual(done.requests[0][0]["parts"][0]["mimeType"], "image/svg+xml")
        self.assertIn("_repr_png_ raised ZeroDivisionError", done["notices"][0])

    def test_threads_each_get_their_own_reply(self):
        self.kernel.answer = lambda head, body: ({"value": body[:3].decode()}, b"")
        done = self.cell(
            "from concurrent.futures import ThreadPoolExecutor\n"
            "list(ThreadPoolExecutor(8).map(lambda n: artifact('a', str(n) * 30_000), range(100, 200)))"
        )
        self.assertEqual(done.json, [str(n) for n in range(100, 200)])

    def test_send(self):
        done = self.cell("import amkernel; amkernel.send('hi', to='b')")
        self.assertEqual(done.requests, [({"op": "message.send", "text": "hi", "to": "b"}, b"")])
