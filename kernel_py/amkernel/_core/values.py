"""Describes how a cell ended: its last value or its exception.

Richer forms come from modules that load on demand. That can fail, as when the cell has used up the file descriptors,
so each description has a fallback here.
"""

from __future__ import annotations

from amkernel._core import settings, stacks, strict
from amkernel._core.text import clip, printable, type_name

__all__ = ["clip", "describe", "describe_error", "is_builtin", "printable", "type_name"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_MESSAGE = 100_000
_MAX_ENTRY = 4000


def describe(value: object) -> dict[str, Any]:
    """Return the `value` of a `done` frame."""
    try:
        return {"typeName": type_name(value), "json": strict.convert(value, settings.preview_bytes)[0]}
    except Exception:  # not JSON, too large, or a container that misbehaves
        pass
    try:
        from amkernel._show.reprs import bounded_repr

        text, truncated = bounded_repr(value, settings.preview_bytes)
    except Exception:
        text, truncated = f"<{type_name(value)} object>", False
    return {"typeName": type_name(value), "repr": text, "truncated": truncated}


def describe_error(error: BaseException) -> dict[str, Any]:
    """Return the `error` of a `done` frame."""
    name, message = type_name(error), _message(error)
    try:
        from amkernel._core import hints, tracebacks

        message += hints.hint(error, message)
        entries = tracebacks.format_exception(error)
    except BaseException:  # the cell broke the traceback module, or the exception resists it
        entries = ["Traceback (most recent call last):", *stacks.of_exception(error), f"{name}: {message}"]
    return {
        "type": name,
        "message": printable(clip(message, min(settings.preview_bytes, _MAX_MESSAGE))),
        "traceback": [printable(clip(entry.rstrip("\n"), _MAX_ENTRY)) for entry in stacks.shorten(entries)],
    }


def _message(error: BaseException) -> str:
    try:
        return str.__str__(str(error))
    except BaseException:
        return f"<the str() of this {type_name(error)} raised>"


def is_builtin(value: object) -> bool:
    return type(type(value)) is type and getattr(type(value), "__module__", None) == "builtins"
