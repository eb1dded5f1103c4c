"""Objects that can draw themselves: figures, PIL images, and anything with Jupyter's `_repr_*_` methods."""

from __future__ import annotations

import binascii
import io
import sys

from amkernel._core import notices
from amkernel._errors import DisplayError
from amkernel._show import display

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

# Each table maps a type to its method, the best type first.
_PICTURES = {
    "image/png": "_repr_png_",
    "image/jpeg": "_repr_jpeg_",
    "image/gif": "",
    "image/webp": "",
    "image/svg+xml": "_repr_svg_",
    "text/html": "_repr_html_",
}
_TEXTS = {
    "application/json": "_repr_json_",
    "text/markdown": "_repr_markdown_",
    "text/latex": "_repr_latex_",
    "text/plain": "",
}

# Their HTML only repeats their text.
_BETTER_AS_TEXT = ("pandas.DataFrame", "pandas.core.frame.DataFrame", "polars.", "sklearn.")


def show(value: Any, *, asked: bool) -> bool:
    """Display the value's best form and report whether it has one. `asked` is false for a cell's last value."""
    kind = type(value)
    if issubclass(kind, getattr(sys.modules.get("matplotlib.figure"), "Figure", ())):
        from amkernel._show.figures import send

        send(value, again=asked)
        return True
    if issubclass(kind, getattr(sys.modules.get("PIL.Image"), "Image", ())):
        display.show_as(_encode_image(value), "image/png")
        return True
    if issubclass(kind, type) or any(_name(base).startswith(_BETTER_AS_TEXT) for base in kind.__mro__):
        return False
    bundle = _call(value, "_repr_mimebundle_", include=None, exclude=None)
    forms = bundle if isinstance(bundle, dict) else {}
    return _show_best(value, forms, _PICTURES) or (_has_empty_repr(value, forms) and _show_best(value, forms, _TEXTS))


def _name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


def _has_empty_repr(value: object, forms: Mapping[str, object]) -> bool:
    """Report whether a text form would say more than repr's `<Markdown object>` does."""
    if not forms and not any(hasattr(type(value), method) for method in _TEXTS.values()):
        return False
    from amkernel._show.reprs import bounded_repr

    return bounded_repr(value, 1000)[0].startswith("<")


def _show_best(value: object, forms: Mapping[str, object], choices: Mapping[str, str]) -> bool:
    for mime_type, method in choices.items():
        data = forms[mime_type] if mime_type in forms else _call(value, method)
        if data is None:
            continue
        if mime_type in _TEXTS:
            display.show(data, None)
        elif mime_type in display.IMAGE_TYPES and isinstance(data, str):
            display.show_as(_from_base64(data), mime_type)
        else:
            display.show_as(data, mime_type)
        return True
    return False


def _call(value: object, method: str, **keywords: object) -> Any:
    # Ask the class: mocks and proxies claim to have every attribute.
    if not any(method in vars(base) for base in type(value).__mro__):
        return None
    try:
        function = getattr(value, method, None)
        if function is None:
            return None
        code = getattr(function, "__code__", None)
        takes_only_self = code is not None and code.co_argcount + code.co_kwonlyargcount == 1
        data = function() if takes_only_self else function(**keywords)
    except NotImplementedError:
        return None
    except Exception as error:
        notices.add(f"{type(value).__name__}.{method} raised {type(error).__name__}: {error}")
        return None
    return data[0] if isinstance(data, tuple) and len(data) == 2 else data  # the second is metadata


def _from_base64(text: str) -> bytes:
    try:
        return binascii.a2b_base64(text)
    except ValueError:
        raise DisplayError("the image is neither bytes nor base64 text") from None


def _encode_image(image: Any) -> bytes:
    file = io.BytesIO()
    drawable = image if image.mode in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16") else image.convert("RGBA")
    drawable.save(file, "PNG", compress_level=3)
    return file.getvalue()


def adapt_pillow(module: Any) -> None:
    def show_image(self: Any, title: str | None = None) -> None:
        """Display the image in the cell's result, and not in a viewer."""
        display.show(self, None)

    module.Image.show = show_image


def adapt_ipython(module: Any) -> None:
    def ipython_display(*objects: Any, raw: bool = False, display_id: object = None, **_options: object) -> Any:
        """Add the objects to the cell's displays."""
        for each in objects:
            if not (raw and _show_best(None, each, {**_PICTURES, **_TEXTS})):
                display.show(each, None)
        return module.DisplayHandle(None if display_id is True else display_id) if display_id else None

    ipython_display.__module__ = module.__name__
    ipython_display.__name__ = ipython_display.__qualname__ = "display"
    module.display = ipython_display
