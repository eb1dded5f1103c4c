"""Makes what was installed or written since the kernel started importable."""

from __future__ import annotations

import importlib
import os
import site
import sys

from amkernel._core import imports

_changed_before = imports.STARTED_AT  # path files older than this have been read


def refresh() -> None:
    """Do again what `site` did at start, where there is something new: a user's site folder, or a .pth file."""
    global _changed_before
    newest = _changed_before
    folders = site.getsitepackages() + ([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])
    for folder in filter(os.path.isdir, folders):
        with os.scandir(folder) as entries:
            changed = max((e.stat().st_ctime for e in entries if e.name.endswith(".pth") and e.is_file()), default=0.0)
        if changed > _changed_before or folder not in sys.path:
            site.addsitedir(folder)
        newest = max(newest, changed)
    _changed_before = newest
    importlib.invalidate_caches()
