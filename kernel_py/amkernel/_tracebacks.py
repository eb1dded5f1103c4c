"""Describes an exception, with the source lines of cells and without amkernel's frames."""

from __future__ import annotations

from . import _hints, _imports, _settings, _sources, _stacks
from ._reprs import clip, printable
from ._values import type_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, TracebackType
    from typing import Any

_MAX_MESSAGE = 100_000
_MAX_ENTRY = 4000


def describe(error: BaseException) -> dict[str, Any]:
    """Return the `error` of a `done` frame."""
    name, message = type_name(error), _message(error)
    try:
        with _imports.StandardLibraryFirst():
            entries = _format(error)
    except BaseException:  # the cell broke the traceback module, or the exception resists it
        entries = ["Traceback (most recent call last):", *_stacks.describe(places(error.__traceback__))]
        entries.append(f"{name}: {message}")
    return {
        "type": name,
        "message": printable(clip(message + _hints.hint(error, message), min(_settings.preview_bytes, _MAX_MESSAGE))),
        "traceback": [printable(clip(entry.rstrip("\n"), _MAX_ENTRY)) for entry in _stacks.shorten(entries)],
    }


def places(traceback: TracebackType | None) -> list[tuple[CodeType, int]]:
    found = []
    while traceback is not None:
        found.append((traceback.tb_frame.f_code, traceback.tb_lineno))
        traceback = traceback.tb_next
    return found


def _message(error: BaseException) -> str:
    try:
        return str.__str__(str(error))
    except BaseException:
        return f"<the str() of this {type_name(error)} raised>"


def _format(error: BaseException) -> list[str]:
    import linecache
    import traceback

    if next(iter(_sources.cells), None) not in linecache.cache:  # someone called clearcache
        _sources.share_with(linecache)
    if isinstance(error, SyntaxError) and error.filename in _sources.cells and error.lineno and not error.text:
        error.text = linecache.getline(error.filename, error.lineno)
    report = traceback.TracebackException(type(error), error, error.__traceback__, lookup_lines=False)
    waiting: list[Any] = [report]
    while waiting:
        each = waiting.pop()
        each.stack[:] = _visible(each.stack)
        waiting += filter(None, [each.__cause__, each.__context__, *(getattr(each, "exceptions", None) or ())])
    return list(report.format())


def _visible(frames: list[Any]) -> list[Any]:
    """Drop our frames, and those of the libraries through which we reached the cell."""
    if frames and _stacks.is_hidden(frames[0].filename):
        frames = frames[next((i for i, frame in enumerate(frames) if frame.filename in _sources.cells), 0) :]
    return [frame for frame in frames if not _stacks.is_hidden(frame.filename)]
