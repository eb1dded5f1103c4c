"""The state of the user's own modules. A restore imports each again, and then gives it back its data."""

from __future__ import annotations

import _thread
import abc
import os
import sys
import types
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from amkernel._by_value.base import Call, is_importable
from amkernel._by_value.objects import STANDARD_LIBRARY
from amkernel._core import imports, settings
from amkernel._editing import modules as watched
from amkernel._state.reasons import Loss

_ABSENT = object()
_CONSTANTS = (type(None), bool, int, float, str, bytes)
_LOCKS = (_thread.LockType, _thread.RLock)
_DEFINITIONS = ("typing", "typing_extensions", "__future__", "_abc")


def is_library(name: str) -> bool:
    return name in sys.modules and name != "__main__" and _source_file(sys.modules[name]) is None


def _source_file(module: object) -> str | None:
    """The file of a module that is the user's own."""
    file = vars(module).get("__file__") if type(module) is types.ModuleType else None
    if not isinstance(file, str) or not file.endswith(".py") or "site-packages" in file or "dist-packages" in file:
        return None
    if file.startswith((STANDARD_LIBRARY + os.sep, imports.HOME_PREFIX)):
        return None
    if file.startswith(os.path.join(settings.workspace, "")):
        return file
    # Some systems install libraries by naming them in PYTHONPATH.
    inherited = filter(os.path.isabs, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return None if file.startswith(tuple(inherited)) else file


def own_modules() -> dict[types.ModuleType, bytes]:
    """With the source that each one runs, which its file may no longer hold."""
    found = {}
    for entry in watched.current():
        module = entry.module()
        if module is not None and sys.modules.get(entry.name) is module and _source_file(module):
            found[module] = entry.source
    return found


def folders(modules: Iterable[types.ModuleType]) -> dict[str, str]:
    """Where each top-level module was found. The working directory may have been another then."""
    found = {}
    for module in modules:
        folder = os.path.dirname(str(module.__file__))
        for _ in range(module.__name__.count(".") + ("__path__" in vars(module))):
            folder = os.path.dirname(folder)
        found[module.__name__.partition(".")[0]] = folder
    return found


class Finder:
    """Looks for modules where they were, once nothing else has found them."""

    def __init__(self, folders: dict[str, str]) -> None:
        self._folders = folders

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [self._folders[name]]) if name in self._folders else None


def contents(modules: dict[types.ModuleType, bytes]) -> Iterator[tuple[str, object]]:
    """Objects that put one piece of state back as they are unpickled, by its dotted name."""
    for module, source in modules.items():
        reimported = Call(Reimported, module, source)  # one for all, so that a broken module runs only once
        for path, value in _data_of(module):
            yield ".".join((module.__name__, *path)), Call(Reimported.put_back, reimported, path, value)


def _data_of(module: types.ModuleType) -> Iterator[tuple[tuple[str, ...], object]]:
    for name, value in vars(module).copy().items():
        if type(name) is not str or name.startswith("__") and name.endswith("__"):
            continue
        if not _is_definition(value, name):
            yield (name,), value
        elif type(value) is types.FunctionType and value.__globals__ is vars(module):
            yield from _defaults_of(value, name)
        elif type(value) in (type, abc.ABCMeta) and value.__module__ == module.__name__:
            yield from _attributes_of(value, name)


def _is_definition(value: Any, name: str) -> bool:
    """Whether importing the module again makes this as it is."""
    kind = type(value)
    if issubclass(kind, (types.ModuleType, *_LOCKS)) or kind.__module__ in _DEFINITIONS:
        return True
    if issubclass(kind, (type, types.FunctionType)):
        return is_importable(value) and value.__name__ == name
    try:
        return callable(value) and "__wrapped__" in object.__getattribute__(value, "__dict__")
    except AttributeError:
        return False


def _defaults_of(function: types.FunctionType, *path: str) -> Iterator[tuple[tuple[str, ...], object]]:
    """A default may be a cache, or one of the module's globals."""
    if not all(type(value) in _CONSTANTS for value in function.__defaults__ or ()):
        yield (*path, "__defaults__"), function.__defaults__
    if not all(type(value) in _CONSTANTS for value in (function.__kwdefaults__ or {}).values()):
        yield (*path, "__kwdefaults__"), function.__kwdefaults__


def _attributes_of(cls: type, path: str) -> Iterator[tuple[tuple[str, ...], object]]:
    for name, value in dict(vars(cls)).items():
        if type(value) is types.FunctionType and value.__module__ == "__main__":
            yield (path, name), value
        elif type(value) is types.FunctionType:
            if not hasattr(cls, "__dataclass_fields__"):  # whose __init__ knows its own markers
                yield from _defaults_of(value, path, name)
        elif not (name.startswith("__") or hasattr(type(value), "__get__") or _is_definition(value, name)):
            yield (path, name), value


class Reimported:
    def __init__(self, module: types.ModuleType, old_source: bytes) -> None:
        self._module, self._file = module, str(module.__file__)
        with open(self._file, "rb") as file:
            source = file.read()
        self._edited = set() if source == old_source else _edited_names(old_source, source)

    def put_back(self, path: tuple[str, ...], value: object) -> None:
        holder: Any = self._module
        for name in path[:-1]:
            holder = getattr(holder, name)
        if path[0] not in self._edited:
            setattr(holder, path[-1], value)
        elif type(value) not in _CONSTANTS or getattr(holder, path[-1], _ABSENT) != value:
            file = os.path.basename(self._file)
            raise Loss(f"its definition in {file} has changed, so it is what importing that file gives now")


def _edited_names(old_source: bytes, new_source: bytes) -> set[str]:
    """The globals whose defining statements are no longer what they were, and those that are computed from them."""
    old, new = _statements(old_source), _statements(new_source)
    both = {**old, **new}
    edited = {name for statement in old.keys() ^ new.keys() for name in both[statement][0]}
    for changes, reads in new.values():
        if edited & reads:
            edited |= changes
    return edited


def _statements(text: bytes) -> dict[str, tuple[set[str], set[str]]]:
    """For each top-level statement, the names that it may bind or change, and those that it reads."""
    import ast

    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return {}
    found = {}
    for statement in tree.body:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        reads = {node.id for node in names}
        if isinstance(statement, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            changes, reads = {statement.name}, set()
        elif isinstance(statement, (ast.Import, ast.ImportFrom)):
            changes = {alias.asname or alias.name for alias in statement.names}
        else:
            bound = {node.id for node in names if isinstance(node.ctx, ast.Store)}
            changes = bound or reads
        found[ast.dump(statement)] = changes, reads
    return found
