"""Requests to the Go side that a task can await. It is apart from `mcp` since asyncio is slow to import."""

from __future__ import annotations

import asyncio
import threading
from typing import Any

from amkernel._core import channel, interrupts

_AT_ONCE = 200  # each takes a thread; further tasks wait their turn

_turns: dict[asyncio.AbstractEventLoop, asyncio.Semaphore] = {}


async def request(op: str, body: bytes, **arguments: object) -> tuple[Any, bytes]:
    loop = asyncio.get_running_loop()
    if loop not in _turns:
        for closed in [each for each in list(_turns) if each.is_closed()]:
            _turns.pop(closed, None)
        _turns[loop] = asyncio.Semaphore(_AT_ONCE)
    async with _turns[loop]:
        reply: asyncio.Future[tuple[Any, bytes]] = loop.create_future()
        with interrupts.Deferred():  # a request that nobody waits for would stay open
            started = channel.start(op, body, **arguments)
            threading.Thread(target=_wait, args=(started, reply), name="amkernel.mcp.acall", daemon=True).start()
        try:
            return await reply
        finally:
            started.cancel()


def _wait(started: channel.Request, reply: asyncio.Future[tuple[Any, bytes]]) -> None:
    outcome: Any
    try:
        outcome = started.wait()
    except Exception as error:
        outcome = error.with_traceback(None)

    def settle() -> None:
        if not reply.done():
            (reply.set_exception if isinstance(outcome, Exception) else reply.set_result)(outcome)

    try:
        reply.get_loop().call_soon_threadsafe(settle)
    except RuntimeError:
        pass  # the loop has been closed
