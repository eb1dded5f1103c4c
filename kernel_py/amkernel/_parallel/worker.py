"""The receiving end of _parallel: keeps a worker's globals in step with the kernel's."""

from __future__ import annotations

import linecache
import os
import pickle
import sys
from collections.abc import Callable
from typing import Any, Union

from amkernel._by_value import classes
from amkernel._by_value.base import main_namespace
from amkernel._core import sources

# A global's name, its pickle or why it has none, and the processes that inherited it.
Parcel = tuple[str, Union[bytes, str], list[int]]

_ABSENT = object()

kernel_pid = 0
on_join: list[Callable[[], None]] = []
_given: dict[str, object] = {}  # the bindings that this worker did not make itself
_fingerprints: dict[str, int] = {}


def begin() -> None:
    """Takes note of the globals as they are before any of the user's code runs in this worker."""
    _given.clear()
    _given.update(main_namespace())
    _fingerprints.clear()


def _join() -> None:
    """Prepares a spawned worker, which has to send cell-defined things back."""
    if not _given and os.getpid() != kernel_pid and "multiprocessing.reduction" in sys.modules:
        begin()
        for prepare in on_join:
            prepare()
        sources.share_with(linecache)


def receive(parcels: list[Parcel], texts: dict[str, str]) -> None:
    if os.getpid() == kernel_pid:
        return
    _join()
    for file, text in texts.items():
        if file not in sources.cells:
            sources.remember(file, text)
    namespace = main_namespace()
    for name, content, holders in parcels:
        # What the worker bound itself, as a pool's initializer does, stays.
        rebound = name in namespace and namespace[name] is not _given.get(name, _ABSENT)
        if rebound or os.getpid() in holders or _fingerprints.get(name) == hash(content):
            continue
        _fingerprints[name] = hash(content)
        try:
            if isinstance(content, str):
                raise pickle.PicklingError(content)
            namespace[name] = _given[name] = pickle.loads(content)
        except Exception as error:
            # Raised here, it would end the worker and leave its pool waiting for ever.
            namespace.pop(name, None)
            print(f"The global {name} cannot be sent to worker processes: {error}", file=sys.stderr)


def named_function(name: str, _: object) -> Any:
    try:
        return main_namespace()[name]
    except KeyError:

        def missing(*_: object, **__: object) -> None:
            raise NameError(f"the function {name} could not be sent to this process")

        return missing


def create_class(is_global: bool, token: bytes, meta: Any, name: str, bases: Any, seed: dict[str, Any]) -> type:
    _join()
    cls = classes.create(token, meta, name, bases, seed)
    # Under its name, plain pickle and typing.get_type_hints find it.
    if is_global and os.getpid() != kernel_pid and name not in main_namespace():
        main_namespace()[name] = _given[name] = cls
    return cls


def inherited_class(token: bytes, name: str) -> type:
    cls = classes.by_token.get(token) or main_namespace().get(name)
    if not isinstance(cls, type):
        raise pickle.UnpicklingError(f"the class {name} was defined after this process started")
    return cls
