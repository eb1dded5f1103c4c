"""The module search path, hooks on the user's imports, and late imports that the workspace cannot shadow."""

from __future__ import annotations

import os
import sys

import amkernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
    from types import CodeType, ModuleType
    from typing import Any
else:
    from _frozen_importlib_external import PathFinder, SourceFileLoader

HOME = os.path.dirname(amkernel.__path__[0])
HOME_PREFIX = os.path.join(HOME, "")

LIBRARY = os.path.dirname(os.__file__)
_standard_path: list[str] = []
_callbacks: dict[str, list[Callable[[], object]]] = {}


def install() -> None:
    """Put the current directory after the standard library and before installed packages, as notebooks do."""
    path = sys.path
    start = path.index(LIBRARY) if LIBRARY in path else 0
    end = next((i for i in range(start, len(path)) if path[i].endswith("-packages")), len(path))
    start = next((i for i in range(start) if path[i].endswith(f"{sys.version_info[1]}.zip")), start)
    _standard_path[:] = path[start:end]
    path.insert(end, "")
    path.append(HOME)  # spawned workers get this path, and import amkernel by it
    sys.meta_path.insert(0, _Watcher())


def load(name: str) -> Any:
    """Import a module of the standard library."""
    with StandardLibraryFirst():
        __import__(name)
        return sys.modules[name]


def when_imported(name: str, callback: Callable[[], object]) -> None:
    """Call back, with no arguments, once the module has been imported: now, if it already is."""
    if name in sys.modules:
        callback()
    else:
        _callbacks.setdefault(name, []).append(callback)


def adapt(name: str, adapter: Callable[[ModuleType], object]) -> None:
    """Hand the module to `adapter` once it has been imported."""
    when_imported(name, lambda: adapter(sys.modules[name]))


class StandardLibraryFirst:
    """A block in which imports find the standard library, even if the user has put a `random.py` ahead of it."""

    def __enter__(self) -> None:
        self._needed = sys.path[: len(_standard_path)] != _standard_path
        if self._needed:
            self._shadows = {name: sys.modules.pop(name) for name in list(sys.modules) if _is_shadow(name)}
            sys.path[:0] = _standard_path

    def __exit__(self, *_exception: object) -> None:
        if self._needed:
            for entry in _standard_path:
                sys.path.remove(entry)
            sys.modules.update(self._shadows)


def _is_shadow(name: str) -> bool:
    module = sys.modules.get(name)
    if "." in name or type(module) is not type(sys):
        return False
    file = vars(module).get("__file__")
    if not isinstance(file, str) or file.startswith(LIBRARY):
        return False
    standard = os.path.join(LIBRARY, name)
    return os.path.isfile(standard + ".py") or os.path.isdir(standard)


class _Watcher:
    """Finds our own modules, and those that have callbacks."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.startswith("amkernel."):
            spec = PathFinder.find_spec(name, path)
            if spec and spec.origin:
                spec.loader = _OwnLoader(name, spec.origin)
            return spec
        if name not in _callbacks:
            return None
        spec = ask(sys.meta_path[sys.meta_path.index(self) + 1 :], name, path, target)
        if spec and hasattr(spec.loader, "exec_module"):
            notifying: Any = _NotifyingLoader(spec)
            spec.loader = notifying
        return spec


def ask(finders: list[Any], *arguments: object) -> ModuleSpec | None:
    specs = (finder.find_spec(*arguments) for finder in finders if hasattr(finder, "find_spec"))
    return next(filter(None, specs), None)


class _OwnLoader(SourceFileLoader):
    """Caches bytecode whatever PYTHONDONTWRITEBYTECODE says, and guards the module's own imports."""

    def get_code(self, fullname: str) -> CodeType | None:
        users_choice, sys.dont_write_bytecode = sys.dont_write_bytecode, False
        try:
            return super().get_code(fullname)
        finally:
            sys.dont_write_bytecode = users_choice

    def exec_module(self, module: ModuleType) -> None:
        with StandardLibraryFirst():
            super().exec_module(module)


class _NotifyingLoader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        for callback in _callbacks.pop(self._spec.name, ()):
            try:
                callback()
            except Exception as error:  # an unforeseen version of a library must still import
                print(f"amkernel could not adapt {self._spec.name}: {error!r}", file=sys.stderr)
