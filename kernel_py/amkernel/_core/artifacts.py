"""artifact(): checks what the Go side cannot see, and sends it the bytes."""

from __future__ import annotations

from amkernel._core import channel, frames, strict
from amkernel._errors import ArtifactError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

URI_PREFIX = "amkernel://"
BYTES_TYPES = (bytes, bytearray, memoryview)

_MAX_NAME = 255
_TOO_LARGE = "the content is larger than 256 MiB, the limit for one cell's artifacts; write it to a file instead"


def store(name: str, content: object, mime_type: str | None) -> dict[str, Any]:
    if not isinstance(name, str) or not 1 <= len(name) <= _MAX_NAME or any("\ud800" <= c <= "\udfff" for c in name):
        raise ArtifactError(f"the name must be a string of 1 to {_MAX_NAME} valid characters")
    if mime_type is not None and (not isinstance(mime_type, str) or len(mime_type) > _MAX_NAME):
        raise ArtifactError("mime_type must be a string such as 'text/csv'")
    body, natural_type = _encode(content)
    if len(body) > frames.MAX_BODY:
        raise ArtifactError(_TOO_LARGE)
    reference: dict[str, Any] = channel.request("artifact.put", body, name=name, mimeType=mime_type or natural_type)[0]
    return reference


def fetch(uri: str) -> bytes:
    return channel.request("artifact.read", uri=uri)[1]


def as_bytes(content: bytes | bytearray | memoryview) -> memoryview:
    """Return a flat view, which also keeps another thread from resizing the content."""
    view = memoryview(content)
    return view.cast("B") if view.c_contiguous and view.nbytes else memoryview(view.tobytes())


def _encode(content: object) -> tuple[bytes | memoryview, str]:
    if isinstance(content, BYTES_TYPES):
        return as_bytes(content), "application/octet-stream"
    try:
        if isinstance(content, str):
            return content.encode(), "text/plain"
        return strict.convert(content, frames.MAX_BODY)[1], "application/json"
    except (strict.NotJSONError, UnicodeEncodeError) as error:
        raise ArtifactError(f"the content must be text, bytes or JSON: {error}") from None
    except strict.TooLargeError:
        raise ArtifactError(_TOO_LARGE) from None
