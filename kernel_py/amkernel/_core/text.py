"""Text that is safe to put into a frame."""

from __future__ import annotations


def type_name(value: object) -> str:
    """Return the name of the value's class, without consulting its metaclass."""
    name: str = vars(type)["__name__"].__get__(type(value))
    return name[:200]


def printable(text: str) -> str:
    """Spell out lone surrogates, which UTF-8 cannot carry."""
    return text if text.isascii() else text.encode("utf-8", "backslashreplace").decode()


def clip(text: str, limit: int) -> str:
    """Keep the head and the tail."""
    if len(text) <= limit:
        return text
    marker = f" ... ({len(text):,} characters in all) ... "
    half = (limit - len(marker)) // 2
    return text[:half] + marker + text[-half:] if half > 0 else text[:limit]
