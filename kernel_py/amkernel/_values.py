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

    text, truncated = bounded_repr(value, _settings.preview_bytes)
    return {"typeName": type_name(value), "repr": text, "truncated": truncated}


def type_name(value: object) -> str:
    return type(value).__name__[:200]
