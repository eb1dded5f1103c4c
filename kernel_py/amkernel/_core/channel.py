"""The pipes to the Go side. Any thread of the kernel may use them; no other process may."""

from __future__ import annotations

import os
import sys
from _thread import allocate_lock, get_ident
from os import getpid, read, write

from amkernel import _errors
from amkernel._core import frames, imports, interrupts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

commands = events = replies = trace = -1

_kernel_pid = 0
_sending = allocate_lock()
_asking = allocate_lock()
_asker = 0  # the thread that holds _asking


def connect(numbers: list[int]) -> None:
    """Take over the four inherited pipes."""
    global commands, events, replies, trace, _kernel_pid
    if sys.platform == "win32":
        import msvcrt

        modes = (os.O_RDONLY, os.O_WRONLY, os.O_RDONLY, os.O_WRONLY)
        numbers = [msvcrt.open_osfhandle(handle, mode | os.O_BINARY) for handle, mode in zip(numbers, modes)]
    else:
        for number in numbers:
            os.set_blocking(number, True)
        os.register_at_fork(after_in_child=_disconnect)
    for number in numbers:
        os.set_inheritable(number, False)
    commands, events, replies, trace = numbers
    _kernel_pid = getpid()


def _disconnect() -> None:
    global commands, events, replies, trace
    if commands >= 0:
        for number in (commands, events, replies, trace):
            os.close(number)
        commands = events = replies = trace = -1


def connected() -> bool:
    """Report whether this process is the kernel, and not a fork or a worker of it."""
    return getpid() == _kernel_pid


def next_command() -> frames.Frame | None:
    return frames.unpack(lambda size: read(commands, size))


def command_waiting(seconds: float = 0) -> bool:
    """Report whether next_command would return at once. Windows ignores the time to wait for that."""
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        try:
            return bool(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(commands))[0])
        except OSError:
            return True
    else:
        return bool(imports.load("select").select([commands], [], [], seconds)[0])


def send(kind: int, head: dict[str, Any], body: bytes | memoryview = b"") -> None:
    """Write one event. While a cell runs, the caller holds interrupts back."""
    opening = frames.pack(kind, head, len(body))
    with _sending:
        write_all(events, opening)
        if body:
            write_all(events, body)


def write_all(descriptor: int, data: bytes | memoryview) -> None:
    written = write(descriptor, data)
    while written < len(data):
        written += write(descriptor, memoryview(data)[written : written + (1 << 20)])


def request(op: str, body: bytes | memoryview = b"", **arguments: object) -> tuple[Any, bytes]:
    """Ask the Go side and return its reply's value and body, or raise the error that it names."""
    global _asker
    if not connected():
        raise RuntimeError(f"{op} works only in the kernel's own process, not in a child or a worker")
    if _asker == get_ident():
        raise RuntimeError(f"{op} cannot be used from a finalizer or signal handler that interrupted another helper")
    with interrupts.Deferred(), _asking:
        _asker = get_ident()
        try:
            send(frames.REQUEST, {"op": op, **arguments}, body)
            reply = frames.unpack(lambda size: read(replies, size))
        finally:
            _asker = 0
    if reply is None:
        raise RuntimeError("the amkernel server has closed this kernel")
    _, head, content = reply
    if head.get("error"):
        raise _errors.named(head["error"]["type"])(head["error"]["message"])
    return head.get("value"), content
