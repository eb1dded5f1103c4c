"""Runs a pip command for this interpreter: on its own environment if that may be changed, else on an overlay."""

from __future__ import annotations

import os
import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable

from amkernel._core import installs
from amkernel._errors import PipError
from amkernel._packages import stand_ins, tools
from amkernel._packages.overlay import Overlay

MAX_SECONDS = 600
_ELSEWHERE = ("--target", "-t", "--prefix", "--root", "--dry-run", "--help", "-h")  # the environment is not changed
_PAST_THE_OVERLAY = ("--user", "--system", "--break-system-packages")


def run(arguments: list[str], tell: Callable[[str], object]) -> int:
    """Return the installer's exit status. News for the user goes to `tell`."""
    deadline = time.monotonic() + MAX_SECONDS
    installs.enter_overlay()
    action = tools.action_of(arguments)
    changes = action in ("install", "uninstall") and not any(w.partition("=")[0] in _ELSEWHERE for w in arguments)
    overlaid = installs.in_overlay() or (changes and bool(why_unchangeable()))
    uv = tools.uv_to_use(action, in_overlay=overlaid)
    if overlaid or sys.prefix != sys.base_prefix:
        arguments = [word for word in arguments if word not in _PAST_THE_OVERLAY]
    if not overlaid or not action or not (changes or uv):
        return _call(tools.command(uv, arguments), deadline)
    if not installs.overlay_prefix():
        raise PipError(f"{sys.executable} {why_unchangeable()}, and the server has no data directory (--data-dir).")
    overlay = Overlay(installs.overlay_prefix())
    try:
        lock = _await_lock(overlay, deadline)
        try:
            overlay.undo()
            if not overlay.exists():
                overlay.create(installs.base_prefix)
                tell(f"This Python {why_unchangeable()}, so packages go into amkernel's own {overlay.prefix}.")
            installs.enter_overlay()
            return _change(overlay, uv, arguments, deadline)
        finally:
            os.close(lock)
    except OSError as error:
        raise PipError(f"cannot install into {overlay.prefix}: {error}") from None


def why_unchangeable() -> str:
    """Say what keeps packages out of the interpreter's own environment, or return "" if nothing does."""
    _housekeeping = True  # exempt from the operator's policy
    marker = os.path.join(sysconfig.get_path("stdlib"), "EXTERNALLY-MANAGED")
    if installs.base_prefix == sys.base_prefix and os.path.isfile(marker):
        return "is externally managed"
    folder = sysconfig.get_path("purelib")
    while not os.path.exists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    return "" if _is_writable(folder) and not installs.in_overlay() else "is read-only"


def _is_writable(folder: str) -> bool:
    if sys.platform == "win32":  # where os.access knows nothing of access lists
        try:
            os.close(os.open(os.path.join(folder, f"amkernel-{os.getpid()}.tmp"), os.O_CREAT | os.O_TEMPORARY))
        except OSError:
            return False
    return os.access(folder, os.W_OK)


def _await_lock(overlay: Overlay, deadline: float) -> int:
    if (lock := overlay.lock()) is None:
        print("Waiting for another kernel's install to end.", file=sys.stderr, flush=True)
    while lock is None:
        if time.monotonic() > deadline:
            raise PipError(f"another install into {overlay.prefix} has not ended in {MAX_SECONDS // 60} minutes")
        time.sleep(0.05)
        lock = overlay.lock()
    return lock


def _change(overlay: Overlay, uv: str | None, arguments: list[str], deadline: float) -> int:
    overlay.begin()
    try:
        if uv and tools.action_of(arguments) != "uninstall":
            stand_ins.add(overlay.site_packages)
        status = _call(tools.command(uv, arguments), deadline, PIP_USER="0", UV_SYSTEM_PYTHON="0")
        if status == 0:
            stand_ins.remove(overlay.site_packages)
            overlay.commit()
        return status
    finally:
        overlay.undo()


def _call(command: list[str], deadline: float, **variables: str) -> int:
    environment = {"PIP_PROGRESS_BAR": "off", **os.environ, **variables}
    with subprocess.Popen(command, env=environment) as process:
        try:
            return process.wait(deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            raise PipError(f"pip was stopped after {MAX_SECONDS // 60} minutes") from None
        finally:
            # Nothing may be writing when the change is undone.
            process.kill()
            process.wait()


def describe() -> dict[str, object]:
    """For `amkernel doctor`: where packages go, and by what."""
    why = why_unchangeable()
    uv, pip = tools.find_uv(), tools.find_pip()
    return {
        "why": why,
        "overlay": installs.overlay_prefix() if why else "",
        "exists": installs.in_overlay(),
        "installer": "uv" if uv and (why or not tools.has_pip()) else "pip" if pip else "",
        "fix": tools.installer_command(),
    }
