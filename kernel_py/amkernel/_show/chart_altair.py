"""Altair's charts. Altair ships no script; its converter has one."""

from __future__ import annotations

import functools
import importlib
import json
import sys
from collections.abc import Iterator
from typing import Any

from amkernel._core import channel
from amkernel._show import charts, outlet
from amkernel._show.forms import Form

_MAX_ROWS = 100_000  # Altair's own 5,000 protect a notebook's file
_NESTING = ("layer", "hconcat", "vconcat", "concat")
_UNDRAWN_CHANNELS = ("tooltip", "href", "key", "description", "order")


def forms(chart: Any) -> list[Form]:
    altair = sys.modules["altair"]
    # Other transformers put the data where the page cannot reach it.
    with altair.data_transformers.enable(
        "default", max_rows=altair.data_transformers.options.get("max_rows", _MAX_ROWS)
    ):
        spec = chart.to_dict()
    major, minor = altair.SCHEMA_VERSION.split(".")[:2]
    version = f"{major}_{minor}"
    converter = importlib.import_module("vl_convert") if charts.installed("vl_convert") else None
    return charts.forms(
        chart,
        spec=Form(f"application/vnd.vegalite.{major}+json", json.dumps(spec)),
        scripts=lambda: _scripts(converter, version) if converter else [],
        describe=lambda: [_title(spec.get("title")), *_describe(spec, spec.get("datasets", {}), None, {})],
        draw=(lambda: converter.vegalite_to_png(spec, vl_version=version)) if converter else None,
        converter="vl-convert-python",
    )


@functools.cache
def _scripts(converter: Any, version: str) -> list[str]:
    return [converter.javascript_bundle(vl_version=version)]


def _title(title: Any) -> str:
    text = title.get("text") if isinstance(title, dict) else title
    return " ".join(text) if isinstance(text, list) else str(text or "")


def _describe(view: Any, datasets: Any, rows: Any, encoding: Any) -> Iterator[str]:
    """Describe each mark. `rows` and `encoding` are inherited; rows are None where they are not what is drawn."""
    if "data" in view:
        rows = view["data"].get("values") or datasets.get(view["data"].get("name"))
    if "transform" in view or not isinstance(rows, list):
        rows = None
    encoding = {**encoding, **view.get("encoding", {})}
    for inner in [*(each for key in _NESTING for each in view.get(key, ())), *filter(None, [view.get("spec")])]:
        yield from _describe(inner, datasets, rows, encoding)
    if mark := view.get("mark"):
        yield (mark["type"] if isinstance(mark, dict) else mark) + (f", from {len(rows):,} rows" if rows else "")
        for name, use in encoding.items():
            if name not in _UNDRAWN_CHANNELS and isinstance(use, dict) and ("field" in use or "aggregate" in use):
                yield _channel(name, use, rows)


def _channel(name: str, use: dict[str, Any], rows: Any) -> str:
    field = str(use.get("field", ""))
    function = use.get("aggregate") or use.get("timeUnit") or (use.get("bin") and "bin")
    text = f"{name}: {function}({field})" if function else f"{name}: {field}"
    if title := _title(use.get("title")):
        text += f' "{title}"'
    if rows and isinstance(rows[0], dict) and field in rows[0]:
        text += f", {field + ' is ' if function else ''}{charts.extent([row.get(field) for row in rows])}"
    return text


def adapt(altair: Any) -> None:
    def show(self: Any, *_arguments: object, **_keywords: object) -> None:
        """Display the chart in the cell's result."""
        if channel.connected():
            outlet.Display(forms(self)).display()

    altair.TopLevelMixin.show = altair.TopLevelMixin.display = altair.TopLevelMixin.serve = show
