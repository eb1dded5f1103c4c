"""A `pip` for shells and subprocesses, where the one on PATH would be another Python's or would refuse."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys

import amkernel
from amkernel._core import installs
from amkernel._errors import PipError
from amkernel._packages import install
from amkernel._packages.overlay import Overlay


def offer() -> None:
    """Put the program at the front of PATH, if it is needed."""
    _housekeeping = True  # exempt from the operator's policy
    folder = os.path.dirname(installs.base_executable)
    own = ("pip.exe", "Scripts/pip.exe") if sys.platform == "win32" else ("pip",)
    has_own = any(os.path.exists(os.path.join(folder, name)) for name in own)
    if not installs.overlay_prefix() or (has_own and not install.why_unchangeable()):
        return
    programs = os.path.join(Overlay(installs.overlay_prefix()).work, "programs")
    try:
        os.makedirs(programs, exist_ok=True)
        for name in ("pip", "pip3"):
            _write(os.path.join(programs, name + (".cmd" if sys.platform == "win32" else "")))
    except OSError:
        return  # %pip says what is wrong with the place
    installs.lead_path(programs)
    # Servers of different releases share the program, so each names its own code.
    installs.set_variable("_AMKERNEL_HOME", os.path.dirname(amkernel.__path__[0]))
    installs.set_variable("_AMKERNEL_BASE", installs.base_executable)


def _write(path: str) -> None:
    code = f"import os, sys; sys.path[0] = os.environ['_AMKERNEL_HOME']; from {__name__} import main; main()"
    if sys.platform == "win32":
        text = f'@"%_AMKERNEL_BASE%" {subprocess.list2cmdline(["-c", code])} %*\n'
    else:
        text = f'#!/bin/sh\nexec "$_AMKERNEL_BASE" -c {shlex.quote(code)} "$@"\n'
    if os.path.exists(path):
        with open(path, encoding="ascii") as file:
            if file.read() == text:
                return
    draft = f"{path}.{os.getpid()}"
    with open(draft, "w", encoding="ascii") as file:
        file.write(text)
    os.chmod(draft, 0o755)
    os.replace(draft, path)


def main() -> None:
    active = os.environ.get("VIRTUAL_ENV")
    if active and os.path.realpath(active) not in map(os.path.realpath, (sys.prefix, installs.overlay_prefix())):
        sys.exit(f"The active environment, {active}, has no pip. Use `uv pip` for it, or %pip for the kernel's own.")
    try:
        sys.exit(install.run(sys.argv[1:] or ["--help"], lambda news: print(news, file=sys.stderr)))
    except PipError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
