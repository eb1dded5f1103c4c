"""%who, %whos and %reset."""

from __future__ import annotations

import re
import sys
from typing import Any

from amkernel import _namespace
from amkernel._editing import postmortem
from amkernel._errors import UsageError
from amkernel._magics.use import Use

_SIMPLE_TYPES = (bool, int, float, complex, type(None))


def who_ls(use: Use) -> list[str]:
    """Return the names of the user's variables, or only of those of the types named."""
    wanted = use.words()
    return sorted(
        name
        for name, value in _namespace.user_variables().items()
        if not name.startswith("_") and (not wanted or type(value).__name__ in wanted)
    )


def who(use: Use) -> None:
    """%who [TYPE…] prints the names of variables."""
    print(" ".join(who_ls(use)) or "No variables.")


def whos(use: Use) -> None:
    """%whos [TYPE…] prints variables with their type, and their length, shape or value."""
    values = {name: _namespace.variables[name] for name in who_ls(use)}
    rows = [(name, type(value).__name__, _extent(value)) for name, value in values.items()]
    if not rows:
        print("No variables.")
        return
    rows.insert(0, ("name", "type", "size or value"))
    name_width, type_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    for name, kind, extent in rows:
        print(f"{name:{name_width}}  {kind:{type_width}}  {extent}".rstrip())


def _extent(value: Any) -> str:
    kind = type(value)
    try:
        if kind in _SIMPLE_TYPES:
            return repr(value)[:40]
        if issubclass(kind, type(sys)):
            return str(value.__name__)
        if hasattr(kind, "shape") and isinstance(value.shape, tuple):
            return f"shape {tuple(value.shape)} {value.dtype if hasattr(kind, 'dtype') else ''}"
        if hasattr(kind, "__len__"):
            return f"length {len(value)}"
        return ""
    except Exception:
        return "?"


def reset(use: Use) -> None:
    """%reset deletes all variables, without asking; `%reset array` only NumPy's arrays."""
    _, targets = use.options("fs")
    if unknown := set(targets) - {"in", "out", "dhist", "array"}:
        raise UsageError(f"%reset cannot reset {min(unknown)!r}; use `del` or %reset_selective for single variables")
    if not targets or "out" in targets:
        _namespace.variables.pop("_", None)
    if not targets:
        _delete(list(_namespace.user_variables()))
        postmortem.forget()
    elif "array" in targets:
        array = getattr(sys.modules.get("numpy"), "ndarray", ())
        _delete([name for name, value in _namespace.user_variables().items() if isinstance(value, array)])


def reset_selective(use: Use) -> None:
    """%reset_selective REGEX deletes the variables whose names it matches."""
    pattern = use.expanded(quote=False).removeprefix("-f").strip()
    if not pattern:
        raise UsageError("%reset_selective needs a regular expression, as in: %reset_selective -f ^tmp_")
    _delete([name for name in _namespace.user_variables() if re.search(pattern, name)])


def _delete(names: list[str]) -> None:
    for name in names:
        del _namespace.variables[name]
        if name in _namespace.helpers:
            _namespace.variables[name] = _namespace.helpers[name]
