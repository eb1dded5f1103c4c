"""Runs compiled cells."""

from __future__ import annotations

import sys
from os import _exit

from amkernel._core import channel, compile, imports, streams, values

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def run(cell: compile.Cell, variables: dict[str, Any]) -> object:
    """Return the value of the cell's last expression."""
    if cell.awaits:
        imports.load("asyncio")
        from amkernel._core.loop import AwaitingCell

        return AwaitingCell(_run_awaiting(cell, variables)).run()
    if cell.statements:
        exec(cell.statements, variables)
    return eval(cell.expression, variables) if cell.expression else None


async def _run_awaiting(cell: compile.Cell, variables: dict[str, Any]) -> object:
    value = None
    for code in filter(None, (cell.statements, cell.expression)):
        value = eval(code, variables)
        if compile.is_coroutine(code):
            value = await value
    end_if_forked(None)  # before the child can touch the loop that it shares with the kernel
    return value


def end_if_forked(error: BaseException | None) -> None:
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
