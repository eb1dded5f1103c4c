"""Signals from the Go side: interrupt the cell, or say where it is."""

from __future__ import annotations

import faulthandler
import os
import sys
from _thread import get_ident

from amkernel._core import jsontext, stacks

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal as _signal
    from collections.abc import Callable
    from types import FrameType
else:
    import _signal

running = False  # a cell is under way; at any other time an interrupt is late, and is dropped
stack: list[str] | None = None  # where the current cell was interrupted
awaiting: Callable[[], list[FrameType]] | None = None  # the frames of a cell that is suspended in an await
unblock: Callable[[FrameType | None], None] | None = None  # answers "where are you?" while tasks run between cells

_main_thread = get_ident()
_deferrals = 0
_pending = False
_questions = 0  # unanswered "where are you?"
_write_trace: Callable[[bytes], None]
_get_handler, _set_handler = _signal.getsignal, _signal.signal


def install(trace: int, write_all: Callable[[int, bytes], None]) -> None:
    global _write_trace
    _write_trace = lambda line: write_all(trace, line)  # noqa: E731
    reclaim()
    faulthandler.enable(trace, all_threads=False)
    if sys.platform != "win32":
        faulthandler.register(_signal.SIGWINCH, trace, all_threads=False)
        _signal.pthread_sigmask(_signal.SIG_UNBLOCK, (*_HANDLERS, _signal.SIGWINCH))
        os.register_at_fork(after_in_child=_uninstall)


def reclaim() -> None:
    """Undo a cell's signal.signal(). Native handlers that chain to ours, such as polars', stay."""
    for number, handler in _HANDLERS.items():
        if _get_handler(number) is not handler:
            _set_handler(number, handler)


def _uninstall() -> None:
    if sys.platform != "win32" and _get_handler(_signal.SIGURG) is on_where:
        faulthandler.disable()
        faulthandler.unregister(_signal.SIGWINCH)
        _set_handler(_signal.SIGURG, _signal.SIG_DFL)
        if _get_handler(_signal.SIGINT) is on_interrupt:
            _set_handler(_signal.SIGINT, _signal.default_int_handler)


def begin(announce: Callable[[], None]) -> None:
    """Open the span in which interrupts count. One that follows `announce` at once is raised after it."""
    global running, stack, _deferrals, _pending, _questions
    stack, _pending, _deferrals, _questions = None, False, 1, 0
    running = True
    announce()
    _resume()


def on_interrupt(_number: int, frame: FrameType | None) -> None:
    global stack, _pending
    if not running:
        return
    if _deferrals:
        _pending = True
        return
    stack = _where(frame)
    raise KeyboardInterrupt


def on_where(_number: int, frame: FrameType | None) -> None:
    if running:
        _tell_where(frame)
    elif unblock:
        unblock(frame)


def _tell_where(frame: FrameType | None) -> None:
    """This runs on the cell's own stack, so it must neither nest nor raise into the cell."""
    global _questions
    _questions += 1
    if _questions > 1:
        return
    try:
        while _questions:
            _write_trace(jsontext.encode(_where(frame)) + b"\n")
            _questions -= 1
    except Exception:
        pass  # the server then asks faulthandler
    finally:
        _questions = 0


def _where(frame: FrameType | None) -> list[str]:
    frames = stacks.callers(frame)
    if awaiting and not any(map(stacks.in_cell, frames)):
        frames = awaiting()
    return stacks.describe([(each.f_code, each.f_lineno) for each in frames])


def _resume() -> None:
    global _deferrals, _pending
    _deferrals -= 1
    if _pending and not _deferrals:
        _pending = False
        on_interrupt(_signal.SIGINT, sys._getframe())


class Deferred:
    """A block that no interrupt cuts short: one that arrives inside is raised at its end."""

    def __enter__(self) -> None:
        global _deferrals
        self._on_main = get_ident() == _main_thread
        if self._on_main:
            _deferrals += 1
            if sys.platform != "win32":
                # The user's own alarm handlers usually raise too.
                self._mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, (_signal.SIGALRM,))

    def __exit__(self, *_exception: object) -> None:
        if self._on_main:
            try:
                if sys.platform != "win32":
                    _signal.pthread_sigmask(_signal.SIG_SETMASK, self._mask)
            finally:
                _resume()


_HANDLERS = {_signal.SIGINT: on_interrupt}
if sys.platform != "win32":
    _HANDLERS[_signal.SIGURG] = on_where
