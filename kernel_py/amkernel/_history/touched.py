"""Adds to each cell's report the variables that it bound and used. None of their own code runs."""

from __future__ import annotations

import os
import sys

from amkernel import _namespace
from amkernel._core import hooks
from amkernel._history import names

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_housekeeping = True  # exempt from the operator's policy

_MOST_COMPARED = 1000  # in a larger namespace, only a cell's syntax says what it bound
_MOST_REPORTED = 500
_MODULE = type(sys)
_FUNCTION = type(names.note)
_SIZED = frozenset((str, bytes, bytearray, list, tuple, dict, set, frozenset))
_SHAPED = frozenset(("numpy", "pandas", "polars", "pyarrow", "scipy", "torch"))
_SHAPES = frozenset(("ndarray", "DataFrame", "Series", "Index", "Table", "Tensor", "csr_matrix", "csr_array"))

# The variables before the cell, as ids, since references would keep their values alive.
_identities: dict[str, int] | None = None


def install() -> None:
    hooks.before_cell.append(_begin)
    hooks.after_cell.append(_report)


def _begin(_text: str, _execution: int) -> None:
    global _identities
    if _identities is None:  # the first cell, perhaps in a restored namespace
        _identities = _identify()


def _identify() -> dict[str, int]:
    if len(_namespace.variables) > _MOST_COMPARED:
        return {}
    variables = _namespace.variables.copy()
    return dict(zip(variables, map(id, variables.values())))


def _report(report: dict[str, Any]) -> None:
    global _identities
    variables, seen = _namespace.variables, names.take()
    before, now = _identities or {}, _identify()
    _identities = now
    # Comparing finds what syntax cannot: `import *`, `global`, and how far a failed cell came.
    bound = {name for name, _ in before.items() ^ now.items()} if before and now and before != now else set()
    if "error" not in report or not (before and now):
        bound |= {name for name in seen.bound if name in variables}
    bound |= {name for name in seen.changed if name in variables and type(variables.get(name)) is not _MODULE}
    binds = _listed(bound)
    uses = _listed({name for name in seen.read if name in variables or name in before})
    if binds:
        report["binds"] = binds
    if uses:
        report["uses"] = uses
    if binds or uses:
        described = {name: _describe(name) for name in (*binds, *uses)}
        report["variables"] = {name: text for name, text in described.items() if text or name in bound}
    if versions := {name: version for name in seen.imported if (version := _version(name))}:
        report["imports"] = versions


def _listed(found: set[str]) -> list[str]:
    plain = (name for name in found if type(name) is str and name.isidentifier() and len(name) <= 200)
    return sorted(name for name in plain if name != "_" and not name.startswith("__"))[:_MOST_REPORTED]


def _describe(name: str) -> str:
    """Return the type, then the size or number. What is no variable of the user's gets nothing."""
    value: Any = _namespace.variables.get(name, sys)
    kind = type(value)
    if kind is _MODULE or (kind is _FUNCTION and value.__module__ == "amkernel"):
        return ""
    try:
        title = type.__getattribute__(kind, "__name__").encode("utf-8", "replace").decode().replace(" ", "_")[:60]
        if type(kind) is type and kind in _SIZED:
            return f"{title} length {len(value):,}"
        if kind is bool or kind is float or (kind is int and value.bit_length() <= 64):
            return f"{title} {value!r}"
        if title in _SHAPES and kind.__module__.partition(".")[0] in _SHAPED:
            return f"{title} {' x '.join(f'{int(size):,}' for size in value.shape)}".rstrip()
        return str(title)
    except Exception:
        return "object"


def _version(package: str) -> str | None:
    """Return the version of a loaded package that is installed, rather than standard or the user's own."""
    module = sys.modules.get(package)
    attributes = object.__getattribute__(module, "__dict__") if isinstance(module, _MODULE) else {}
    path = attributes.get("__file__")
    if not isinstance(path, str) or "-packages" not in path:
        return None
    if isinstance(version := attributes.get("__version__"), str):
        return ascii(str(version)[:60])[1:-1]
    try:
        entries = os.listdir(path[: path.rindex("-packages") + len("-packages")])
    except OSError:
        return None
    prefix, suffix = package.lower() + "-", ".dist-info"
    matches = (entry for entry in entries if entry.lower().startswith(prefix) and entry.endswith(suffix))
    return next((entry[len(prefix) : -len(suffix)] for entry in matches), None)
