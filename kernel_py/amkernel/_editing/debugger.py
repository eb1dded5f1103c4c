"""pdb inside a cell: it stays out of our frames, yields to a timeout, and ends with the cell."""

from __future__ import annotations

import functools
import sys
from types import FrameType
from typing import Any

from amkernel._core import hooks, interrupts, stacks

_tracing: list[Any] = []


def adapt_pdb(pdb: Any) -> None:
    debugger = pdb.Pdb
    stop_here, user_call, get_stack = debugger.stop_here, debugger.user_call, debugger.get_stack
    reset, interaction = debugger.reset, debugger.interaction

    def stop_in_users_code(self: Any, frame: FrameType) -> bool:
        return bool(stop_here(self, frame)) and _is_users(frame)

    def announce_call(self: Any, frame: FrameType, arguments: object) -> None:
        if frame.f_code.co_name != "<module>" or not stacks.in_cell(frame):  # a cell runs in parts
            user_call(self, frame, arguments)

    def get_users_stack(self: Any, frame: FrameType | None, traceback: object) -> tuple[list[Any], int]:
        stack, current = get_stack(self, frame, traceback)
        first = next((i for i, (each, _) in enumerate(stack) if stacks.in_cell(each)), 0)
        kept = [i for i in range(first, len(stack)) if not stacks.is_hidden(stack[i][0].f_code.co_filename)]
        return ([stack[i] for i in kept], max(sum(i <= current for i in kept) - 1, 0)) if kept else (stack, current)

    @functools.wraps(reset)
    def reset_and_note(self: Any) -> None:
        self.nosigint = True  # its handler would turn a timeout into a prompt
        _tracing.append(self)
        reset(self)

    @functools.wraps(interaction)
    def interact_until_interrupted(self: Any, *arguments: object) -> None:
        interaction(self, *arguments)
        if interrupts.stack is not None and self.quitting:
            raise KeyboardInterrupt

    debugger.stop_here, debugger.user_call, debugger.get_stack = stop_in_users_code, announce_call, get_users_stack
    debugger.reset, debugger.interaction = reset_and_note, interact_until_interrupted
    hooks.cell_ending.insert(0, _stop_tracing)


def _is_users(frame: FrameType) -> bool:
    """Report whether this is the user's code, or a library's that it has called and we have not."""
    for each in reversed(stacks.callers(frame)):
        if stacks.is_hidden(each.f_code.co_filename):
            return False
        if stacks.is_users(each.f_code.co_filename):
            break
    return True


def _stop_tracing() -> None:
    while _tracing:
        debugger = _tracing.pop()
        if getattr(sys.gettrace(), "__self__", None) is debugger or getattr(debugger, "monitoring_tracer", None):
            debugger.set_quit()
