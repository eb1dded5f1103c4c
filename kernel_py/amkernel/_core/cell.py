"""Runs one cell and reports how it ended."""

from __future__ import annotations

import sys
from os import _exit

from amkernel import _namespace
from amkernel._core import channel, compile, frames, hooks, imports, interrupts, notices, streams, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def run(text: str, execution: int) -> dict[str, Any]:
    """Send `started`, run the cell, and return the fields of `done` that say how it ended."""
    report: dict[str, Any] = {}
    streams.flush()  # an unfinished line from between the cells is not this cell's
    _forget_warnings()
    try:
        try:
            interrupts.begin(_announce)
            try:
                for prepare in hooks.before_cell:
                    prepare(text, execution)
                _evaluate(compile.compile_cell(text, f"<cell {execution}>"), report)
            finally:
                for finish in hooks.cell_ending:
                    finish()
        finally:
            # A plain store: a call here would give a signal handler one more chance to raise.
            interrupts.running = False
    except BaseException as error:
        interrupts.running = False  # the interrupt may have landed just before the store above
        _end_if_forked(error)
        report = {"error": values.describe_error(error)}
    if interrupts.stack is not None:
        report["interrupted"] = interrupts.stack
    interrupts.reclaim()
    for observe in hooks.after_cell:
        try:
            observe(report)
        except Exception as fault:  # the cell may have broken what an observer needs, and still deserves its result
            notices.add(f"amkernel failed after the cell: {fault!r}.")
    return report


def _forget_warnings() -> None:
    """Python shows a warning once for each line number, but the next cell has the same line numbers."""
    _namespace.variables.pop("__warningregistry__", None)
    reset_registries = getattr(sys.modules.get("warnings"), "_filters_mutated", None)
    if reset_registries:
        reset_registries()


def _announce() -> None:
    channel.send(frames.STARTED, {})


def _evaluate(cell: compile.Cell, report: dict[str, Any]) -> None:
    if cell.awaits:
        imports.load("asyncio")
        from amkernel._core.loop import AwaitingCell

        value = AwaitingCell(_evaluate_awaiting(cell)).run()
    else:
        if cell.statements:
            exec(cell.statements, _namespace.variables)
        value = eval(cell.expression, _namespace.variables) if cell.expression else None
    _end_if_forked(None)
    if cell.expression:
        _namespace.set_last_value(value)
        if not values.is_builtin(value):
            _show_if_rich(value)
        report["value"] = values.describe(value)


def _show_if_rich(value: object) -> None:
    try:
        from amkernel._show.rich import show

        show(value, asked=False)
    except Exception as error:
        notices.add(f"The last value could not be displayed: {type(error).__name__}: {error}")


async def _evaluate_awaiting(cell: compile.Cell) -> object:
    value = None
    for code in filter(None, (cell.statements, cell.expression)):
        value = eval(code, _namespace.variables)
        if compile.is_coroutine(code):
            value = await value
    _end_if_forked(None)  # before the child can touch the loop that it shares with the kernel
    return value


def _end_if_forked(error: BaseException | None) -> None:
    """End a child of os.fork() that reaches the end of the cell, with the status that a script would have."""
    if channel.connected():
        return
    status = 0 if error is None else 1
    try:
        if isinstance(error, SystemExit):
            if error.code is None or isinstance(error.code, int):
                status = (error.code or 0) & 0xFF
            else:
                print(error.code, file=sys.stderr)
        elif error is not None:
            print(*values.describe_error(error)["traceback"], sep="\n", file=sys.stderr)
        streams.flush()
    finally:
        _exit(status)
