"""%pip: installs for the kernel's own interpreter, with the cell's clock stopped."""

from __future__ import annotations

import os
import shlex
import sys
from importlib.machinery import PathFinder
from itertools import takewhile

from amkernel._core import channel, installs, notices, streams
from amkernel._errors import PipError
from amkernel._packages import install, tools


def run(line: str) -> None:
    arguments = _split(line)
    if not arguments:
        raise PipError("%pip needs arguments, as in: %pip install pandas")
    before = _imported_packages()
    streams.flush()
    channel.request("clock.pause", seconds=install.MAX_SECONDS)
    try:
        status = install.run(arguments, notices.add)
    finally:
        channel.request("clock.resume")
    installs.refresh()
    after = _imported_packages()
    if stale := sorted(name for name in before if after.get(name) != before[name]):
        notices.add(f"Already imported, so unchanged until a reset: {', '.join(stale)}.")
    if status:
        raise PipError(f"pip {tools.action_of(arguments)} exited with status {status}; its output says why")


def _split(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""  # a URL may hold a #
    if sys.platform == "win32":
        lexer.escape = ""
    try:
        return list(takewhile(lambda word: not word.startswith("#"), lexer))
    except ValueError as error:
        raise PipError(f"%pip cannot read its arguments: {error}") from None


def _imported_packages() -> dict[str, object]:
    """For each installed package that has been imported, identify the file that a new kernel would import."""
    files: dict[str, object] = {}
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if "." not in name and isinstance(module, type(sys)) else None
        if isinstance(file, str) and "-packages" in file:
            spec = PathFinder.find_spec(name)
            if spec and spec.origin and os.path.exists(spec.origin):
                status = os.stat(spec.origin)
                files[name] = (spec.origin, status.st_ino, status.st_mtime_ns)
    return files
