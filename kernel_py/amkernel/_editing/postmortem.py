"""Keeps the latest failure for `sys.last_value`, `pdb.pm()` and %debug, but not the large values in its frames."""

from __future__ import annotations

import gc
import sys
from types import CodeType, FrameType, FunctionType, ModuleType, TracebackType

from amkernel import _namespace
from amkernel._core import hooks, stacks, text

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    _Place = tuple[CodeType, int, dict[str, Any], dict[str, Any]]  # with its line, globals and locals

_LARGE = 1 << 20
_MAX_OBJECTS = 20_000  # a value made of more is large
_MAX_FRAMES = 200  # of each traceback, the innermost
_DEBUGGING = ("debug", "pdb", "pm(", "post_mortem", "last_value", "last_exc", "last_traceback")
_SHARED = (type, ModuleType, FunctionType, CodeType, FrameType, TracebackType)
_NAMES = ("last_type", "last_value", "last_traceback", "last_exc")

_error: BaseException | None = None
_borrowed: set[int] | None = None  # the variables whose values its frames hold, once its own large ones are gone


class Released:
    """Stands where a large value was."""

    def __init__(self, value: object) -> None:
        self._kind = text.type_name(value)

    def __repr__(self) -> str:
        return f"<a large {self._kind}, released; to see it, debug right after the failure>"


def keep(error: BaseException) -> None:
    global _error, _borrowed
    _error, _borrowed = error, None
    error.__traceback__ = _link(_users_places(error))
    _publish(error)


def forget() -> None:
    global _error
    _error = None
    for name in _NAMES:
        vars(sys).pop(name, None)


def _publish(error: BaseException) -> None:
    vars(sys).update(zip(_NAMES, (type(error), error, error.__traceback__, error)))


def _users_places(error: BaseException) -> list[tuple[FrameType, int, int]]:
    places = [(each.tb_frame, each.tb_lasti, each.tb_lineno or 0) for each in stacks.entries(error)]
    first = next((i for i, place in enumerate(places) if stacks.in_cell(place[0])), 0)
    return [place for place in places[first:] if not stacks.is_hidden(place[0].f_code.co_filename)]


def _link(places: list[tuple[FrameType, int, int]]) -> TracebackType | None:
    traceback = None
    for place in reversed(places):
        traceback = TracebackType(traceback, *place)
    return traceback


def _before_cell(cell: str, _execution: int) -> None:
    """A cell that is not about the failure may need the memory: it is often the same cell again."""
    if _error is not None and cell.strip() and not any(word in cell for word in _DEBUGGING):
        _release()


def _after_cell(report: dict[str, Any]) -> None:
    """A variable that the cell has deleted must not live on in the frames."""
    if _borrowed:
        _release()


def _release() -> None:
    global _borrowed
    if _error is None:
        return
    variables = {id(value) for value in list(_namespace.variables.values())}
    if _borrowed is not None and _borrowed <= variables:
        return
    sizes = _Sizes(variables)
    # Copies replace the frames, since changing one could harm a generator or a thread. A copy leads back to this
    # call, which therefore must not hold an original.
    reduced = _reduce(stacks.chain(_error), sizes)
    for error, places in reduced:
        error.__traceback__ = _link([(_make_frame(*place), -1, place[1]) for place in places])
    if reduced:
        if getattr(sys, "last_value", None) is _error:
            _publish(_error)
        gc.collect()  # a frame that has caught an error is in a cycle with it
    _borrowed = sizes.borrowed


def _reduce(errors: list[BaseException], sizes: _Sizes) -> list[tuple[BaseException, list[_Place]]]:
    """Describe each error's frames without their large values, or return nothing if there are none."""
    for error in errors:
        if isinstance(error, AttributeError) and sizes.is_large(getattr(error, "obj", None)):
            setattr(error, "obj", None)  # noqa: B010
    places = [_users_places(error) for error in errors]
    # A frame leads to its callers, so one that is left would keep all of those.
    frames = {frame for each in places for frame, _, _ in each}
    frames.update(caller for each in places if each for caller in stacks.callers(each[0][0]))
    scopes, has_large = {}, False
    for frame in (frame for frame in frames if not stacks.is_hidden(frame.f_code.co_filename)):
        scopes[frame] = frame.f_globals
        if frame.f_locals is not frame.f_globals:
            large = {name: Released(value) for name, value in dict(frame.f_locals).items() if sizes.is_large(value)}
            scopes[frame], has_large = {**frame.f_locals, **large}, has_large or bool(large)
    return [
        (error, [(frame.f_code, line, frame.f_globals, scopes[frame]) for frame, _, line in each[-_MAX_FRAMES:]])
        for error, each in zip(errors, places)
        if has_large
    ]


def _make_frame(code: CodeType, line: int, scope: dict[str, Any], local: dict[str, Any]) -> FrameType:
    """Return a frame that looks the same to a debugger."""
    probe = compile("\n" * max(line - code.co_firstlineno, 0) + "__import__('sys')._getframe()", "", "eval")
    first = code.co_firstlineno + probe.co_firstlineno - 1  # Python 3.9 counts from the first line that has code
    probe = probe.replace(co_firstlineno=first, co_name=code.co_name, co_filename=code.co_filename)
    frame: FrameType = eval(probe, scope, local)
    return frame


class _Sizes:
    """Tells large values from small ones without running their code. What a variable holds anyway is free."""

    def __init__(self, variables: set[int]) -> None:
        self._variables = variables
        self._known: dict[int, bool] = {}
        self.borrowed: set[int] = set()

    def is_large(self, value: object) -> bool:
        if id(value) not in self._known:
            self._known[id(value)] = self._measure(value)
        return self._known[id(value)]

    def _measure(self, value: object) -> bool:
        total, seen, waiting = 0, {id(_namespace.variables)}, [value]
        while waiting:
            each = waiting.pop()
            if id(each) in seen or issubclass(type(each), _SHARED):
                continue
            seen.add(id(each))
            if id(each) in self._variables:
                self.borrowed.add(id(each))
                continue
            total += _own_size(each)
            if total > _LARGE or len(seen) > _MAX_OBJECTS:
                return True
            waiting += gc.get_referents(each)
        return False


def _own_size(value: Any) -> int:
    kinds: Any = type(value).__mro__
    try:
        for kind in kinds:
            package = str(kind.__module__).partition(".")[0]
            if package == "builtins":
                return int(kind.__sizeof__(value))
            if package == "numpy" and kind.__name__ == "ndarray":
                return max(int(value.nbytes), _own_size(value.base))  # a view keeps the whole
            if package in ("torch", "pyarrow", "jax", "jaxlib", "cupy") and hasattr(kind, "nbytes"):
                return int(value.nbytes)
            if package == "polars" and hasattr(kind, "estimated_size"):
                return int(value.estimated_size())
            if package in ("array", "collections", "_io", "mmap") and "__sizeof__" in vars(kind):
                return int(kind.__sizeof__(value))
    except Exception:  # such as a sparse tensor
        return _LARGE + 1
    return 0


hooks.before_cell.append(_before_cell)
hooks.after_cell.append(_after_cell)
