"""The part of a kernel's state that lies outside its variables."""

from __future__ import annotations

import os
import sys
from typing import Any

from amkernel import _namespace
from amkernel._by_value.base import Reduction
from amkernel._core import compile, sources


def capture() -> dict[str, Any]:
    try:
        directory = os.getcwd()
    except OSError:
        directory = None
    initial = _namespace.initial_environment
    # Only changes: inherited secrets need not reach the disk.
    environment = {
        key: os.environ.get(key) for key in {*initial, *os.environ} if os.environ.get(key) != initial.get(key)
    }
    return {
        "directory": directory,
        "environment": environment,
        "path": [str(entry) for entry in sys.path],
        "futureFlags": compile.future_flags,
        "sources": dict(sources.cells),
    }


def apply(state: dict[str, Any]) -> dict[str, str]:
    """Returns what could not be applied, with the reasons."""
    for key, value in state["environment"].items():
        if value is None:
            os.environ.pop(key, None)
        else:
            os.environ[key] = value
    sys.path[:] = state["path"]
    compile.future_flags = state["futureFlags"]
    for filename, text in state["sources"].items():
        sources.remember(filename, text)
    try:
        if state["directory"] is not None:
            os.chdir(state["directory"])
    except OSError as error:
        return {"<working directory>": f"{error.strerror}: {state['directory']}"}
    return {}


def generators() -> dict[str, object]:
    """Objects that set the global random generators when unpickled. Their names are no identifiers."""
    return {
        f"<state of {module}>": _GeneratorState(sys.modules[module], get, put)
        for module, get, put in (("random", "getstate", "setstate"), ("numpy.random", "get_state", "set_state"))
        if hasattr(sys.modules.get(module), get)
    }


class _GeneratorState:
    def __init__(self, module: object, get: str, put: str) -> None:
        self._module, self._get, self._put = module, get, put

    def __reduce__(self) -> Reduction:
        return set_generator, (self._module, self._put, getattr(self._module, self._get)())


def set_generator(module: object, put: str, state: object) -> None:
    getattr(module, put)(state)
