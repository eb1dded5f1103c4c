"""Stacks as text, without importing anything: signal handlers use this."""

from __future__ import annotations

from io import open_code

from amkernel._core import imports, sources

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import TypeVar

    T = TypeVar("T")

_housekeeping = True  # exempt from the operator's policy

_MAX_ENTRIES = 120
_MAX_LINE = 500


def is_hidden(filename: str) -> bool:
    """Report whether frames of this file are amkernel's or the import system's."""
    return filename.startswith((imports.HOME_PREFIX, "<frozen importlib."))


def in_cell(frame: FrameType) -> bool:
    return frame.f_code.co_filename in sources.cells


def callers(frame: FrameType | None) -> list[FrameType]:
    """Return the frame and those that called it, outermost first."""
    frames = []
    while frame is not None:
        frames.append(frame)
        frame = frame.f_back
    return frames[::-1]


def describe(places: list[tuple[CodeType, int]]) -> list[str]:
    """Format places as a traceback does, from the first one that is in a cell."""
    first = next((i for i, (code, _) in enumerate(places) if code.co_filename in sources.cells), 0)
    shown = shorten([place for place in places[first:] if not is_hidden(place[0].co_filename)])
    return [place if isinstance(place, str) else _entry(*place) for place in shown]


def of_exception(error: BaseException) -> list[str]:
    places = []
    traceback = error.__traceback__
    while traceback is not None:
        places.append((traceback.tb_frame.f_code, traceback.tb_lineno))
        traceback = traceback.tb_next
    return describe(places)


def shorten(entries: list[T]) -> list[T | str]:
    """Keep both ends of a very deep stack."""
    if len(entries) <= _MAX_ENTRIES:
        return list(entries)
    half = _MAX_ENTRIES // 2
    return [*entries[:half], f"  [{len(entries) - 2 * half} more entries]", *entries[-half:]]


def _entry(code: CodeType, number: int) -> str:
    place = f'  File "{code.co_filename}", line {number}, in {code.co_name}'
    line = _source_line(code.co_filename, number or 0).strip()[:_MAX_LINE]
    return f"{place}\n    {line}" if line else place


def _source_line(filename: str, number: int) -> str:
    if filename in sources.cells:
        return "".join(sources.lines(filename)[number - 1 : number])
    try:
        with open_code(filename) as file:
            return b"".join(file.readlines()[number - 1 : number]).decode("utf-8", "replace")
    except Exception:  # no such file, or a policy forbids reading it
        return ""
