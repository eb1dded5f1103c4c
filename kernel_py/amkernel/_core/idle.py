"""The time between cells. Once there is a lasting event loop, its tasks run while the kernel waits."""

from __future__ import annotations

import sys
from time import monotonic, sleep

from amkernel._core import channel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from amkernel._core.frames import Frame

lasting_loop: AbstractEventLoop | None = None  # set when asyncio is imported

_WINDOWS_POLL = 0.01  # its anonymous pipes cannot be waited on with a timeout


def next_command() -> Frame | None:
    """Block, with no wake-ups of our own, until the next command or the end of the pipe."""
    if lasting_loop is None:
        return channel.next_command()
    from amkernel._core import loop

    if sys.platform == "win32":
        return loop.run_beside(channel.next_command)
    else:
        loop.run_until_readable(channel.commands, None)
        return channel.next_command()


def wait(seconds: float) -> bool:
    """Wait that long for a command, and report whether one has come."""
    if lasting_loop is None:
        return _block(seconds)
    from amkernel._core import loop

    if sys.platform == "win32":
        return loop.run_beside(lambda: _block(seconds))
    else:
        loop.run_until_readable(channel.commands, seconds)
        return channel.command_waiting()


def _block(seconds: float) -> bool:
    if sys.platform == "win32":
        deadline = monotonic() + seconds
        while not channel.command_waiting():
            if monotonic() >= deadline:
                return False
            sleep(_WINDOWS_POLL)
        return True
    else:
        return channel.command_waiting(seconds)
