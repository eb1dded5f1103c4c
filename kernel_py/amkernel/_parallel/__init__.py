"""Lets multiprocessing run what cells define.

A worker cannot import a cell, so functions and classes travel by value, each with the globals
that it reads. What a forked worker has inherited is only named.
"""

from __future__ import annotations

import io
import os
import sys
import types
from typing import Any

from amkernel import _by_value
from amkernel._by_value import classes
from amkernel._by_value.base import Call, Reduction, main_namespace
from amkernel._by_value.functions import global_names
from amkernel._core import imports, sources
from amkernel._parallel import forks, worker

_MAX_SOURCE = 64 << 10  # a cell's text goes along with every task, for the worker's tracebacks


def install() -> None:
    """Called in the kernel, once multiprocessing.reduction is imported."""
    worker.kernel_pid = os.getpid()
    hook_pickler()


def hook_pickler() -> None:
    pickler = sys.modules["multiprocessing.reduction"].ForkingPickler
    if "reducer_override" not in vars(pickler):
        pickler.reducer_override = _reducer_override
        imports.when_imported("multiprocessing.popen_fork", forks.watch)


worker.on_join.append(hook_pickler)


def _reducer_override(pickler: Any, obj: Any) -> Reduction:
    if type(obj) in pickler.dispatch_table and not isinstance(obj, types.MethodType):
        return NotImplemented
    reducer = vars(pickler).get("amkernel_reducer")
    if reducer is None:
        reducer = pickler.amkernel_reducer = _MessageReducer()
    return reducer.reduce(obj)


class _Reducer(_by_value.Reducer):
    """Notes what a pickle's functions need, and sends no class that the workers have."""

    def __init__(self, receivers: forks.Receivers) -> None:
        super().__init__()
        self.receivers = receivers
        self.names: list[str] = []
        self.files: set[str] = set()

    def prerequisites(self, function: types.FunctionType) -> object:
        if function.__globals__ is main_namespace():
            self.names += global_names(function.__code__)
            self.files.add(function.__code__.co_filename)
        return None

    def reduce_class(self, cls: type) -> Reduction:
        if classes.needs_copy(cls) and self.receivers.have_class(token := classes.token_of(cls)):
            return worker.inherited_class, (token, cls.__qualname__)
        return super().reduce_class(cls)


class _MessageReducer(_Reducer):
    """Reduces one message, and adds the globals that it needs."""

    def __init__(self) -> None:
        super().__init__(forks.Receivers())
        self._sent: set[str] = set()

    def reduce_function(self, function: Any) -> Reduction:
        name = getattr(function, "__name__", "")
        if getattr(function, "__module__", None) != "__main__" or main_namespace().get(name) is not function:
            return super().reduce_function(function)
        # As a global it stays one object in the worker, and keeps its cache from task to task.
        self.names.append(name)
        return worker.named_function, (name, self._delivery())

    def reduce_class(self, cls: type) -> Reduction:
        reduction = super().reduce_class(cls)
        if reduction is not NotImplemented and reduction[0] is classes.create:
            return (worker.create_class, (main_namespace().get(cls.__name__) is cls, *reduction[1]), *reduction[2:])
        return reduction

    def prerequisites(self, function: types.FunctionType) -> object:
        super().prerequisites(function)
        return self._delivery()

    def _delivery(self) -> Call | None:
        if self.receivers.only_the_parent:
            return None
        names, self.names = self.names, []
        parcels = self._pack(names)
        texts = {file: text for file in self.files if 0 < len(text := sources.cells.get(file, "")) <= _MAX_SOURCE}
        self.files.clear()
        return Call(worker.receive, parcels, texts)

    def _pack(self, names: list[str]) -> list[worker.Parcel]:
        """Pickles each global by itself, after those that it needs. One that fails spoils no other."""
        parcels: list[worker.Parcel] = []
        namespace = main_namespace()
        for name in names:
            if name in self._sent or name not in namespace or name.startswith("__") and name.endswith("__"):
                continue
            self._sent.add(name)
            value = namespace[name]
            holders = self.receivers.holders(name, value)
            reducer = _Reducer(self.receivers)
            if self.receivers.are_all(holders):
                if type(value) is types.FunctionType:  # it may read globals that are newer than the fork
                    reducer.prerequisites(value)
                    parcels += self._pack(reducer.names)
                continue
            content = _dumps(value, reducer)
            self.files |= reducer.files
            parcels += self._pack(reducer.names)
            parcels.append((name, content, holders))
        return parcels


def _dumps(value: object, reducer: _Reducer) -> bytes | str:
    """The pickle, or why there is none."""
    buffer = io.BytesIO()
    pickler = sys.modules["multiprocessing.reduction"].ForkingPickler(buffer)
    pickler.amkernel_reducer = reducer
    try:
        pickler.dump(value)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return buffer.getvalue()
