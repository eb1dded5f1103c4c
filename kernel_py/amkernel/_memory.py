"""amkernel.memory: the calling agent's durable mapping, which the Go side keeps."""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping
from typing import Any

from amkernel._core import channel, strict
from amkernel._errors import QuotaError

_MAX_VALUE = 1 << 20
_MAX_KEY = 256
_ABSENT: Any = object()


class Memory(MutableMapping[str, Any]):
    """String keys and JSON values that outlast the kernel and the server.

    A value is on disk once the assignment returns. Reading gives a copy, so assign it again after changing it.
    """

    def __getitem__(self, key: str) -> Any:
        return _fetch("memory.get", key)

    def __setitem__(self, key: str, value: object) -> None:
        _store("memory.set", key, value)

    def __delitem__(self, key: str) -> None:
        _fetch("memory.pop", key)

    def __iter__(self) -> Iterator[str]:
        return iter(_keys())

    def __len__(self) -> int:
        return len(_keys())

    def pop(self, key: str, default: Any = _ABSENT) -> Any:
        """Remove a key and return its value. Of two kernels that try at once, one gets it."""
        try:
            return _fetch("memory.pop", key)
        except KeyError:
            if default is _ABSENT:
                raise
            return default

    def setdefault(self, key: str, default: Any = None) -> Any:
        """Store a value unless the key has one. Two kernels that try at once get the same result."""
        return _store("memory.setdefault", key, default)[0]

    def clear(self) -> None:
        channel.request("memory.clear")

    def __repr__(self) -> str:
        return f"<amkernel.memory with keys {_keys()}>"

    def __reduce__(self) -> str:
        return "memory"  # a checkpoint refers to it, and holds none of its content


def _keys() -> list[str]:
    keys: list[str] = channel.request("memory.keys")[0]
    return keys


def _is_key(key: object) -> bool:
    # A lone surrogate would reach Go as "?", and so name another key.
    return isinstance(key, str) and len(key) <= _MAX_KEY and key.encode("utf-8", "replace").decode() == key


def _fetch(op: str, key: str) -> Any:
    found = channel.request(op, key=key)[0] if _is_key(key) else None  # a list of one, as null is a value too
    if not found:
        raise KeyError(key)
    return found[0]


def _store(op: str, key: str, value: object) -> Any:
    if not isinstance(key, str):
        raise TypeError(f"a memory key must be a string, not {type(key).__name__}")
    if not _is_key(key):
        raise ValueError(f"a memory key is valid Unicode of at most {_MAX_KEY} characters")
    try:
        _, text = strict.convert(value, _MAX_VALUE)
    except strict.NotJSONError as error:
        raise TypeError(f"a memory value must be JSON, but {error}") from None
    except strict.TooLargeError:
        raise QuotaError("a memory value takes at most 1 MiB as JSON; write larger data to a file") from None
    return channel.request(op, text, key=key)[0]


memory = Memory()
