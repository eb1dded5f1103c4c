"""%pip: installs into the kernel's own environment, with the cell's clock stopped."""

from __future__ import annotations

import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import time

from amkernel._core import channel, installs, notices, settings, streams

_MAX_SECONDS = 600
_ELSEWHERE = ("--target", "-t", "--prefix", "--dry-run")  # with these, the environment itself is not changed


class PipError(Exception):
    """%pip was refused, or the installer failed."""

    __module__ = "amkernel"


def run(line: str) -> None:
    arguments = shlex.split(line.replace("\\", "\\\\") if sys.platform == "win32" else line, comments=False)
    arguments = arguments[: next((i for i, word in enumerate(arguments) if word.startswith("#")), None)]
    action = next((word for word in arguments if not word.startswith("-")), "")
    if not arguments:
        raise PipError("%pip needs arguments, as in: %pip install pandas")
    changes = not {"install", "uninstall"}.isdisjoint(arguments)
    if changes and _is_externally_managed() and not any(word.partition("=")[0] in _ELSEWHERE for word in arguments):
        raise PipError(f"{sys.executable} is externally managed, so nothing was changed. {_venv_advice()}")
    command = _command(action, arguments)
    began = time.time()
    status = _run_off_the_clock(command)
    installs.refresh()
    if stale := _replaced_modules(began):
        notices.add(f"Already imported, so unchanged until a reset: {', '.join(stale)}.")
    if status:
        raise PipError(f"pip {action} exited with status {status}; its output says why")


def _command(action: str, arguments: list[str]) -> list[str]:
    if importlib.util.find_spec("pip"):
        safe_path = ["-P"] if sys.version_info >= (3, 11) else []  # keeps the workspace's random.py out of pip
        confirm = ["--yes"] if action == "uninstall" else []
        return [
            sys.executable,
            *safe_path,
            "-m",
            "pip",
            "--disable-pip-version-check",
            "--no-input",
            *arguments,
            *confirm,
        ]
    if uv := _find_uv():
        return [uv, "pip", *(word for word in arguments if word not in ("-y", "--yes")), "--python", sys.executable]
    raise PipError(f"{sys.executable} has no pip, and uv is not on PATH. Install uv, or run: !{_python()} -m ensurepip")


def _find_uv() -> str | None:
    # Desktop clients start servers with a short PATH.
    return shutil.which("uv") or shutil.which("uv", path=os.path.expanduser(os.path.join("~", ".local", "bin")))


def _run_off_the_clock(command: list[str]) -> int:
    streams.flush()
    channel.request("clock.pause", seconds=_MAX_SECONDS)
    try:
        return subprocess.run(command, timeout=_MAX_SECONDS, check=False).returncode
    except subprocess.TimeoutExpired:
        raise PipError(f"pip was stopped after {_MAX_SECONDS // 60} minutes") from None
    finally:
        channel.request("clock.resume")


def _is_externally_managed() -> bool:
    marker = os.path.join(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED")
    return sys.prefix == sys.base_prefix and os.path.isfile(marker)


def _venv_advice() -> str:
    uv = _find_uv()
    maker = f"{_quote(uv)} venv --python {_python()}" if uv else f"{_python()} -m venv"
    return (
        "Give the workspace an environment of its own with this cell:\n"
        f"!{maker} --system-site-packages {_quote(os.path.join(settings.workspace, '.venv'))}\n"
        "Then repeat the %pip line with reset: true. If the server was started with --python, point that at the .venv."
    )


def _python() -> str:
    return _quote(sys.executable)


def _quote(word: str) -> str:
    return subprocess.list2cmdline([word]) if sys.platform == "win32" else shlex.quote(word)


def _replaced_modules(since: float) -> list[str]:
    names = []
    for name, module in list(sys.modules.items()):
        file = vars(module).get("__file__") if "." not in name and type(module) is type(sys) else None
        if (
            isinstance(file, str)
            and "-packages" in file
            and (not os.path.exists(file) or os.stat(file).st_ctime > since)
        ):
            names.append(name)
    return sorted(names)
