"""Bokeh's plots and layouts."""

from __future__ import annotations

import functools
import io
import json
import os
from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

from amkernel._core import channel
from amkernel._errors import DisplayError
from amkernel._show import charts, outlet
from amkernel._show.forms import Form

_CHANNELS = ("x", "y", "top", "right", "xs", "ys", "y1", "y2")

_latest: list[Handle] = []


class Handle:
    """What show(notebook_handle=True) returns, for push_notebook. Snapshots name this class."""

    def __init__(self, layout: object) -> None:
        self.layout, self.display_id = layout, os.urandom(8).hex()


def forms(layout: Any) -> list[Form]:
    inline = import_module("bokeh.resources").INLINE
    with _own_document(layout):
        item = import_module("bokeh.embed").json_item(layout)
    return charts.forms(
        layout,
        spec=Form("application/vnd.amkernel.bokeh+json", json.dumps(item)),
        scripts=lambda: import_module("bokeh.embed.bundle").bundle_for_objs_and_resources([layout], inline).js_raw,
        describe=lambda: _describe(layout),
        draw=(lambda: _draw(layout)) if charts.installed("selenium") else None,
        converter="selenium",
    )


def _own_document(layout: object) -> Any:
    """Bokeh would leave the plot in the document that it makes, and then refuse to show it in any other layout."""
    return import_module("bokeh.embed.util").OutputDocumentFor([layout], always_new=True)


def _draw(layout: object) -> bytes:
    file = io.BytesIO()
    import_module("bokeh.io.export").get_screenshot_as_png(layout).save(file, "PNG")
    return file.getvalue()


def _describe(layout: Any) -> Iterator[str]:
    plots = list(layout.select({"type": import_module("bokeh.models").Plot}))
    plots.sort(key=lambda plot: (len(plot.id), plot.id))  # as they were made
    titles = [getattr(plot.title, "text", plot.title) or "" for plot in plots]
    yield ", ".join(filter(None, titles))
    for plot in plots:
        sides = (("x", plot.below + plot.above), ("y", plot.left + plot.right))
        axes = [f"{name} axis: {a.axis_label}" for name, side in sides for a in side if getattr(a, "axis_label", None)]
        if axes:
            yield "; ".join(axes)
        items = [item for part in plot.center + plot.right for item in getattr(part, "items", ())]
        labels = {renderer: getattr(item.label, "value", None) for item in items for renderer in item.renderers}
        for renderer in plot.renderers:
            if hasattr(renderer, "glyph"):
                yield charts.series(type(renderer.glyph).__name__, labels.get(renderer), _channels(renderer))


def _channels(renderer: Any) -> dict[str, Any]:
    uses = {name: getattr(renderer.glyph, name, None) for name in _CHANNELS}
    fields = {name: getattr(use, "field", use) for name, use in uses.items()}
    data = getattr(renderer.data_source, "data", {})
    return {name: data[field] for name, field in fields.items() if isinstance(field, str) and field in data}


def adapt_showing(module: Any) -> None:
    @functools.wraps(module.show)
    def show(obj: Any, *_arguments: object, notebook_handle: bool = False, **_keywords: object) -> Handle | None:
        layout = import_module("bokeh.layouts").column(*obj) if isinstance(obj, Sequence) else obj
        if not charts.library_of(layout):
            raise DisplayError(f"show() takes a Bokeh plot or layout here, not {type(obj).__name__}")
        if module.curstate().file:  # output_file() asked for it
            with _own_document(layout):
                module.save(layout)
        handle = Handle(layout)
        if channel.connected():
            outlet.Display(forms(layout), handle.display_id if notebook_handle else "").display()
        if not notebook_handle:
            return None
        _latest[:] = [handle]
        return handle

    module.show = show


def adapt_notebook(module: Any) -> None:
    @functools.wraps(module.push_notebook)
    def push_notebook(*, handle: Handle | None = None, **_keywords: object) -> None:
        for each in [handle] if handle else _latest:
            outlet.Display(forms(each.layout), each.display_id, update=True).display()

    module.push_notebook = push_notebook
    module.load_notebook = lambda *_arguments, **_keywords: None  # output_notebook() has no front end to prepare
