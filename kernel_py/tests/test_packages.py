"""The parts of _packages that need no installer. TEST_FUZZ_SECONDS runs the random ones for longer."""

import os
import shlex
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import driver  # noqa: F401  (puts the package on the path)
from test_parsers import rounds, soup

from amkernel._packages import advice, script_header
from amkernel._packages.overlay import Overlay

HEADER = [*"\"\"'',, []#\\;{}$<>=~*.1a-", "\n# ", "\r\n# ", "\n", "\\n", '"absent', '"absent>=1",', "\0"]


class Headers(unittest.TestCase):
    def test_the_advice_is_one_line_of_requirements(self):
        for rng in rounds():
            notice = script_header.notice(f"# /// script\n# dependencies = [{soup(rng, HEADER, 6)}]\n# ///\n")
            self.assertTrue(notice.isprintable() and {*notice}.isdisjoint("{}$"), notice)
            for word in shlex.split(notice.partition("%pip install")[2]):
                self.assertTrue(word[0].isalnum(), notice)

    def test_imports_are_names(self):
        for rng in rounds():
            text = soup(rng, ["import ", "from ", " import ", " as ", *"ab.,(*\n #é", "'''"])
            for name in advice._imports(text):
                self.assertRegex(name, r"^\w[\w.]*$", repr(text))

    def test_versions(self):
        met = ["1.10 >=1.9", "2 ==2.0.0", "2.1.5 ==2.1.*", "2.1.5 ~=2.1.2", "2.0rc1 <3", "1.0 ===odd"]
        unmet = ["1.9 >=1.10", "2.0.1 ==2", "2.2 ~=2.1.2", "2.1 !=2.*", "3.0.0 <3"]
        for case in met + unmet:
            self.assertEqual(script_header._meets(*case.split()), case in met, case)


@unittest.skipIf(os.name == "nt", "it makes symbolic links")
class Undoing(unittest.TestCase):
    def test_any_change_is_undone_even_by_an_undo_that_was_cut_short(self):
        for rng, _ in zip(rounds(), range(100)):
            with tempfile.TemporaryDirectory() as folder:
                overlay = Overlay(os.path.join(folder, "overlay"))
                os.makedirs(overlay.prefix)
                os.close(overlay.lock())
                self.change(rng, overlay.prefix)
                before = self.contents(overlay.prefix)
                with mock.patch("os.link", os.link if rng.random() < 0.7 else mock.Mock(side_effect=OSError)):
                    overlay.begin()
                    self.change(rng, overlay.prefix)
                    with mock.patch("os.symlink", side_effect=OSError):
                        overlay.recover()
                    overlay.recover()
                self.assertEqual(self.contents(overlay.prefix), before)

    def change(self, rng, root):
        for _ in range(12):
            path = Path(root, *rng.choices("ab", k=rng.randint(1, 3)))
            try:
                if path.is_symlink() or path.exists():
                    (os.rmdir if path.is_dir() else os.unlink)(path)
                path.parent.mkdir(parents=True, exist_ok=True)
                if rng.random() < 0.5:
                    path.write_text("x" * rng.randrange(10**4))
                elif rng.random() < 0.5:
                    path.symlink_to(f"nowhere{rng.random()}")
            except OSError:
                pass  # the path leads through a file, or is a folder that has something in it

    def contents(self, root):
        return {
            path: os.readlink(path) if path.is_symlink() else path.is_dir() or path.read_text()
            for path in Path(root).rglob("*")
        }
