"""Formats an exception, with the source that ran and without amkernel's frames."""

from __future__ import annotations

import linecache
import traceback
from importlib.util import decode_source
from types import CodeType, FrameType
from typing import Any

from amkernel._core import imports, sources, stacks
from amkernel._editing import glance

_housekeeping = True  # exempt from the operator's policy

_NOT_ABOUT_VALUES = (SyntaxError, ImportError, NameError, SystemExit)


def format_exception(error: BaseException) -> list[str]:
    with imports.StandardLibraryFirst():  # traceback imports more as it goes
        return _format(error)


def show_as_it_ran(filename: str, source: bytes) -> None:
    """Have tracebacks, warnings, inspect and pdb show this text for a file that holds another by now."""
    # An entry without a modification time survives linecache.checkcache.
    linecache.cache[filename] = (len(source), None, sources.split(decode_source(source)), filename)


def _format(error: BaseException) -> list[str]:
    if next(iter(sources.cells), None) not in linecache.cache:  # someone called clearcache
        sources.share_with(linecache)
    if isinstance(error, SyntaxError) and error.filename in sources.cells and error.lineno and not error.text:
        error.text = linecache.getline(error.filename, error.lineno)
    report = traceback.TracebackException(type(error), error, error.__traceback__, lookup_lines=False)
    if isinstance(error, NameError) and "'__file__'" in str(error):
        report._str = str(error)  # type: ignore[attr-defined]  # without "Did you mean: '__name__'?"
    explained = [each for each in (error, *stacks.members(error)) if not isinstance(each, _NOT_ABOUT_VALUES)]
    waiting: list[tuple[Any, Any]] = [(report, error)]
    while waiting:
        each, raised = waiting.pop()
        frames = [entry.tb_frame for entry in stacks.entries(raised)]
        if len(frames) == len(each.stack):  # else sys.tracebacklimit has cut it
            _annotate(list(zip(each.stack, frames)), explain=any(raised is other for other in explained))
        each.stack[:] = _visible(each.stack)
        related = [(each.__cause__, raised.__cause__), (each.__context__, raised.__context__)]
        related += zip(getattr(each, "exceptions", None) or (), stacks.members(raised))
        waiting += [pair for pair in related if pair[0]]
    return list(report.format())


def _annotate(frames: list[tuple[Any, FrameType]], *, explain: bool) -> None:
    codes = {id(frame.f_code): frame.f_code for _, frame in frames}
    names = {key: _name_of_source(code) for key, code in codes.items()}
    for summary, frame in frames:
        summary.filename = names[id(frame.f_code)]
    innermost = next((pair for pair in reversed(frames) if stacks.is_users(pair[1].f_code.co_filename)), None)
    if explain and innermost and innermost[0].lineno:
        summary, frame = innermost
        lines = linecache.getlines(summary.filename)
        last = getattr(summary, "end_lineno", None) or summary.lineno
        statement = lines[summary.lineno - 1 : min(last, summary.lineno + 5)]
        if "".join(statement).lstrip().startswith("raise"):  # the reason is in the test above it
            statement += lines[max(summary.lineno - 2, 0) : summary.lineno - 1]
        try:
            shown = glance.variables(frame, "".join(statement)[:2000])
            summary.locals = {f"# {name}": value for name, value in shown.items()}  # not to be read as source
        except Exception:  # an array of an unforeseen kind must not cost the traceback
            pass


def _name_of_source(code: CodeType) -> str:
    """Return a name under which linecache has the code's own source."""
    source = sources.that_ran(code)
    if source is None:
        if sources.is_recorded(code.co_filename):  # compiled by other means, so the file is the best guess
            linecache.cache.pop(code.co_filename, None)
        return code.co_filename
    name = code.co_filename + ("" if source == sources.latest(code.co_filename) else " (before an edit)")
    show_as_it_ran(name, source)
    return name


def _visible(frames: list[Any]) -> list[Any]:
    """Drop our frames, and those of the libraries through which we reached the cell."""
    if frames and stacks.is_hidden(frames[0].filename):
        frames = frames[next((i for i, frame in enumerate(frames) if frame.filename in sources.cells), 0) :]
    return [frame for frame in frames if not stacks.is_hidden(frame.filename)]
