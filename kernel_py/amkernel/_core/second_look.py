"""When a cell's own import finds nothing, looks again without the caches: the module may be a moment old."""

from __future__ import annotations

import sys

from amkernel._core import imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

_IMPORT_SYSTEM = ("importlib", "_frozen_importlib")


class Finder:
    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        frame = sys._getframe(1)
        while frame.f_back and str(frame.f_globals.get("__name__")).startswith(_IMPORT_SYSTEM):
            frame = frame.f_back
        if frame.f_globals.get("__name__") != "__main__":  # libraries try dozens of optional imports
            return None
        try:
            from amkernel._core import installs

            installs.refresh()
        except OSError:
            return None
        return imports.ask([finder for finder in sys.meta_path if finder is not self], name, path, target)
