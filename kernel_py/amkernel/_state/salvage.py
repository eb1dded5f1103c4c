"""An unpickler that carries on past a failure, and works out what it has spoilt.

A record cannot just be skipped, since later ones may refer to anything in it.
Instead a step that fails leaves a placeholder, and whatever comes to hold one is flawed.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable
from typing import IO, Any

from amkernel import _compat
from amkernel._state.guard import Guard
from amkernel._state.reasons import reason_for
from amkernel._state.snapshot_file import FileFault

_TO_MARK = 0

# How many items an opcode takes from the stack: to build an object, or to add to the one below them.
_TUPLES = {pickle.TUPLE1: 1, pickle.TUPLE2: 2, pickle.TUPLE3: 3, pickle.TUPLE: _TO_MARK}
_BUILDERS = {
    pickle.REDUCE: 2,
    pickle.NEWOBJ: 2,
    pickle.NEWOBJ_EX: 3,
    pickle.STACK_GLOBAL: 2,
    pickle.FROZENSET: _TO_MARK,
}
_FILLERS = {
    pickle.BUILD: 1,
    pickle.APPEND: 1,
    pickle.SETITEM: 2,
    pickle.APPENDS: _TO_MARK,
    pickle.SETITEMS: _TO_MARK,
    pickle.ADDITEMS: _TO_MARK,
}
_ATOMS = frozenset((type(None), bool, int, float, str, bytes))

_Base: Any = pickle._Unpickler


class Salvager(_Base):  # type: ignore[misc]
    stack: list[Any]

    def __init__(self, file: IO[bytes], guard: Guard, first_step: int) -> None:
        super().__init__(file)
        self._guard = guard
        self._step = first_step
        self._flaws: dict[int, str] = {}
        self._holders: dict[int, tuple[object, list[object]]] = {}  # keeps all alive, so that ids stay unique
        self._culprits: set[tuple[bytes, int]] = set()
        self._last_call: list[Any] = []
        self.dispatch = dict(_Base.dispatch)
        self.dispatch[pickle.POP[0]] = Salvager._pop
        for opcode, count in {**_TUPLES, **_BUILDERS, **_FILLERS}.items():
            self.dispatch[opcode[0]] = _step_for(opcode, count)

    def load(self) -> Any:
        self._culprits.clear()
        return super().load()

    def find_class(self, module: str, name: str) -> Any:
        return super().find_class(*_compat.locate(module, name))

    def flaw(self, obj: object) -> str | None:
        return self._flaws.get(id(obj))

    def placeholder(self, flaw: str) -> object:
        obj = _Placeholder()
        self._spoil(obj, flaw)
        return obj

    def run(self, opcode: bytes, count: int) -> None:
        inputs = self.stack[-count:]
        outer, depth = (self.stack, len(self.stack) - count) if count else (self.metastack[-1], len(self.metastack[-1]))
        marks = len(self.metastack) - (not count)
        target = outer[depth - 1 : depth] if opcode in _FILLERS else []
        flaw = None
        if opcode in _TUPLES:
            _Base.dispatch[opcode[0]](self)
        else:
            self._step += 1
            flaw = next((self._flaws[id(item)] for item in target + inputs if id(item) in self._flaws), None)
            flaw = flaw or self._attempt(opcode, id(type(target[0]) if target else inputs[0] if inputs else None))
        if flaw:
            del self.metastack[marks:], outer[depth:]
            self.stack, self.append = outer, outer.append
            if not target:
                outer.append(_Placeholder())
            self._spoil(outer[-1], flaw)
        self._link(self.stack[-1], inputs)
        self._last_call = [inputs[1], self.stack[-1]] if opcode == pickle.REDUCE else []

    def _attempt(self, opcode: bytes, actor: int) -> str | None:
        # A list of a thousand such objects must not take a thousand processes.
        if self._step in self._guard.fatal_steps or (opcode, actor) in self._culprits:
            self._culprits.add((opcode, actor))
            return f"loading it crashed Python or did not finish within {self._guard.patience:.0f} s"
        self._guard.begin_step(self._step)
        try:
            _Base.dispatch[opcode[0]](self)
        except (FileFault, KeyboardInterrupt):
            raise
        except BaseException as error:
            return reason_for(error)
        return None

    def _pop(self) -> None:
        """A state setter is a call of (object, state) whose result is dropped: what counts is the object."""
        if self._last_call and self.stack and self.stack[-1] is self._last_call[1]:
            arguments, outcome = self._last_call
            if len(arguments) == 2 and (outcome is None or type(outcome) is _Placeholder):
                self._link(arguments[0], [arguments[1], outcome])
        _Base.dispatch[pickle.POP[0]](self)

    def _link(self, holder: object, items: list[object]) -> None:
        if type(holder) in _ATOMS:
            return
        for item in items:
            if id(item) in self._flaws:
                self._spoil(holder, self._flaws[id(item)])
            elif type(item) not in _ATOMS:
                self._holders.setdefault(id(item), (item, []))[1].append(holder)

    def _spoil(self, obj: object, flaw: str) -> None:
        waiting = [obj]
        while waiting:
            each = waiting.pop()
            if id(each) not in self._flaws:
                self._flaws[id(each)] = flaw
                waiting += self._holders.setdefault(id(each), (each, []))[1]


def _step_for(opcode: bytes, count: int) -> Callable[[Salvager], None]:
    return lambda salvager: salvager.run(opcode, count)


class _Placeholder:
    pass
