"""inspect.getsource for classes from cells. inspect looks for a class in its module's file, and `__main__` has none."""

from __future__ import annotations

import functools
import re
from types import FunctionType
from typing import Any

from amkernel._core import sources


def adapt_inspect(inspect: Any) -> None:
    original = inspect.getfile

    @functools.wraps(original)
    def getfile(object: Any) -> Any:
        from_cell = isinstance(object, type) and object.__module__ == "__main__"
        return (from_cell and _defining_cell(object)) or original(object)

    inspect.getfile = getfile


def _defining_cell(kind: type) -> str | None:
    """A method knows its cell. For a class without one, take the latest cell that defines the name."""
    for member in vars(kind).values():
        function: Any = member.fget if type(member) is property else member
        function = function.__func__ if type(function) in (classmethod, staticmethod) else function
        if type(function) is FunctionType and function.__qualname__.startswith(f"{kind.__qualname__}."):
            filename = function.__code__.co_filename
            if _defines(filename, kind):
                return filename
    return next((filename for filename in reversed(list(sources.cells)) if _defines(filename, kind)), None)


def _defines(filename: str, kind: type) -> bool:
    text = sources.cells.get(filename, "")
    if kind.__name__ not in text or not re.search(rf"(?m)^[ \t]*class\s+{re.escape(kind.__name__)}\b", text):
        return False
    first = vars(kind).get("__firstlineno__")  # since Python 3.13
    return first is None or "".join(sources.lines(filename)[first - 1 : first]).lstrip().startswith(("class", "@"))
