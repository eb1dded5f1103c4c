"""The printer that an object's `_repr_pretty_` writes to. It breaks a line only where it is told to."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


class _FullError(Exception):
    pass


def text_of(value: object, limit: int, fallback: Callable[[object], str]) -> str:
    printer = Printer(limit, fallback)
    try:
        printer.pretty(value)
    except _FullError:
        pass
    return "".join(printer.pieces)


def prints_itself(value: object) -> bool:
    """As in IPython, a subclass's own __repr__ wins over the method that it inherits."""
    for base in type(value).__mro__:
        if "_repr_pretty_" in vars(base) or "__repr__" in vars(base):
            return callable(vars(base).get("_repr_pretty_"))
    return False


class Printer:
    max_width = 79
    max_seq_length = 1000
    newline = "\n"
    verbose = False

    def __init__(self, limit: int, fallback: Callable[[object], str]) -> None:
        self.pieces: list[str] = []
        self.indentation = 0
        self.stack: list[int] = []
        self._room, self._fallback = limit, fallback

    def text(self, obj: str) -> None:
        self.pieces.append(str(obj))
        self._room -= len(self.pieces[-1])
        if self._room < 0:
            raise _FullError

    def breakable(self, sep: str = " ") -> None:
        self.text(sep)

    def break_(self) -> None:
        self.text("\n" + " " * self.indentation)

    def pretty(self, obj: Any) -> None:
        if not prints_itself(obj):
            self.text(self._fallback(obj))
            return
        cycle = id(obj) in self.stack
        self.stack.append(id(obj))
        try:
            obj._repr_pretty_(self, cycle)
        finally:
            self.stack.pop()

    def begin_group(self, indent: int = 0, open: str = "") -> None:
        self.text(open)
        self.indentation += indent

    def end_group(self, dedent: int = 0, close: str = "") -> None:
        self.indentation -= dedent
        self.text(close)

    @contextmanager
    def group(self, indent: int = 0, open: str = "", close: str = "") -> Iterator[None]:
        self.begin_group(indent, open)
        yield
        self.end_group(indent, close)

    def indent(self, indent: int) -> Any:
        return self.group(indent)

    def flush(self) -> None:
        pass
