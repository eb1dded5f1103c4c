"""Attributes that cells have assigned in installed modules and their classes, as in `pd.DataFrame.peek = peek`."""

from __future__ import annotations

import functools
import re
import types
from collections.abc import Iterator
from typing import Any

from amkernel._by_value import classes
from amkernel._by_value.base import Call
from amkernel._core import sources
from amkernel._state import modules

_ASSIGNMENT = re.compile(r"(?m)(?:^|[;:])[ \t]*(\w+(?:\.\w+)+)[ \t]*[-+*|]?=(?!=)")
_OURS_OR_KEPT = ("sys.stdout", "sys.stderr", "sys.stdin", "sys.path", "sys.argv")
_ABSENT = object()


def contents(variables: dict[str, Any]) -> Iterator[tuple[str, object]]:
    """Objects that repeat an assignment as they are unpickled, with the attribute's present value."""
    for target in sorted({target for text in list(sources.cells.values()) for target in _targets(text)}):
        first, *middle, name = target.split(".")
        holder = variables.get(first)
        for step in middle:
            holder = vars(holder).get(step) if _is_namespace(holder) else None
        if _is_namespace(holder) and _is_installed(holder) and target not in _OURS_OR_KEPT:
            value = vars(holder).get(name, _ABSENT)
            if value is not _ABSENT:
                yield target, Call(setattr, holder, name, value)


@functools.lru_cache(maxsize=16384)
def _targets(text: str) -> list[str]:
    return _ASSIGNMENT.findall(text)


def _is_namespace(obj: object) -> bool:
    return type(obj) is types.ModuleType or issubclass(type(obj), type)


def _is_installed(holder: Any) -> bool:
    if type(holder) is types.ModuleType:
        return modules.is_library(holder.__name__)
    return modules.is_library(holder.__module__) and not classes.needs_copy(holder)
