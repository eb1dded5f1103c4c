"""Describes a cell's last value."""

from __future__ import annotations

from . import _settings, _strict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def describe(value: object) -> dict[str, Any]:
    """Return the `value` of a `done` frame."""
    try:
        return {"typeName": type_name(value), "json": _strict.convert(value, _settings.preview_bytes)[0]}
    except Exception:  # not JSON, too large, or a container that misbehaves
        pass
    from ._reprs import bounded_repr

    try:
        text, truncated = bounded_repr(value, _settings.preview_bytes)
    except Exception:  # even its class resists being looked at
        text, truncated = f"<{type_name(value)} object>", False
    return {"typeName": type_name(value), "repr": text, "truncated": truncated}


def type_name(value: object) -> str:
    """Return the name of the value's class, without consulting its metaclass."""
    name: str = vars(type)["__name__"].__get__(type(value))
    return name[:200]


def is_builtin(value: object) -> bool:
    return type(type(value)) is type and getattr(type(value), "__module__", None) == "builtins"
