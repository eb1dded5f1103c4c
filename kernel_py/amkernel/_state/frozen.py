"""The frozen copy: a clone that sleeps until the server asks for its state."""

from __future__ import annotations

import os
import sys
from _thread import _count as other_threads

from amkernel._core import imports
from amkernel._state import clone

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal as _signal
else:
    import _signal

_SAVER = "amkernel._state.in_clone"
_MAX_COMPLAINT = 500


def freeze(execution: int, path: str) -> int:
    """Returns the id of a copy that, on SIGUSR1, writes path and exits."""
    if _SAVER not in sys.modules and other_threads():
        imports.load(_SAVER)  # the copy could find the locks of an import held for good

    def wait(report: int, descriptors: list[int]) -> None:
        os.close(report)
        while True:
            _signal.sigwait([_signal.SIGUSR1])
            clone.occupy(descriptors)
            error = _save(execution, path)
            if error is None:
                return
            _complain(path + ".error", error)  # the state lives on, for another try once the disk has room

    pid, report = clone.start(wait, as_sibling=True)
    os.close(report)
    return pid


def _save(execution: int, path: str) -> str | None:
    try:
        saver = imports.load(_SAVER)
        error: str | None = saver.save(saver.Snapshot(execution, check_bulk=False), path).get("error")
    except Exception as fault:
        return f"the snapshot could not be written: {fault!r}"
    return error


def _complain(path: str, error: str) -> None:
    """Overwrites a file that the server has made, and shortens it to say so. Neither needs room on the disk."""
    with open(path, "r+b", 0) as file:
        try:
            file.write(error.encode(errors="replace")[:_MAX_COMPLAINT])
        except OSError:
            pass
        file.truncate()
