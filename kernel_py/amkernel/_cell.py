"""Runs one cell and reports how it ended."""

from __future__ import annotations

import sys
from os import _exit

from . import _channel, _compile, _frames, _imports, _interrupts, _namespace, _notices, _streams, _values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

finishers: list[Callable[[], None]] = []  # called at the end of each cell, while it can still be interrupted


def run(text: str, execution: int) -> dict[str, Any]:
    """Send `started`, run the cell, and return the fields of `done` that say how it ended."""
    report: dict[str, Any] = {}
    _streams.flush()  # an unfinished line from between the cells is not this cell's
    _forget_warnings()
    try:
        try:
            _interrupts.begin(_announce)
            try:
                _evaluate(_compile.compile_cell(text, f"<cell {execution}>"), report)
            finally:
                for finish in finishers:
                    finish()
        finally:
            # A plain store: a call here would give a signal handler one more chance to raise.
            _interrupts.running = False
    except BaseException as error:
        _interrupts.running = False  # the interrupt may have landed just before the store above
        _end_if_forked(error)
        report = {"error": _values.describe_error(error)}
    if _interrupts.stack is not None:
        report["interrupted"] = _interrupts.stack
    _interrupts.reclaim()
    return report


def _forget_warnings() -> None:
    """Python shows a warning once for each line number, but the next cell has the same line numbers."""
    _namespace.variables.pop("__warningregistry__", None)
    reset_registries = getattr(sys.modules.get("warnings"), "_filters_mutated", None)
    if reset_registries:
        reset_registries()


def _announce() -> None:
    _channel.send(_frames.STARTED, {})


def _evaluate(cell: _compile.Cell, report: dict[str, Any]) -> None:
    if cell.awaits:
        _imports.load("asyncio")
        from ._loop import AwaitingCell

        value = AwaitingCell(_evaluate_awaiting(cell)).run()
    else:
        if cell.statements:
            exec(cell.statements, _namespace.variables)
        value = eval(cell.expression, _namespace.variables) if cell.expression else None
    _end_if_forked(None)
    if cell.expression:
        _namespace.set_last_value(value)
        if not _values.is_builtin(value):
            _show_if_rich(value)
        report["value"] = _values.describe(value)


def _show_if_rich(value: object) -> None:
    try:
        from ._rich import show

        show(value, asked=False)
    except Exception as error:
        _notices.add(f"The last value could not be displayed: {type(error).__name__}: {error}")


async def _evaluate_awaiting(cell: _compile.Cell) -> object:
    value = None
    for code in filter(None, (cell.statements, cell.expression)):
        value = eval(code, _namespace.variables)
        if _compile.is_coroutine(code):
            value = await value
    _end_if_forked(None)  # before the child can touch the loop that it shares with the kernel
    return value


def _end_if_forked(error: BaseException | None) -> None:
    """End a child of os.fork() that reaches the end of the cell, with the status that a script would have."""
    if _channel.connected():
        return
    status = 0 if error is None else 1
    try:
        if isinstance(error, SystemExit):
            if error.code is None or isinstance(error.code, int):
                status = (error.code or 0) & 0xFF
            else:
                print(error.code, file=sys.stderr)
        elif error is not None:
            print(*_values.describe_error(error)["traceback"], sep="\n", file=sys.stderr)
        _streams.flush()
    finally:
        _exit(status)
