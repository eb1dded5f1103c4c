"""Keeps track of what forked workers have inherited, so that it need not be pickled."""

from __future__ import annotations

import os
import sys
from typing import Any

from amkernel._by_value import classes
from amkernel._by_value.base import main_namespace
from amkernel._parallel import worker

_ABSENT = object()

# The tokens of the classes that this process inherited, if it is a fork.
_inherited_classes: frozenset[bytes] = frozenset()


def watch(*_: object) -> None:
    popen = sys.modules["multiprocessing.popen_fork"].Popen
    launch, poll = popen._launch, popen.poll

    def launch_and_record(self: Any, process: Any) -> None:
        self.amkernel_classes = frozenset(classes.token_of(cls) for cls in _cell_classes())
        self.amkernel_globals = dict(main_namespace())
        launch(self, process)

    def poll_and_release(self: Any, *arguments: Any, **options: Any) -> Any:
        status = poll(self, *arguments, **options)
        if status is not None:
            self.amkernel_globals = {}
        return status

    popen._launch, popen.poll = launch_and_record, poll_and_release
    os.register_at_fork(after_in_child=_begin_child)


def _begin_child() -> None:
    global _inherited_classes
    _inherited_classes = frozenset(classes.by_token)
    worker.begin()


def _cell_classes() -> list[type]:
    found: dict[int, type] = {}
    waiting: list[type] = [object]
    while waiting:
        for cls in type.__subclasses__(waiting.pop()):
            if id(cls) not in found:
                found[id(cls)] = cls
                waiting.append(cls)
    return [cls for cls in found.values() if vars(cls).get("__module__") == "__main__"]


class Receivers:
    """The processes that might unpickle a message. The pickler is not told which one will."""

    def __init__(self) -> None:
        spawning = sys.modules["multiprocessing.context"].get_spawning_popen()
        children = list(sys.modules["multiprocessing.process"]._children)
        self._popens = [spawning] if spawning else [child._popen for child in children]
        self.only_the_parent = not self._popens and os.getpid() != worker.kernel_pid

    def have_class(self, token: bytes) -> bool:
        if self.only_the_parent:
            return token in _inherited_classes
        return bool(self._popens) and all(token in getattr(popen, "amkernel_classes", ()) for popen in self._popens)

    def holders(self, name: str, value: object) -> list[int]:
        """The ids of the processes that inherited this very binding."""
        return [p.pid for p in self._popens if getattr(p, "amkernel_globals", {}).get(name, _ABSENT) is value]

    def are_all(self, holders: list[int]) -> bool:
        return 0 < len(holders) == len(self._popens)
