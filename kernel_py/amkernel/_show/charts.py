"""What Plotly, Altair and Bokeh have in common: a picture or a description for the model, and a script for the page."""

from __future__ import annotations

import sys

from amkernel._core import notices
from amkernel._core.text import clip, type_name
from amkernel._show.forms import MAX_KEPT, SCRIPT, Form, as_repr, is_a

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from typing import Any

PLOTLY, ALTAIR, BOKEH = "Plotly", "Altair", "Bokeh"

_MOST_LINES = 12
_LONGEST_LINE = 200
_NAMED_CATEGORIES = 5
_HOW_TO_SEE = 'The user can see it with amkernel.view() or amkernel.export("report.html").'

_packed: dict[str, bytes] = {}  # a library's scripts, by their text


def library_of(value: object) -> str:
    """Name the library whose chart the value is, or return ""."""
    if is_a(value, sys.modules.get("plotly.basedatatypes"), "BaseFigure"):
        return PLOTLY
    if is_a(value, sys.modules.get("altair"), "TopLevelMixin"):
        return ALTAIR
    return BOKEH if is_a(value, sys.modules.get("bokeh.models.layouts"), "LayoutDOM") else ""


def installed(module: str) -> bool:
    from importlib.util import find_spec

    return sys.modules[module] is not None if module in sys.modules else find_spec(module) is not None


def forms(
    chart: object,
    *,
    spec: Form,
    scripts: Callable[[], Sequence[str]],
    describe: Callable[[], Iterable[str]],
    draw: Callable[[], bytes] | None,
    converter: str,
    how_to_see: str = "",
) -> list[Form]:
    """Put a chart's forms together. `draw` is None without the converter; `describe` gives a title, then details."""
    text = _description(library_of(chart), describe)
    interactive = [spec, *_scripts(scripts)]
    if len(spec.data) > MAX_KEPT:
        interactive = []
        notices.add("A chart has over 16 MiB of data, too much to keep it interactive. Aggregate or sample the data.")
    missing = f"that needs `%pip install {converter}`"
    if draw:
        try:
            return [Form("image/png", draw(), "image"), Form("text/plain", text), *interactive]
        except Exception as error:
            missing = f"{converter} raised {type_name(error)}: {clip(' '.join(str(error).split()), 300)}"
    sight = how_to_see or (_HOW_TO_SEE if len(interactive) > 1 else "The user cannot see it either.")
    advice = f"No picture was sent ({missing}). {sight}"
    return [as_repr(type_name(chart), f"{text}\n{advice}"), Form("text/plain", text), *interactive]


def _scripts(read: Callable[[], Sequence[str]]) -> list[Form]:
    """Every chart carries its library, so that its record is whole. The Go side keeps equal bytes once."""
    import gzip

    try:
        texts = read()
    except (OSError, ValueError):  # a distribution that leaves the script out
        return []
    for text in texts:
        if text not in _packed:
            _packed[text] = gzip.compress(text.encode(), 4, mtime=0)
    return [Form(SCRIPT, _packed[text]) for text in texts]


def _description(library: str, describe: Callable[[], Iterable[str]]) -> str:
    try:
        title, *details = describe()
    except Exception:  # an unforeseen kind of chart can still be drawn
        title, details = "", []
    if len(details) > _MOST_LINES:
        details[_MOST_LINES - 1 :] = [f"... and {len(details) - _MOST_LINES + 1} more"]
    lines = [f"{library} chart: {title}" if title else f"{library} chart", *details]
    return "\n".join(clip(" ".join(line.split()), _LONGEST_LINE) for line in lines)


def series(kind: str, name: object, channels: dict[str, Any]) -> str:
    """Describe one series, as `bar "2024", 3 points: x Oslo, Lima, Rome; y 1 to 5`."""
    columns = {channel: values for channel, data in channels.items() if (values := _values(data))}
    count = max(map(len, columns.values()), default=0)
    heading = kind + (f' "{name}"' if name else "") + (f", {count:,} point{'s' * (count != 1)}" if count else "")
    ranges = "; ".join(f"{channel} {extent(values)}" for channel, values in columns.items())
    return f"{heading}: {ranges}" if ranges else heading


def _values(data: Any) -> list[Any]:
    if hasattr(data, "to_numpy"):
        data = data.to_numpy()
    if hasattr(data, "ravel"):  # as a list, nanoseconds would be plain numbers
        return list((data.astype("datetime64[s]") if data.dtype.kind == "M" else data).ravel().tolist())
    if not isinstance(data, (list, tuple, range)):
        return []
    return [
        value for item in data for value in (_values(item) if hasattr(item, "ravel") or type(item) is list else [item])
    ]


def extent(values: list[Any]) -> str:
    """Give the range of numbers or dates, and the first few of anything else."""
    present = [value for value in values if value is not None and (not isinstance(value, float) or value == value)]
    if not present:
        return "all missing"
    if all(isinstance(value, (int, float)) and not isinstance(value, bool) for value in present):
        low, high = (f"{end:.6g}" if isinstance(end, float) else str(end) for end in (min(present), max(present)))
        return _span(low, high)
    texts = list(dict.fromkeys(map(str, present)))
    if all(text[:4].isdigit() and text[4:5] == text[7:8] == "-" for text in texts):
        low, high = (end.replace("T", " ").removesuffix(" 00:00:00") for end in (min(texts), max(texts)))
        return _span(low, high)
    more = f", ... ({len(texts):,} in all)" if len(texts) > _NAMED_CATEGORIES else ""
    return ", ".join(text[:24] for text in texts[:_NAMED_CATEGORIES]) + more


def _span(low: str, high: str) -> str:
    return low if low == high else f"{low} to {high}"
