"""Copies of this process that leave it undisturbed (Linux).

os.fork runs at-fork handlers: OpenBLAS's hangs while another thread multiplies matrices, and
random's reseeds the copy. The raw system call runs none. In return the copy may inherit a lock,
the GIL's among them, from a thread that it does not have. So a copy must prove that it runs;
one that is stuck is killed and another is made.
"""

from __future__ import annotations

import gc
import os
import select
import sys
from _thread import _count as other_threads
from time import monotonic

TYPE_CHECKING = False
if TYPE_CHECKING:
    import signal as _signal
    from collections.abc import Callable
    from typing import Any, NoReturn
else:
    import _signal

_CLONE_CALLS = {"x86_64": 56, "aarch64": 220}
_FUTEX_CALLS = {"x86_64": b"202", "aarch64": b"98"}
_CLOSE_RANGE_CALL = 436
_CLONE_PARENT = 0x8000
_WAIT_FOR_CLONES = 0x40000000  # __WALL
_SET_PARENT_DEATH_SIGNAL, _SET_NAME = 1, 15

_ATTEMPTS = 8
_CALM = 0.03
_LONGEST_START = 5.0

_syscall: Any = None
_prctl: Any = None
_usleep: Any = None
_long: Any = None


def prepare() -> bool:
    """Reports whether this process can be cloned."""
    global _syscall, _prctl, _usleep, _long
    if sys.implementation.name != "cpython" or "t" in sys.abiflags:  # without a GIL, other threads are mid-change
        return False
    if os.uname().machine not in _CLONE_CALLS or sys.maxsize < 1 << 32:
        return False
    try:
        # musl's abort() would signal the thread id that the copy inherited: the live kernel.
        os.confstr("CS_GNU_LIBC_VERSION")
        native: Any = __import__("_ctypes")  # ctypes itself takes ten times as long to import
        _long = type("Long", (native._SimpleCData,), {"_type_": "l"})
        holding_the_gil = native.FUNCFLAG_CDECL | native.FUNCFLAG_PYTHONAPI
        function = type("Function", (native.CFuncPtr,), {"_flags_": holding_the_gil, "_restype_": _long})
        process = type("Process", (), {"_handle": native.dlopen(None)})
        _syscall, _prctl, _usleep = (function((name, process)) for name in ("syscall", "prctl", "usleep"))
    except Exception:
        return False
    return True


def start(body: Callable[[int, list[int]], None], as_sibling: bool) -> tuple[int, int]:
    """Runs body in a copy with all signals blocked, and returns its id and the reading end of a pipe.

    body gets the writing end, which is the copy's only descriptor, and the numbers of those that were
    open. Neither a sibling nor a child of this kind is seen by os.wait or raises SIGCHLD here.
    """
    flags = _CLONE_PARENT | _signal.SIGCHLD if as_sibling else 0
    for attempt in range(_ATTEMPTS):
        reader, writer = os.pipe()
        try:
            try:
                pid = _clone(flags, body, writer, attempt)
            finally:
                os.close(writer)
            if _proves_itself(pid, reader):
                return pid, os.dup(reader)
            end(pid)
        finally:
            os.close(reader)
    raise OSError("other threads held locks that a copy of the kernel needs")


def _clone(flags: int, body: Callable[[int, list[int]], None], writer: int, attempt: int) -> int:
    original = os.getpid()
    parent = os.getppid() if flags else original
    arguments = [_long(number) for number in (_CLONE_CALLS[os.uname().machine], flags, 0, 0, 0, 0)]
    collecting, interval = gc.isenabled(), sys.getswitchinterval()
    mask = _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
    try:
        gc.disable()
        names = os.listdir("/proc/self/fd")
        if attempt:
            # The copy sticks if a thread has asked for the GIL, or is between two turns of waiting for it.
            # So let each one's present wait run out, and make its next outlast the clone.
            sys.setswitchinterval(interval + _CALM * attempt)
            _usleep(int(min(interval * 1.2 + 0.001, _CALM) * 1e6))
        descriptors = [int(name) for name in names]
        pid: int = _syscall(*arguments)
        if pid == 0:
            _live(body, writer, descriptors, parent)
    finally:
        if os.getpid() != original:
            os._exit(1)
        if attempt:
            sys.setswitchinterval(interval + 1e-7)  # it is rounded down to microseconds
        if collecting:
            gc.enable()
        _signal.pthread_sigmask(_signal.SIG_SETMASK, mask)
    if pid < 0:
        raise OSError("the system refused to copy the kernel")
    return pid


def _live(body: Callable[[int, list[int]], None], writer: int, descriptors: list[int], parent: int) -> NoReturn:
    sys.settrace(None)
    sys.setprofile(None)
    _prctl(_SET_PARENT_DEATH_SIGNAL, _long(_signal.SIGKILL))
    _prctl(_SET_NAME, b"amkernel-copy")
    if os.getppid() == parent:
        os.setpgid(0, 0)
        for first, last in ((0, writer - 1), (writer + 1, (1 << 31) - 1)):
            if first <= last and _syscall(_long(_CLOSE_RANGE_CALL), _long(first), _long(last), _long(0)) != 0:
                os.closerange(first, min(last, max(descriptors) + 256) + 1)  # before Linux 5.9
        # Meet now whatever would block later: the allocator's lock, and each thread that waited for the GIL.
        bytearray(1 << 14)
        for _ in range(other_threads() + 2):
            os.write(writer, b"")
        os.write(writer, b".")
        body(writer, descriptors)
    os._exit(0)


def _proves_itself(pid: int, reader: int) -> bool:
    waiting = select.poll()
    waiting.register(reader, select.POLLIN)
    deadline = monotonic() + _LONGEST_START
    while not waiting.poll(3):
        # A sound copy never sleeps before it has answered.
        if (_is_asleep(pid) or monotonic() > deadline) and not waiting.poll(0):
            return False
    if not os.read(reader, 1):
        raise OSError("the copy of the kernel died")
    return True


def _is_asleep(pid: int) -> bool:
    with open(f"/proc/{pid}/stat", "rb", 0) as status:
        return status.read().rpartition(b") ")[2].startswith(b"S")


def waits_for_a_missing_thread(pid: int) -> bool:
    """Whether a child that has one thread waits, with no timeout, for another to wake it."""
    try:
        with open(f"/proc/{pid}/syscall", "rb", 0) as file:
            call = file.read().split()
        alone = len(os.listdir(f"/proc/{pid}/task")) == 1
    except OSError:
        return False
    return alone and call[0] == _FUTEX_CALLS[os.uname().machine] and call[4] == b"0x0"


def end(pid: int) -> None:
    """Kills a copy that has not been reaped, so that its id is still its own."""
    os.kill(pid, _signal.SIGKILL)
    try:
        os.waitpid(pid, _WAIT_FOR_CLONES)
    except ChildProcessError:
        pass  # a sibling: the keeper reaps it


def occupy(descriptors: list[int]) -> None:
    """Fills the numbers that were open with the null device, so that an inherited file object reaches no new file."""
    while os.open(os.devnull, os.O_RDWR) < max(descriptors):
        pass
