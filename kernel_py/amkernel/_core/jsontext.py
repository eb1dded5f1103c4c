"""JSON text through the C accelerator alone: `json` is slow to import, and a cell can patch or shadow it."""

from __future__ import annotations

from _json import encode_basestring, make_encoder, make_scanner

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _ScannerSettings:
    strict = True
    object_hook = object_pairs_hook = array_hook = None
    parse_float = parse_constant = float
    parse_int = int


def _refuse(value: object) -> None:
    raise TypeError(f"{type(value).__name__} is not JSON")


_settings: Any = _ScannerSettings()
_scan = make_scanner(_settings)
_encode = make_encoder(None, _refuse, encode_basestring, None, ":", ",", False, False, False)


def encode(value: object) -> bytes:
    """Return compact JSON in valid UTF-8."""
    return "".join(_encode(value, 0)).encode("utf-8", "replace")


def decode(data: bytes) -> Any:
    return _scan(data.decode("utf-8"), 0)[0]
