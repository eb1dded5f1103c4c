"""A full save in the kernel's own process, where it cannot be copied. A thread watches for objects that stall."""

from __future__ import annotations

import signal
import sys
from _thread import allocate_lock, get_ident, start_new_thread
from time import monotonic
from typing import Any

from amkernel._state.save import LONGEST, Snapshot, Stalled

_TICK = 0.05

# The server sends neither between cells. On Windows only SIGINT ends a sleep.
_SIGNAL = signal.SIGINT if sys.platform == "win32" else signal.SIGURG


def save(snapshot: Snapshot, path: str) -> dict[str, Any]:
    watch = _Watch(snapshot.patience)
    previous = signal.signal(_SIGNAL, watch.on_signal)
    try:
        start_new_thread(watch.run, ())
        try:
            return snapshot.write(path, watch)
        finally:
            watch.stop()
    finally:
        signal.signal(_SIGNAL, previous)


class _Watch:
    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._saver = get_ident()
        self._armed = False
        self._began = self._advanced = 0.0
        self._stop, self._stopped = allocate_lock(), allocate_lock()
        self._stop.acquire()
        self._stopped.acquire()

    def begin(self, name: str) -> None:
        self._began = self._advanced = monotonic()
        self._armed = True

    def advance(self) -> None:
        self._advanced = monotonic()

    def end(self) -> None:
        self._armed = False

    def on_signal(self, *_: object) -> None:
        if self._is_stalled():
            raise Stalled

    def _is_stalled(self) -> bool:
        deadline = min(self._advanced + self._patience, self._began + LONGEST * self._patience)
        return self._armed and monotonic() > deadline

    def run(self) -> None:
        try:
            while not self._stop.acquire(timeout=_TICK):
                if self._is_stalled():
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
