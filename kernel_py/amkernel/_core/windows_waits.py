"""On Windows a signal does not end the wait for a lock, so the main thread waits in slices, between which one can."""

from __future__ import annotations

import sys
from _thread import allocate_lock, get_ident
from time import monotonic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_SLICE = 0.1


def install(main_thread: int) -> None:
    """Covers Thread.join and all that is built on Condition: Event, Queue, Future, Semaphore, a pool's results."""
    threading: Any = sys.modules["threading"]
    join = threading.Thread.join

    def join_in_slices(self: Any, timeout: float | None = None) -> None:
        def joined(seconds: float) -> bool:
            join(self, seconds)
            return not self.is_alive()

        if get_ident() == main_thread:
            _in_slices(joined, timeout)
        else:
            join(self, timeout)

    join_in_slices.__doc__ = join.__doc__
    threading.Thread.join = join_in_slices
    # Condition.wait blocks on a lock from here. Slicing wait() itself could lose a notification.
    threading._allocate_lock = lambda: _Waiter() if get_ident() == main_thread else allocate_lock()


def _in_slices(attempt: Callable[[float], bool], timeout: float | None) -> bool:
    deadline = monotonic() + (float("inf") if timeout is None else timeout)
    while not attempt(max(0, min(_SLICE, deadline - monotonic()))):
        if monotonic() >= deadline:
            return False
    return True


class _Waiter:
    def __init__(self) -> None:
        self._lock = allocate_lock()
        self.release, self.locked = self._lock.release, self._lock.locked

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if not blocking:
            return self._lock.acquire(False)
        return _in_slices(lambda seconds: self._lock.acquire(True, seconds), None if timeout == -1 else timeout)
