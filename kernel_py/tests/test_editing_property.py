"""After any edit, the kernel behaves as a fresh import would, or has said that it does not."""

import os
import random
import sys
import unittest.mock

from test_editing import STALE, EditingTest

SEEDS = range(int(os.environ.get("TEST_EDITING_SEEDS", 6)))
EDITS = 25

# Each module is a list of slots, and an edit chooses anew what fills one or two. `#` stands for a random digit.
LIBRARY = [
    ["import functools"],
    ["", "# a comment\n\n", "'Docstring #.'"],
    ["K = #", "K = 1", "K = (#, #)[0]"],
    ["def deco(fn):\n @functools.wraps(fn)\n def inner(*a): return fn(*a) + #\n return inner"],
    ["", "", "def extra(): return #", "def abs(x): return #"],
    ["def leaf(): return #", "def leaf(): return K + #", "def leaf(): return abs(-#)", "def leaf(): return extra()"],
    [
        "def f(x=#): return x + leaf()",
        "def f(x=K): return x * #",
        "def f(x=1, *, y=#): return x - y",
        "@deco\ndef f(): return #",
        "@functools.lru_cache\ndef f(): return leaf() + #",
        "if K > 4:\n def f(): return #\nelse:\n def f(): return leaf()",
        "f = lambda: #",
    ],
    ["class A:"],
    [" LEVEL = #", " LEVEL = 1", " LEVEL = K"],
    [" def m(self): return #", " def m(self): return self.LEVEL + f()", " def m(self, d=#): return d"],
    [" @property\n def p(self): return self.m() + #", " @property\n def p(self): return #"],
    [" def __len__(self): return #", " def __len__(self): return leaf()", ""],
    ["class B(A):\n pass", "class B(A):\n def m(self): return super().m() + #", "class B(A):\n def m(self): return #"],
    ["T = 0", "T = 0", "T = 0", "T = leaf()", "T = A().p", "T = len(B())", "T = [g() for g in (f,)][0]"],
]
APPLICATION = [
    ["import lib\nfrom lib import K, f as g, B", "import lib\nfrom lib import *\ng = f"],
    ["def run(): return g() + K + #", "def run(): return lib.leaf() + B().m()", "def run(k=lib.K): return k + #"],
    ["class C(B):\n def m(self): return super().m() * #", "class C:\n def m(self): return #"],
    ["U = 0", "U = 0", "U = 0", "U = K + #", "U = run()", "U = lib.T", "U = C().m()"],
]
SETUP = """
import app, lib
from lib import K, f
from app import run as go
a, b, c = lib.A(), lib.B(), app.C()
def attempt(text):
    try: return eval(text)
    except Exception as error: return type(error).__name__
"""
QUESTIONS = ["K", "f()", "go()", "a.m()", "a.p", "len(a)", "b.m()", "b.p", "c.m()", "lib.T", "app.U", "lib.extra()"]
QUESTIONS += ["isinstance(b, lib.A)", "lib.__doc__", "app.run()", "lib.f()"]
PROBE = f"[attempt(text) for text in {QUESTIONS}]"


def fill(rng, choices):
    text = rng.choice(choices)
    return text if text.startswith("#") else "".join(str(rng.randrange(10)) if each == "#" else each for each in text)


class Property(EditingTest):
    def fresh(self, files):
        """Return the answers after a first import, or None if it fails."""
        with unittest.mock.patch.dict(sys.modules):
            try:
                for name, slots in files.items():
                    sys.modules[name] = type(sys)(name)
                    exec("\n".join(slots), vars(sys.modules[name]))
            except Exception:
                return None
            scope = {}
            exec(SETUP, scope)
            return eval(PROBE, scope)

    def write(self, files):
        for name, slots in files.items():
            (self.workspace / f"{name}.py").write_text("\n".join(slots))

    def test_fresh_or_said(self):
        patched = sum(self.session(seed) for seed in SEEDS)
        self.assertGreater(patched, len(SEEDS), "a kernel that only ever gives notices would pass the rest")

    def session(self, seed):
        rng, patched, files = random.Random(seed), 0, None
        grammar = {"lib": LIBRARY, "app": APPLICATION}
        while files is None or self.fresh(files) is None:
            files = {name: [fill(rng, choices) for choices in slots] for name, slots in grammar.items()}
        self.write(files)
        self.start()
        self.cell(SETUP + PROBE)
        for _ in range(EDITS):
            before = {name: list(slots) for name, slots in files.items()}
            for name in rng.choices(["lib", "lib", "lib", "app"], k=rng.choice([1, 1, 2])):
                slot = rng.randrange(len(grammar[name]))
                files[name][slot] = fill(rng, grammar[name][slot])
            self.write(files)
            expected, done = self.fresh(files), self.cell(PROBE)
            changes = [pair for name in files for pair in zip(before[name], files[name]) if pair[0] != pair[1]]
            story = f"seed {seed}: {changes}\n{done}\n" + "\n\n".join("\n".join(slots) for slots in files.values())
            notices = " ".join(done.get("notices", ()))
            if STALE not in notices:
                self.assertEqual(done.json, expected, story)
                patched += "Updated" in notices
            elif expected is not None and rng.random() < 0.9:
                done = self.cell(f"%autoreload\n{PROBE}")
                self.assertEqual(done.json, expected, f"{story}\nafter a reload: {done}")
                self.assertNotIn(STALE, " ".join(done.get("notices", ())), story)
        return patched
