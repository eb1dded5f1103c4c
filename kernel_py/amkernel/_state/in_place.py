"""Saves in the kernel's own process, where it cannot fork. A thread watches for stalls and for arriving calls."""

from __future__ import annotations

import signal
import sys
from _thread import allocate_lock, get_ident, start_new_thread
from collections.abc import Callable
from time import monotonic
from typing import Any

from amkernel._core import channel
from amkernel._state.save import LONGEST, Abandoned, Snapshot, Stalled

GAVE_WAY = "a call arrived"

_TICK = 0.004

# The server sends neither between cells. On Windows only SIGINT ends a sleep.
_SIGNAL = signal.SIGINT if sys.platform == "win32" else signal.SIGURG


def save(snapshot: Snapshot, path: str, give_way: bool | Callable[[], bool] = False) -> dict[str, Any]:
    """With give_way, the save is abandoned once a command waits, or once that function says so."""
    watch = _Watch(snapshot.patience, give_way if callable(give_way) else channel.command_waiting if give_way else bool)
    previous = signal.signal(_SIGNAL, watch.on_signal)
    try:
        start_new_thread(watch.run, ())
        try:
            return snapshot.write(path, watch)
        except Abandoned:
            return snapshot.failure(GAVE_WAY)
        finally:
            watch.stop()
    finally:
        signal.signal(_SIGNAL, previous)


class _Watch:
    def __init__(self, patience: float, give_way: Callable[[], bool]) -> None:
        self._patience = patience
        self._give_way = give_way
        self._saver = get_ident()
        self._call_waits = False
        self._armed = False
        self._began = self._advanced = 0.0
        self._stop, self._stopped = allocate_lock(), allocate_lock()
        self._stop.acquire()
        self._stopped.acquire()

    def begin(self, name: str) -> None:
        self._began = self._advanced = monotonic()
        self._armed = True
        self.on_signal()

    def advance(self) -> None:
        self._advanced = monotonic()

    def end(self) -> None:
        self._armed = False

    def on_signal(self, *_: object) -> None:
        if objection := self._objection():
            raise objection

    def _objection(self) -> type[BaseException] | None:
        if not self._armed:
            return None
        if self._call_waits:
            return Abandoned
        now = monotonic()
        if now > min(self._advanced + self._patience, self._began + LONGEST * self._patience):
            return Stalled
        return None

    def run(self) -> None:
        try:
            while not self._stop.acquire(timeout=_TICK):
                self._call_waits = self._call_waits or self._give_way()
                if self._objection():
                    if sys.platform == "win32":
                        signal.raise_signal(_SIGNAL)
                    else:
                        signal.pthread_kill(self._saver, _SIGNAL)
        finally:
            self._stopped.release()

    def stop(self) -> None:
        self._armed = False
        self._stop.release()
        self._stopped.acquire()
