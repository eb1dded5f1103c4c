"""When a frozen copy is worth its cost (Linux)."""

from __future__ import annotations

import os
from time import monotonic, process_time

from . import _imports

# Checkpoints of large kernels may take a tenth of the running time. This is the share for the costs that can be
# counted here; the rest is for those that cannot, such as ending the last copy and huge pages that stay split.
SHARE = 0.06

_SMALL = 512 << 20
_SPACING = 0.1
_SLOWEST_FAULT = 20e-6  # seconds to copy one page, with room for virtual machines
_PAGE = os.sysconf("SC_PAGE_SIZE")


class Budget:
    """A copy costs the clone, and then a page fault for the first write to each page.

    That is known only afterwards, so a copy waits until the budget holds what the last one cost.
    """

    def __init__(self) -> None:
        self._last = -_SPACING
        self._balance = SHARE * process_time()  # stands for the cells that ran before this existed
        self._last_cost = 0.0
        self._large_pages = 0  # the kernel's size at the last look, if large
        self._shared_pages = 0  # those that may still fault
        self._usage = 0, 0.0
        self._turns = 0, 0

    def allows(self) -> bool:
        if monotonic() - self._last < _SPACING:
            return False
        size = resident_bytes()
        self._large_pages = size // _PAGE if size >= _SMALL else 0
        return size < _SMALL or (self._balance >= self._last_cost and available_bytes() >= size)

    def record_copy(self, began: float) -> None:
        self._last = began
        self._shared_pages = self._large_pages
        if self._large_pages:
            self._last_cost = monotonic() - began
            self._balance -= self._last_cost
            self._usage, self._turns = _faults_and_system_time(), _running_and_waiting()

    def record_cell(self, seconds: float) -> None:
        cost = self._fault_seconds() if self._shared_pages else 0
        self._last_cost += cost
        self._balance += SHARE * max(seconds - cost, 0) - cost

    def _fault_seconds(self) -> float:
        """An upper estimate: the system does not tell copied pages from new ones."""
        before, self._usage = self._usage, _faults_and_system_time()
        faults, seconds = self._usage[0] - before[0], self._usage[1] - before[1]
        copied = min(faults, self._shared_pages)
        self._shared_pages -= copied
        return copied * min(seconds / max(faults, 1), _SLOWEST_FAULT) * self._slowdown()

    def _slowdown(self) -> float:
        """On a busy machine a second of processor time takes more than a second of the cell's."""
        before, self._turns = self._turns, _running_and_waiting()
        return 1 + (self._turns[1] - before[1]) / max(self._turns[0] - before[0], 1)


def _faults_and_system_time() -> tuple[int, float]:
    resource = _imports.load("resource")
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_minflt, usage.ru_stime


def _running_and_waiting() -> tuple[int, int]:
    running, waiting, *_ = _words("/proc/self/schedstat") or (b"0", b"0")
    return int(running), int(waiting)


def _words(path: str) -> list[bytes]:
    try:
        with open(path, "rb", 0) as file:
            return file.read().split()
    except OSError:
        return []


def _field(path: str, name: bytes) -> int:
    words = _words(path)
    return int(words[words.index(name) + 1]) if name in words else 0


def resident_bytes() -> int:
    return int(_words("/proc/self/statm")[1]) * _PAGE


def available_bytes() -> int:
    """The least room that the machine or one of this process's control groups has left."""
    room = [_field("/proc/meminfo", b"MemAvailable:") << 10]
    group = next((os.fsdecode(word[3:]) for word in _words("/proc/self/cgroup") if word.startswith(b"0::")), "/")
    parts = group.rstrip("/").split("/")
    for depth in range(len(parts)):
        folder = "/sys/fs/cgroup" + "/".join(parts[: depth + 1])
        limit, used = _words(folder + "/memory.max"), _words(folder + "/memory.current")
        if limit and used and limit[0].isdigit():
            room.append(int(limit[0]) - int(used[0]) + _field(folder + "/memory.stat", b"inactive_file"))
    return min(room)
