"""What a snapshot treats differently from pickle: things that belong to the process."""

from __future__ import annotations

import io
import os
import sys
from typing import Any

from amkernel._by_value import Reducer, Rule
from amkernel._by_value.base import Reduction

_FILES = (io.TextIOWrapper, io.BufferedReader, io.BufferedWriter, io.BufferedRandom, io.FileIO)
_STREAMS = ("stdout", "stderr", "stdin")

# Pickle would accept some of these, and bring back a descriptor's number or a path that means nothing.
_REFUSED = {
    "builtins.generator": "a generator",
    "builtins.coroutine": "a coroutine",
    "builtins.async_generator": "an asynchronous generator",
    "_socket.socket": "a socket",
    "sqlite3.Connection": "a database connection",
    "multiprocessing.connection._ConnectionBase": "a connection",
    "multiprocessing.managers.BaseProxy": "a manager's connection",
    "mmap.mmap": "a shared mapping",
    "multiprocessing.shared_memory.SharedMemory": "a shared mapping",
    "subprocess.Popen": "a child process",
    "tempfile.TemporaryDirectory": "a temporary directory",
    "threading.Thread": "a thread",
}


class Refusal(Exception):
    def __init__(self, what: str) -> None:
        super().__init__(f"{what} cannot be saved")


def refused_as(kind: type) -> str | None:
    names = (f"{base.__module__}.{base.__qualname__}" for base in kind.__mro__)
    return next((_REFUSED[name] for name in names if name in _REFUSED), None)


class SnapshotReducer(Reducer):
    def rule_for(self, kind: type) -> Rule | None:
        if what := refused_as(kind):

            def refuse(_: object) -> Reduction:
                raise Refusal(what)

            return refuse
        if (kind.__module__, kind.__name__) == ("re", "Match"):
            return _reduce_match
        if issubclass(kind, _FILES):
            return _reduce_file
        if issubclass(kind, getattr(sys.modules.get("numpy"), "ndarray", ())):
            return _check_array
        if kind.__module__.startswith("polars.") and kind.__name__ in ("DataFrame", "Series"):
            return _reduce_polars
        return super().rule_for(kind)


def _check_array(array: Any) -> Reduction:
    """Refuses arrays over shared memory: their contents are not frozen, and a copy would no longer be shared."""
    owner = array.base
    while owner is not None:
        if type(owner).__name__ == "mmap":
            raise Refusal("a shared mapping")
        owner = owner.obj if type(owner) is memoryview else getattr(owner, "base", None)
    return NotImplemented


def _reduce_polars(data: Any) -> Reduction:
    """Polars joins chunks on its thread pool, which a frozen copy lacks. One column at a time needs no pool."""
    if type(data).__name__ == "Series":
        return data.rechunk().__reduce_ex__(5)
    if max(data.n_chunks("all"), default=1) == 1:
        return NotImplemented
    return type(data), (data.get_columns(),)


def _reduce_match(match: Any) -> Reduction:
    """Loops over matches leave one behind. It is found again, if one of the ways to match gives the same."""
    for method in (match.re.search, match.re.fullmatch):
        for start in (match.pos, match.start()):
            again = method(match.string, start, match.endpos)
            if again and again.regs == match.regs:
                return getattr(type(match.re), method.__name__), (match.re, match.string, start, match.endpos)
    return NotImplemented


def _reduce_file(file: Any) -> Reduction:
    for name in _STREAMS:
        if file is getattr(sys, f"__{name}__") or file is getattr(sys, name):
            return getattr, (sys, name)
    if not file.closed:
        raise Refusal("an open file")
    # Every `with open(...) as f` leaves one behind.
    mode = getattr(file, "mode", "r" if isinstance(file, io.TextIOWrapper) else "rb")
    return closed_file, (getattr(file, "name", None), mode)


def closed_file(name: object, mode: str) -> object:
    file: Any
    with open(os.devnull, mode.replace("x", "w")) as file:
        getattr(file, "buffer", file).raw.name = name
    return file
