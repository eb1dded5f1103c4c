"""The one file that holds the bytecode of a start."""

import shutil

from driver import HOME, KernelTest

DESCRIBE = """
import sys
{
    name: [m.__file__, m.__package__, getattr(m, "__path__", None), m.__spec__.cached, sorted(vars(m))]
    for name, m in sorted(sys.modules.items()) if name.partition(".")[0] == "amkernel"
}"""


class Bundle(KernelTest):
    def setUp(self):
        super().setUp()
        self.home = self.workspace / "home"
        shutil.copytree(HOME, self.home, ignore=shutil.ignore_patterns("__pycache__", "tests"))
        self.modules = self.after_a_start(DESCRIBE)
        (self.bundle,) = self.home.rglob("*.bundle")

    def after_a_start(self, code, home=None):
        self.start(home=home or self.home, env={"PYTHONPYCACHEPREFIX": ""}, previewBytes=1 << 20)
        return self.cell(code).json

    def test_a_later_start_gets_the_same_modules_without_their_own_bytecode(self):
        for cached in list((self.home / "amkernel").rglob("*.pyc")):
            cached.unlink()
        self.assertEqual(self.after_a_start(DESCRIBE), self.modules)
        self.assertEqual(list((self.home / "amkernel").rglob("*.pyc")), [])

    def test_an_edited_source_counts(self):
        with open(self.home / "amkernel" / "_core" / "hooks.py", "a") as source:
            source.write("edited = True\n")
        for _ in range(2):
            self.assertIs(self.after_a_start("amkernel._core.hooks.edited"), True)

    def test_a_damaged_file_is_written_again(self):
        whole = self.bundle.read_bytes()
        heading = whole[: whole.index(b".py\0") + 4]
        for damaged in (b"", whole[: len(whole) // 2], bytes(len(whole)), heading + b"N", heading + b"\xff"):
            self.bundle.write_bytes(damaged)
            self.assertEqual(self.after_a_start(DESCRIBE), self.modules)
            self.assertIn(b"amkernel._core.main", self.bundle.read_bytes())

    def test_a_file_that_cannot_be_written_is_done_without(self):
        self.bundle.unlink()
        self.bundle.mkdir()
        self.assertEqual(self.after_a_start(DESCRIBE), self.modules)

    def test_a_copy_of_the_folder_runs_its_own_sources(self):
        copy = shutil.copytree(self.home, self.workspace / "copy")
        self.assertEqual(self.after_a_start("amkernel.__file__", copy), str(copy / "amkernel" / "__init__.py"))
