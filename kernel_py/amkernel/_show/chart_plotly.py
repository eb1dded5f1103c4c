"""Plotly's figures."""

from __future__ import annotations

import base64
import functools
import importlib
import json
import pkgutil
from collections.abc import Iterator
from typing import Any

from amkernel._core import channel
from amkernel._show import charts, outlet
from amkernel._show.forms import Form

_CHANNELS = ("x", "y", "z", "labels", "values", "r", "theta", "lat", "lon", "locations", "low", "high")
_MAPS = ("choropleth", "scattergeo", "scattermap", "densitymap")
_HOW_TO_SEE_MAPS = "The user can see it in a file from write_html(): amkernel's page loads no maps from the network."


def forms(figure: Any, config: object = None) -> list[Form]:
    io = importlib.import_module("plotly.io")
    spec = io.to_json(figure, validate=False)
    if config:
        spec = json.dumps({**json.loads(spec), "config": config}, default=str)
    return charts.forms(
        figure,
        spec=Form("application/vnd.plotly.v1+json", spec),
        scripts=_scripts,
        describe=lambda: _describe(figure),
        draw=(lambda: io.to_image(figure, format="png")) if charts.installed("kaleido") else None,
        converter="kaleido",
        how_to_see=_HOW_TO_SEE_MAPS if any(trace.type.startswith(_MAPS) for trace in figure.data) else "",
    )


@functools.cache
def _scripts() -> list[str]:
    return [(pkgutil.get_data("plotly", "package_data/plotly.min.js") or b"").decode()]


def _describe(figure: Any) -> Iterator[str]:
    layout = figure.layout
    yield layout.title.text or ""
    axes = [
        f"{name} axis: {axis.title.text}"
        for name, axis in (("x", layout.xaxis), ("y", layout.yaxis))
        if axis.title.text
    ]
    if axes:
        yield "; ".join(axes)
    if figure.frames:
        yield f"animated, with {len(figure.frames)} frames; at the start:"
    for trace in figure.data:
        kind = f"{trace.type} ({trace.mode})" if "mode" in trace and trace.mode else trace.type
        yield charts.series(kind, trace.name, {name: _unpacked(trace[name]) for name in _CHANNELS if name in trace})


def _unpacked(data: Any) -> Any:
    """A figure that has been a dict or JSON holds its numbers in base64."""
    if not isinstance(data, dict):
        return data
    return importlib.import_module("numpy").frombuffer(base64.b64decode(data["bdata"]), data["dtype"])


def _show(figure: Any, *, config: object = None, **size: Any) -> None:
    if not channel.connected():
        return
    size = {name: size[name] for name in ("width", "height") if size.get(name)}
    if size or not charts.library_of(figure):
        figure = importlib.import_module("plotly.graph_objects").Figure(figure, skip_invalid=True).update_layout(size)
    outlet.Display(forms(figure, config)).display()


def adapt_renderers(module: Any) -> None:
    """Figure.show, plotly.io.show and iplot all end here, whichever renderer they name."""

    @functools.wraps(module.show)
    def show(fig: Any, renderer: object = None, validate: bool = True, **options: Any) -> None:
        _show(fig, **options)

    module.show = show
    # init_notebook_mode would have the notebook renderer display the whole library.
    type(module.renderers)._activate_pending_renderers = lambda *_arguments, **_keywords: None


def adapt_html(module: Any) -> None:
    """plotly.offline.plot writes a file, and would open a browser on it."""
    original = module.write_html

    @functools.wraps(original)
    def write_html(fig: Any, *arguments: Any, auto_open: bool = False, **keywords: Any) -> None:
        original(fig, *arguments, **keywords)
        if auto_open:
            _show(fig, config=keywords.get("config"))

    module.write_html = write_html
