import json
import random
import unittest

from driver import KernelTest

from amkernel._core import strict
from amkernel._show import reprs


def sample(rng, leaves, containers, depth=0):
    if depth > 3 or rng.random() < 0.3:
        return rng.choice(leaves)
    items = [sample(rng, leaves, containers, depth + 1) for _ in range(rng.randrange(4))]
    kind = rng.choice(containers)
    return {f"k{i}": item for i, item in enumerate(items)} if kind is dict else kind(items)


class Properties(unittest.TestCase):
    def test_strict_text_is_the_standard_encoders_and_the_limit_is_exact(self):
        rng = random.Random(1)
        for _ in range(500):
            value = sample(rng, [None, True, 0, -(2**53), 1e300, "", 'é"\n😀'], [list, tuple, dict])
            text = json.dumps(value, separators=(",", ":"), ensure_ascii=False).encode()
            self.assertEqual(strict.convert(value, len(text))[1], text)
            with self.assertRaises(strict.TooLargeError):
                strict.convert(value, len(text) - 1)

    def test_bounded_repr_is_repr_when_it_fits_and_never_longer_than_the_limit(self):
        rng = random.Random(2)
        for _ in range(500):
            value = sample(rng, [None, b"\xff", "it's", {1}, frozenset("a"), set(), -(10**700)], [list, tuple, dict])
            self.assertEqual(reprs.bounded_repr(value, 10**6), (repr(value), False))
            limit = rng.randrange(1, 200)
            text, truncated = reprs.bounded_repr(value, limit)
            self.assertLessEqual(len(text), limit)
            self.assertEqual(truncated, len(repr(value)) > limit)


class Values(KernelTest):
    def test_json(self):
        self.assertEqual(list(self.cell("{'z': (1,), 'a': 2**53}").json.items()), [("z", [1]), ("a", 2**53)])
        self.assertEqual(self.cell("import collections; collections.Counter('aab')").json, {"a": 2, "b": 1})

    def test_what_json_would_change_comes_as_repr(self):
        self.cell("import collections, http; loop = []; loop.append(loop)")
        for code, text in {
            "{'gap': float('nan')}": "{'gap': nan}",
            "2**53 + 1": "9007199254740993",
            "10**6000": "1" + "0" * 6000,
            "{1: 2}": "{1: 2}",
            "'\\ud800'": "'\\ud800'",
            "loop": "[[...]]",
            "http.HTTPStatus.OK": "<HTTPStatus.OK: 200>",
            "collections.namedtuple('P', 'x')(1)": "P(x=1)",
        }.items():
            done = self.cell(code)
            self.assertEqual((done.repr, done["value"]["truncated"]), (text, False))

    def test_large_values_are_summarised(self):
        self.cell("wide = [0]\nfor _ in range(50): wide = [wide, wide]")  # 2**50 leaves
        for code, part in (("[7] * 10**6", "(length 1,000,000)"), ("3 << 10**7", "10,000,002 bits"), ("wide", "[[0]")):
            done = self.cell(code)
            self.assertIn(part, done.repr)
            self.assertTrue(done["value"]["truncated"])
            self.assertLessEqual(len(done.repr), 24000)

    def test_a_repr_that_raises_does_not_fail_the_cell(self):
        for error in ("ValueError", "SystemExit"):
            done = self.cell(f"class Odd:\n def __repr__(self): raise {error}\nOdd()")
            self.assertEqual(done["value"]["typeName"], "Odd")
            self.assertIn(error, done.repr)

    def test_objects_that_fight_inspection(self):
        self.cell("class Meta(type):\n def __getattribute__(cls, name): raise ValueError(name)")
        self.assertIn("Shy object", self.cell("class Shy(metaclass=Meta): pass\nShy()").repr)
        self.assertEqual(self.cell("from unittest.mock import MagicMock; MagicMock()").requests, [])
