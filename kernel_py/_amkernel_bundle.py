"""Keeps the bytecode of the modules that every start loads in one file, as finding and opening each takes longer than
running it. The file is only a cache: if it is missing, damaged or stale, they are imported in the usual way.
"""

from __future__ import annotations

import marshal
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
    from importlib.util import MAGIC_NUMBER, cache_from_source, module_from_spec
    from types import CodeType, ModuleType
    from typing import Any

    Entry = tuple[str, str, bool, tuple[int, int], CodeType]  # name, path, whether it is a package, stamp, code
else:
    from _frozen_importlib import ModuleSpec, module_from_spec
    from _frozen_importlib_external import MAGIC_NUMBER, PathFinder, SourceFileLoader, cache_from_source

_PATH = cache_from_source(__file__) + ".bundle"
_HEADING = MAGIC_NUMBER + os.fsencode(__file__) + b"\0"  # or a copy of the folder would run the original's code

_imported: list[Entry] = []  # each after those that it imports


class Bundle:
    """A block that finds our modules loaded from the file, or else whose imports of them are written to it."""

    def __enter__(self) -> None:
        _run(_read())
        sys.meta_path.insert(0, self)

    def __exit__(self, failure: object, *_details: object) -> None:
        sys.meta_path.remove(self)
        if _imported and not failure:
            # This writes atomically, and gives up quietly where it may not.
            SourceFileLoader(__name__, __file__).set_data(_PATH, _HEADING + marshal.dumps(_imported))
        _imported.clear()

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.partition(".")[0] == "amkernel" else None
        if spec and spec.origin:
            spec.loader = _NotingLoader(name, spec.origin)
        return spec


class _NotingLoader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        stamp = _stamp(self.path)
        code: Any = self.get_code(self.name)
        exec(code, vars(module))
        _imported.append((self.name, self.path, self.is_package(self.name), stamp, code))


def _stamp(path: str) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_mtime_ns, status.st_size


def _read() -> list[Entry]:
    try:
        with open(_PATH, "rb", 0) as file:
            entries: list[Entry] = marshal.loads(file.read()) if file.read(len(_HEADING)) == _HEADING else []
        return entries if all(_stamp(path) == stamp for _, path, _, stamp, _ in entries) else []
    except (OSError, EOFError, ValueError, TypeError):
        return []


def _run(entries: list[Entry]) -> None:
    for name, path, is_package, _, _ in entries:
        spec = ModuleSpec(name, SourceFileLoader(name, path), origin=path)
        spec.has_location = True
        spec.submodule_search_locations = [os.path.dirname(path)] if is_package else None
        sys.modules[name] = module_from_spec(spec)
    for name, _, _, _, code in entries:
        exec(code, vars(sys.modules[name]))
        package, _, child = name.rpartition(".")
        if package:
            setattr(sys.modules[package], child, sys.modules[name])
