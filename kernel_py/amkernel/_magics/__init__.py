"""What `!command` and each `%magic` do. Cells call these functions in place of the magics."""

from __future__ import annotations

import os
import re
import sys
import time
from typing import Any, TypeVar

from amkernel import _namespace
from amkernel._core import imports, notices, streams
from amkernel._core.shell import system
from amkernel._magics.expansion import expand

T = TypeVar("T")

_PLAIN_PIP_INSTALL = re.compile(r"\s*pip3?\s+(install\s[^|&;`$*]*)")
_REDIRECTION = re.compile(r"\s\d?[<>]")
_SIMPLE_TYPES = (bool, int, float, complex, type(None))

_previous_directory = "."


def _scope() -> dict[str, Any]:
    """Return the variables that the magic's line can see."""
    frame = sys._getframe(2)
    return {**frame.f_globals, **frame.f_locals}


def shell(line: str) -> None:
    if (install := _PLAIN_PIP_INSTALL.fullmatch(line)) and not _REDIRECTION.search(line):
        imports.load("amkernel._magics.installer").run(expand(install[1], _scope()))
        return
    streams.flush()
    status = system(expand(line, _scope()))
    _report(line, status if sys.platform == "win32" or status < 0 else os.waitstatus_to_exitcode(status))


def capture(line: str) -> list[str]:
    subprocess = imports.load("subprocess")
    done = subprocess.run(expand(line, _scope()), shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    _report(line, done.returncode)
    lines: list[str] = done.stdout.decode("utf-8", "replace").splitlines()
    return lines


def _report(line: str, status: int) -> None:
    if status:
        ending = f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
        notices.add(f"The command `{line.strip()[:80]}` {ending}.")


def pip(line: str) -> None:
    imports.load("amkernel._magics.installer").run(expand(line, _scope()))


def cd(line: str) -> None:
    global _previous_directory
    quiet = line.split()[:1] == ["-q"]
    target = expand(line.removeprefix("-q").strip() if quiet else line, _scope(), quote=False)
    if len(target) > 1 and target[0] == target[-1] and target[0] in "'\"":
        target = target[1:-1]
    elif sys.platform != "win32":
        target = target.replace("\\ ", " ")
    try:
        here = os.getcwd()
    except OSError:
        here = _previous_directory
    os.chdir(_previous_directory if target == "-" else os.path.expanduser(target or "~"))
    _previous_directory = here
    if not quiet:
        print(os.getcwd())


def matplotlib(_line: str) -> None:
    """Do nothing: figures are always inline."""


def whos(line: str) -> None:
    """Print the user's variables, or only those of the types named."""
    wanted = line.split()
    rows = [
        (name, type(value).__name__, _extent(value))
        for name, value in sorted(_namespace.user_variables().items())
        if not name.startswith("_") and (not wanted or type(value).__name__ in wanted)
    ]
    if not rows:
        print("No variables.")
        return
    rows.insert(0, ("name", "type", "size or value"))
    name_width, type_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    for name, kind, extent in rows:
        print(f"{name:{name_width}}  {kind:{type_width}}  {extent}".rstrip())


def _extent(value: Any) -> str:
    kind = type(value)
    try:
        if kind in _SIMPLE_TYPES:
            return repr(value)[:40]
        if issubclass(kind, type(sys)):
            return str(value.__name__)
        if hasattr(kind, "shape") and isinstance(value.shape, tuple):
            return f"shape {tuple(value.shape)} {value.dtype if hasattr(kind, 'dtype') else ''}"
        if hasattr(kind, "__len__"):
            return f"length {len(value)}"
        return ""
    except Exception:
        return "?"


class Timer:
    """%time: a context manager around statements, or `Timer().stop(expression)`."""

    def __init__(self) -> None:
        self._cpu, self._wall = time.process_time(), time.perf_counter()

    def stop(self, value: T) -> T:
        wall, cpu = time.perf_counter() - self._wall, time.process_time() - self._cpu
        print(f"CPU time: {_duration(cpu)}\nWall time: {_duration(wall)}")
        return value

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_exception: object) -> None:
        self.stop(None)


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.2f} s"
    return f"{seconds * 1e3:.2f} ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f} µs"
