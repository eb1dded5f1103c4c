"""display(): chooses the form in which a value is shown."""

from __future__ import annotations

from amkernel._core import artifacts, channel, frames, jsontext, settings, strict, values
from amkernel._errors import DisplayError
from amkernel._show import rich
from amkernel._show.reprs import bounded_repr

_MAX_JSON = 1 << 20
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_IMAGE_SIGNATURES = (b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a")
_FILE_NAMES = {"text/html": "display.html", "image/svg+xml": "display.svg", "application/pdf": "display.pdf"}


def show(value: object, mime_type: str | None) -> None:
    if not channel.connected():  # a worker's only way to the result is its output
        print(bounded_repr(value, settings.preview_bytes)[0])
    elif mime_type is not None:
        show_as(value, mime_type)
    elif isinstance(value, artifacts.BYTES_TYPES) and _looks_like_image(artifacts.as_bytes(value)):
        _show_image(value, None)
    elif not rich.show(value, asked=True):
        try:
            _show_json(value)
        except strict.NotJSONError:
            _show_repr(value)


def show_as(value: object, mime_type: str) -> None:
    if not isinstance(mime_type, str):
        raise DisplayError("mime_type must be a string such as 'image/png'")
    essence = mime_type.partition(";")[0].strip().lower()
    if essence == "application/json":
        try:
            _show_json(value)
        except strict.NotJSONError as error:
            raise DisplayError(f"the value is not JSON: {error}") from None
    elif essence in IMAGE_TYPES:
        _show_image(value, essence)
    elif (essence in _FILE_NAMES or essence.startswith("text/")) and isinstance(value, (str, *artifacts.BYTES_TYPES)):
        artifacts.store(_FILE_NAMES.get(essence, "display.txt"), value, mime_type)
    else:
        raise DisplayError(
            f"cannot display {type(value).__name__} as {mime_type[:100]!r}: images are PNG, JPEG, GIF or WebP bytes, "
            "and artifact() stores any other type"
        )


def _looks_like_image(data: memoryview) -> bool:
    start = bytes(data[:12])
    return start.startswith(_IMAGE_SIGNATURES) or (start.startswith(b"RIFF") and start.endswith(b"WEBP"))


def _show_image(data: object, mime_type: str | None) -> None:
    if not isinstance(data, artifacts.BYTES_TYPES):
        raise DisplayError(f"an {mime_type} display needs bytes, not {type(data).__name__}")
    body = artifacts.as_bytes(data)
    if len(body) > frames.MAX_BODY:
        raise DisplayError("the image is larger than 256 MiB")
    channel.request("display.image", body, **({"mimeType": mime_type} if mime_type else {}))


def _show_json(value: object) -> None:
    try:
        text = strict.convert(value, _MAX_JSON)[1]
    except strict.TooLargeError:
        raise DisplayError("the value is larger than 1 MiB as JSON; store it with artifact(name, value)") from None
    channel.request("display.json", text)


def _show_repr(value: object) -> None:
    text, truncated = bounded_repr(value, min(settings.preview_bytes, _MAX_JSON // 8))
    form = {"kind": "repr", "typeName": values.type_name(value), "value": text, "truncated": truncated}
    channel.request("display.json", jsontext.encode(form))
