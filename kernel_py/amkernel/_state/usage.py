"""What this process has used of memory and the processor, and what is left (Linux)."""

from __future__ import annotations

import os

from amkernel._core import imports

PAGE = os.sysconf("SC_PAGE_SIZE")


def faults_and_system_time() -> tuple[int, float]:
    resource = imports.load("resource")
    usage = resource.getrusage(resource.RUSAGE_SELF)
    return usage.ru_minflt, usage.ru_stime


def running_and_waiting() -> tuple[int, int]:
    running, waiting, *_ = _words("/proc/self/schedstat") or (b"0", b"0")
    return int(running), int(waiting)


def resident_bytes() -> int:
    return int(_words("/proc/self/statm")[1]) * PAGE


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


def _words(path: str) -> list[bytes]:
    try:
        with open(path, "rb", 0) as file:
            return file.read().split()
    except OSError:
        return []


def _field(path: str, name: bytes) -> int:
    words = _words(path)
    return int(words[words.index(name) + 1]) if name in words else 0
