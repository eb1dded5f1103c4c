"""Strict JSON: values that every client reads back unchanged."""

from __future__ import annotations

import sys

from amkernel._core import jsontext

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_INTEGER = 2**53
_MAX_DEPTH = 64  # some clients' parsers stop at 128 levels, the message around the value included
_INFINITY = float("inf")


class NotJSONError(Exception):
    """The value is not strict JSON; the message says which part."""


class TooLargeError(Exception):
    """The value's text would pass the limit."""


def convert(value: object, limit: int) -> tuple[Any, bytes]:
    """Return the value in plain types, and its compact text. The work is bounded by `limit`, not by the value."""
    plain = _Converter(limit).convert(value, 0)
    text = jsontext.encode(plain)
    if len(text) > limit:
        raise TooLargeError
    return plain, text


class _Converter:
    def __init__(self, limit: int) -> None:
        self._room = limit  # each part is charged no more than its text will take

    def _charge(self, size: int) -> None:
        self._room -= size
        if self._room < 0:
            raise TooLargeError

    def convert(self, value: Any, depth: int) -> Any:
        kind = type(value)
        if kind is int:
            if not -_MAX_INTEGER <= value <= _MAX_INTEGER:
                raise NotJSONError("an integer is beyond ±2**53")
            return value
        if kind is str:
            return self._string(value)
        if kind is float:
            if not -_INFINITY < value < _INFINITY:
                raise NotJSONError(f"{value} is not a JSON number")
            return value
        if value is None or kind is bool:
            return value
        if depth >= _MAX_DEPTH:
            raise NotJSONError(f"it contains itself or is nested more than {_MAX_DEPTH} deep")
        if kind is list or kind is tuple:
            self._charge(2 * len(value))
            return [self.convert(item, depth + 1) for item in value]
        if _is_plain_mapping(kind):
            self._charge(3 * len(value))
            return {self._key(key): self.convert(item, depth + 1) for key, item in value.items()}
        return self.convert(_simplify(value), depth + 1)

    def _string(self, text: str) -> str:
        self._charge(len(text))
        if not text.isascii():
            try:
                text.encode()
            except UnicodeEncodeError:
                raise NotJSONError("a string holds a lone surrogate") from None
        return text

    def _key(self, key: object) -> str:
        if not isinstance(key, str):
            raise NotJSONError(f"a key is {type(key).__name__}, not a string")
        return self._string(str.__str__(key))


def _is_plain_mapping(kind: type) -> bool:
    return _shows_as(kind, dict) or (issubclass(kind, dict) and kind.__module__ == "collections")


def _shows_as(kind: Any, base: Any) -> bool:
    return issubclass(kind, base) and kind.__repr__ is base.__repr__


def _simplify(value: Any) -> Any:
    """Unwrap a NumPy scalar, or a subclass that adds nothing to see. Named tuples and enums do add something."""
    kind = type(value)
    numpy = sys.modules.get("numpy")
    if issubclass(kind, getattr(numpy, "generic", ())) and value.dtype.kind in "biufU":
        item = value.item()
        if type(item) is not kind:
            return item
    for base in (list, tuple, str, int, float):
        if _shows_as(kind, base):
            return base(value)
    raise NotJSONError(f"{kind.__name__} is not a JSON type")
