"""Definitions that must survive by-value pickling. Each ends with a function `check` that asserts so."""

import sys

_SAMPLES = {
    "closures": """
def counter():
    n = 0
    def up():
        nonlocal n
        n += 1
        return n
    def countdown(k): return [k] + countdown(k - 1) if k else []
    return up, lambda: n, countdown
rate, MISSING = 3, object()
def scaled(v=MISSING, *, by=[2]):
    "Scales."
    return None if v is MISSING else sum(v * rate for _ in by)
scaled.unit = "m"
parts = counter()
parts[0]()
def check():
    up, now, countdown = parts
    assert (up(), now(), countdown(2)) == (2, 2, [2, 1])
    assert (scaled(), scaled(2), scaled.unit, scaled.__doc__) == (None, 6, "m", "Scales.")
""",
    "decorators": """
import contextlib, functools, typing
@functools.lru_cache(maxsize=50)
def fib(n: int) -> int: return n if n < 2 else fib(n - 1) + fib(n - 2)
@contextlib.contextmanager
def tag(name: str): yield f"<{name}>"
@functools.singledispatch
def kind(v): return "thing"
@kind.register
def _(v: int): return "number"
kind(1.5)
def check():
    assert (fib(80), fib.cache_info().maxsize) == (23416728348467685, 50)
    with tag("b") as text: assert text == "<b>"
    assert (kind(1), kind("")) == ("number", "thing")
    assert typing.get_type_hints(fib) == {"n": int, "return": int}
    assert typing.get_type_hints(functools.wraps(tag)(lambda: 0)) == {"name": str}
""",
    "dataclasses": """
import dataclasses, typing
@dataclasses.dataclass(frozen=True, order=True)
class Point:
    x: int
    y: "float" = 0.0
    tags: list = dataclasses.field(default_factory=list, compare=False)
    count: typing.ClassVar[int] = 7
points = {Point(1): "a"}
def check():
    assert points[Point(1)] == "a" and Point(1) < Point(2) and repr(Point(1)) == "Point(x=1, y=0.0, tags=[])"
    assert dataclasses.asdict(dataclasses.replace(Point(1), y=2)) == {"x": 1, "y": 2, "tags": []}
    assert typing.get_type_hints(Point)["y"] is float
    child = dataclasses.make_dataclass("Child", [("z", int, 5)], bases=(Point,), frozen=True)
    assert dataclasses.astuple(child(1)) == (1, 0.0, [], 5)
""",
    "enums": """
import enum
class Colour(str, enum.Enum):
    RED = "r"
    CRIMSON = "r"
    BLUE = "b"
    def loud(self): return self.value.upper()
class Mode(enum.IntFlag):
    R = 1
    W = 2
class Planet(enum.Enum):
    EARTH = (6, 2)
    def __init__(self, mass, radius): self.density = mass / radius
picks = {Colour.BLUE: Mode.R | Mode.W, Planet.EARTH: 0}
def check():
    assert next(iter(picks)) is Colour("b") and picks[Colour.BLUE] is Mode(3) and Planet.EARTH in picks
    assert [c.loud() for c in Colour] == ["R", "B"] and Colour.CRIMSON is Colour.RED == "r"
    assert Planet["EARTH"].density == 3 and Mode.W in picks[Colour.BLUE]
""",
    "classes": """
import abc, functools
class Meta(abc.ABCMeta):
    made = 0
    def __new__(meta, *args, **options):
        Meta.made += 1
        return super().__new__(meta, *args, **options)
class Shape(metaclass=Meta):
    kinds = []
    def __init_subclass__(cls, sides): cls.kinds.append((cls, sides))
    @abc.abstractmethod
    def area(self): return 1
class Square(Shape, sides=4):
    def __hash__(self): return 5
    def __eq__(self, other): return type(other) is Square
    def area(self): return super().area() * 4
    @property
    def name(self): return "square"
    @functools.cached_property
    def half(self): return self.area() / 2
    @classmethod
    def make(cls): return cls()
    @staticmethod
    def one(): return 1
    class Inner: pass
Square.known = {Square()}
Shape.register(int)
class Slots:
    __slots__ = ("a", "__b")
    def __init__(self): self.a, self.__b = 1, 2
    def b(self): return self.__b
class Problem(Exception):
    def __init__(self, code, why):
        super().__init__(f"{code}: {why}")
        self.code = code
class Wrapper:
    def __init__(self, inner): self.inner = inner
    def __getattr__(self, name): return getattr(self.inner, name)
things = [Square.make().area, Slots(), Problem(4, "no"), Wrapper("text"), Square.Inner()]
def check():
    area, slots, problem, wrapper, inner = things
    assert (area(), Square().half, Square().name, Square.one()) == (4, 2, "square", 1)
    assert Shape.kinds == [(Square, 4)] and Meta.made == 2 and Square() in Square.known and isinstance(1, Shape)
    assert Shape.__abstractmethods__ == {"area"} and Shape.__flags__ & 1 << 20 and type(inner) is Square.Inner
    assert (slots.a, slots.b(), hasattr(slots, "__dict__")) == (1, 2, False)
    assert (str(problem), problem.code, wrapper.upper()) == ("4: no", 4, "TEXT")
    class Triangle(Shape, sides=3): pass
    assert Shape.kinds[-1] == (Triangle, 3)
""",
    "typing": """
import collections, typing
Pair = collections.namedtuple("Pair", "a b", defaults=[9])
class Row(typing.NamedTuple):
    name: str
    size: int = 1
T = typing.TypeVar("T", bound="Row")
Id = typing.NewType("Id", int)
class Box(typing.Generic[T]):
    def __init__(self, item: T, id: typing.Optional[Id] = None): self.item = item
class Movie(typing.TypedDict, total=False):
    year: int
@typing.runtime_checkable
class Sized(typing.Protocol):
    def __len__(self): ...
boxes = [Box[Row](Row("r")), Pair(1), collections.defaultdict(lambda: 5)]
def check():
    assert boxes[0].item == Row("r", 1) and boxes[1]._replace(a=2)._asdict() == {"a": 2, "b": 9} and boxes[2][0] == 5
    assert Box[int].__origin__ is Box and Box.__parameters__[0].__name__ == "T" and Id(3) == 3
    assert Movie(year=1) == {"year": 1} and typing.get_type_hints(Movie) == {"year": int}
    assert isinstance([], Sized) and not isinstance(1, Sized)
""",
    "imports": """
import random, xml.dom.minidom
from os import environ
from random import random as draw
def check():
    import os
    assert xml.dom.minidom.parseString("<a/>").firstChild.tagName == "a" and environ is os.environ
    random.seed(1)
    assert draw() == random.Random(1).random()
""",
}

if sys.version_info >= (3, 12):
    _SAMPLES["type_parameters"] = """
import dataclasses
type Tree = int | list[Tree]
type Twice[V] = tuple[V, V]
@dataclasses.dataclass(slots=True)
class Stack[T: int, *Ts, **P]:
    top: T
def first[U](items: list[U]) -> U: return items[0]
stack = Stack(1)
def check():
    assert Tree.__value__.__args__[1].__args__[0] is Tree and Twice[int].__args__ == (int,)
    assert stack == Stack(1) and Stack.__type_params__[0].__bound__ is int
    assert first.__annotations__["return"] is first.__type_params__[0]
"""

if sys.version_info >= (3, 14):
    _SAMPLES["lazy_annotations"] = """
import dataclasses
@dataclasses.dataclass
class Node:
    next: Node | None
    other: Undefined = 1
    def link(self, to: Undefined) -> Node: return self
def check():
    assert Node(None).link(0).other == 1 and list(Node.__annotations__) == ["next", "other"]
    assert Node.link.__annotations__["to"] == "Undefined"
"""

# Each sample's check gets its own name, so that one kernel can hold them all.
SAMPLES = {f"check_{name}": text.replace("def check():", f"def check_{name}():") for name, text in _SAMPLES.items()}
