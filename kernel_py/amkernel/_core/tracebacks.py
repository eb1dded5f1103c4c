"""Formats an exception, with the source lines of cells and without amkernel's frames."""

from __future__ import annotations

from amkernel._core import imports, sources, stacks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_housekeeping = True  # exempt from the operator's policy


def format_exception(error: BaseException) -> list[str]:
    with imports.StandardLibraryFirst():
        return _format(error)


def _format(error: BaseException) -> list[str]:
    import linecache
    import traceback

    if next(iter(sources.cells), None) not in linecache.cache:  # someone called clearcache
        sources.share_with(linecache)
    if isinstance(error, SyntaxError) and error.filename in sources.cells and error.lineno and not error.text:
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
    if frames and stacks.is_hidden(frames[0].filename):
        frames = frames[next((i for i, frame in enumerate(frames) if frame.filename in sources.cells), 0) :]
    return [frame for frame in frames if not stacks.is_hidden(frame.filename)]
