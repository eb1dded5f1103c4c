"""The user's signal handlers and alarms. They work inside the user's code, and can end nothing but that code."""

from __future__ import annotations

import os
import sys

from amkernel._core import interrupts, stacks

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal as _signal
    from types import FrameType
    from typing import Any
else:
    import _signal

_get, _set = _signal.getsignal, _signal.signal
_ALARMS = [getattr(_signal, name) for name in ("SIGALRM", "SIGVTALRM", "SIGPROF") if hasattr(_signal, name)]

_wanted: dict[int, Any] = {}  # what the user has set, where something of ours stands in for it


def install() -> None:
    vars(_signal).update(signal=_signal_guarded, getsignal=_getsignal)  # the signal module calls these by name
    for number in _ALARMS:
        if _get(number) == _signal.SIG_DFL:
            _signal_guarded(number, _signal.SIG_DFL)
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=_uninstall)


def reclaim() -> None:
    """Take back the signals through which the server speaks."""
    for number, ours in interrupts.HANDLERS.items():
        if _wanted.pop(number, None) is not None:
            _set(number, ours)  # also undoes siginterrupt()
    interrupts.reclaim()


def _uninstall() -> None:
    vars(_signal).update(signal=_set, getsignal=_get)
    while _wanted:
        _set(*_wanted.popitem())


def _getsignal(signalnum: int, /) -> Any:
    return _wanted.get(signalnum, _get(signalnum))


def _signal_guarded(signalnum: int, handler: Any, /) -> Any:
    previous = _getsignal(signalnum)
    stand_in = _stand_in(signalnum, handler)
    _set(signalnum, stand_in)
    if stand_in is handler:
        _wanted.pop(signalnum, None)
    else:
        _wanted[signalnum] = handler
    if signalnum == _signal.SIGINT:
        ends_the_cell = handler in (stand_in, _signal.SIG_DFL, _signal.default_int_handler)
        interrupts.users_handler = None if ends_the_cell or interrupts.in_background() else handler
    return previous


def _stand_in(number: int, handler: Any) -> Any:
    if not callable(handler) and handler not in (_signal.SIG_DFL, _signal.SIG_IGN):
        return handler  # for Python to refuse
    if stacks.is_hidden(getattr(getattr(handler, "__code__", None), "co_filename", "")):
        return handler
    if number in interrupts.HANDLERS:
        return interrupts.HANDLERS[number]
    if callable(handler) or (handler == _signal.SIG_DFL and number in _ALARMS):
        return _on_signal
    return _signal.SIG_IGN if number == getattr(_signal, "SIGPIPE", None) else handler


def _on_signal(number: int, frame: FrameType | None) -> None:
    if interrupts.postpone(lambda: _on_signal(number, frame)):
        return
    try:
        handler = _wanted.get(number)
        if callable(handler):
            handler(number, frame)
        elif number in _ALARMS:
            raise TimeoutError(f"an alarm (signal {number}) went off, and no handler is set for it")
    except BaseException as error:
        if interrupts.running or any(map(stacks.in_cell, stacks.callers(frame))):
            raise
        _report(number, error)


def _report(number: int, error: BaseException) -> None:
    try:
        lines = [
            f"Signal {number} came between cells:",
            *stacks.of_exception(error),
            f"{type(error).__name__}: {error}",
        ]
        os.write(2, "\n".join([*lines, ""]).encode("utf-8", "replace"))  # sys.stderr may be in the middle of a write
    except BaseException:
        pass
