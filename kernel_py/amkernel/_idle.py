"""The time between cells. Once there is a lasting event loop, its tasks run while the kernel waits."""

from __future__ import annotations

import sys
from time import monotonic, sleep

from . import _channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from ._frames import Frame

loop: AbstractEventLoop | None = None  # the lasting loop; _loop sets it when asyncio is imported

_WINDOWS_POLL = 0.01  # its anonymous pipes cannot be waited on with a timeout


def next_command() -> Frame | None:
    """Block, with no wake-ups of our own, until the next command or the end of the pipe."""
    if loop is None:
        return _channel.next_command()
    from . import _loop

    if sys.platform == "win32":
        return _loop.run_beside(_channel.next_command)
    else:
        _loop.run_until_readable(_channel.commands, None)
        return _channel.next_command()


def wait(seconds: float) -> bool:
    """Wait that long for a command, and report whether one has come."""
    if loop is None:
        return _block(seconds)
    from . import _loop

    if sys.platform == "win32":
        return _loop.run_beside(lambda: _block(seconds))
    else:
        _loop.run_until_readable(_channel.commands, seconds)
        return _channel.command_waiting()


def _block(seconds: float) -> bool:
    if sys.platform == "win32":
        deadline = monotonic() + seconds
        while not _channel.command_waiting():
            if monotonic() >= deadline:
                return False
            sleep(_WINDOWS_POLL)
        return True
    else:
        return _channel.command_waiting(seconds)
