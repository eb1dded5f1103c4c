"""Makes what was installed or written since the kernel started importable."""

from __future__ import annotations

import os
import site
import sys
from time import time

from amkernel import _namespace

_housekeeping = True  # exempt from the operator's policy

# The folder of this workspace's overlays: environments of ours, each on top of a Python that must not be changed.
_OVERLAYS = os.path.expanduser(os.environ.get("_AMKERNEL_OVERLAYS", ""))

# As Python started. Entering an overlay changes them in `sys`.
base_executable, base_prefix = sys.executable, sys.prefix

_changed_before = time()  # path files older than this have been read


def overlay_prefix() -> str:
    """Return this interpreter's overlay, which may not exist yet, or "" if the server has no place for one."""
    from binascii import crc32

    build = f"{sys.implementation.cache_tag}{getattr(sys, 'abiflags', '')}"
    machine = "" if sys.platform == "win32" else os.uname().machine
    return _OVERLAYS and os.path.join(_OVERLAYS, f"{build}-{crc32(os.fsencode(base_prefix + machine)):08x}")


def in_overlay() -> bool:
    return sys.prefix != base_prefix and sys.prefix == overlay_prefix()


def enter_overlay() -> None:
    """Make this process and its children behave as if the overlay's Python ran them, if there is an overlay."""
    if not _OVERLAYS or not os.path.isdir(_OVERLAYS):
        return
    from amkernel._packages.overlay import Overlay

    overlay = Overlay(overlay_prefix())
    if not overlay.exists():
        return
    overlay.recover()
    if overlay.site_packages not in sys.path:
        _add_before_other_packages(overlay.site_packages)
    if os.path.dirname(overlay.python) not in os.environ.get("PATH", "").split(os.pathsep):
        lead_path(os.path.dirname(overlay.python))
    if sys.prefix == overlay.prefix:
        return
    sys.prefix = sys.exec_prefix = overlay.prefix
    sys.executable = overlay.python
    site.PREFIXES.insert(0, overlay.prefix)
    set_variable("VIRTUAL_ENV", overlay.prefix)
    # On Windows the overlay's program is a launcher, which workers cannot go through. They get our sys.path anyway.
    if sys.platform != "win32" and (spawn := sys.modules.get("multiprocessing.spawn")):
        spawn.set_executable(overlay.python)


def lead_path(folder: str) -> None:
    others = [entry for entry in os.environ.get("PATH", os.defpath).split(os.pathsep) if entry != folder]
    set_variable("PATH", os.pathsep.join([folder, *others]))


def set_variable(name: str, value: str) -> None:
    """Change a variable without making it the user's change, which a snapshot would keep."""
    if _namespace.initial_environment.get(name) == os.environ.get(name):
        _namespace.initial_environment[name] = value
    os.environ[name] = value


def _add_before_other_packages(folder: str) -> None:
    before = list(sys.path)
    site.addsitedir(folder)
    place = next((i for i, entry in enumerate(before) if str(entry).endswith("-packages")), len(before))
    sys.path[:] = [*before[:place], *(entry for entry in sys.path if entry not in before), *before[place:]]


def refresh() -> None:
    """Do again what was done at start, where there is something new: an overlay, a user's folder, or a .pth file."""
    global _changed_before
    from importlib import invalidate_caches

    enter_overlay()
    newest = _changed_before
    folders = site.getsitepackages() + ([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])
    for folder in filter(os.path.isdir, folders):
        with os.scandir(folder) as entries:
            changed = max((e.stat().st_ctime for e in entries if e.name.endswith(".pth") and e.is_file()), default=0.0)
        if changed > _changed_before or folder not in sys.path:
            site.addsitedir(folder)
        newest = max(newest, changed)
    _changed_before = newest
    invalidate_caches()
