"""One asyncio event loop that lasts across cells. It runs for cells that await, and between cells."""

from __future__ import annotations

import asyncio
import contextvars
import functools
import signal
import sys
import threading
import time
from collections.abc import Callable, Coroutine
from types import FrameType
from typing import Any, TypeVar

from amkernel._core import hooks, interrupts, lasting, notices, stacks

T = TypeVar("T")

_CELL_TASK = "cell"
_STALE_SIGNAL = 5.0  # seconds after a cell's end in which a signal may still be meant for that cell


def adapt_asyncio(module: Any) -> None:
    """Make the lasting loop current, and the target of create_task where no loop is running."""
    create_task = asyncio.create_task

    @functools.wraps(create_task)
    def create_task_anywhere(coro: Coroutine[Any, Any, T], **options: Any) -> asyncio.Task[T]:
        if asyncio._get_running_loop() is None and _on_main_thread():
            return make_current().create_task(coro, **options)
        return create_task(coro, **options)

    module.create_task = module.tasks.create_task = create_task_anywhere
    interrupts.in_background = _in_background
    hooks.before_cell.append(_drop_interrupt_handler)
    if _on_main_thread():
        make_current()
    else:
        lasting.loop = asyncio.new_event_loop()


def _in_background() -> bool:
    loop = asyncio._get_running_loop()
    if loop is None or loop is not lasting.loop:
        return False
    task = asyncio.current_task()
    return task is None or task.get_name() != _CELL_TASK


def _drop_interrupt_handler(_text: str, _execution: int) -> None:
    """A server in a task takes SIGINT as its cue to stop, but a timeout is meant for the cell alone."""
    getattr(lasting.loop, "_signal_handlers", {}).pop(signal.SIGINT, None)


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def make_current() -> asyncio.AbstractEventLoop:
    """Return the lasting loop: a new one if the user has closed it, or runs it in a thread of their own."""
    if lasting.loop is None or lasting.loop.is_closed() or lasting.loop.is_running():
        lasting.loop = asyncio.new_event_loop()
    asyncio.set_event_loop(lasting.loop)
    return lasting.loop


def _spin(loop: asyncio.AbstractEventLoop) -> None:
    """Run the loop until something stops it."""
    # Playwright's sync API leaves its own loop marked as running, parked in a greenlet.
    parked = asyncio._get_running_loop()
    asyncio._set_running_loop(None)
    if sys.platform == "win32" and (waker := getattr(loop, "_csock", None)):
        # A signal wakes only the loop made last, and none once that is closed, as asyncio.run() closes its own.
        signal.set_wakeup_fd(waker.fileno())
    try:
        loop.run_forever()
    finally:
        asyncio._set_running_loop(parked)


def _spin_until(loop: asyncio.AbstractEventLoop, finished: Callable[[], object]) -> None:
    while not finished():
        try:
            _spin(loop)
        except (SystemExit, KeyboardInterrupt):
            continue  # asyncio lets these escape from a task, but they should end only that task


def run_until_readable(descriptor: int) -> None:
    loop = make_current()
    woken: list[bool] = []

    def wake() -> None:
        woken.append(True)
        loop.stop()

    def unblock(frame: FrameType | None) -> None:
        """Stop a task that has kept the next cell waiting so long that the server is about to kill the kernel."""
        if time.monotonic() - began > _STALE_SIGNAL and any(map(stacks.in_cell, stacks.callers(frame))):
            notices.add("A background task blocked the event loop, and was interrupted so that this cell could run.")
            raise KeyboardInterrupt

    began, interrupts.unblock = time.monotonic(), unblock
    loop.add_reader(descriptor, wake)
    _spin_until(loop, lambda: woken)
    interrupts.unblock = None
    loop.remove_reader(descriptor)


def run_beside(blocking: Callable[[], T]) -> T:
    """Run the loop while a thread waits in `blocking`, for platforms whose loop cannot watch a pipe."""
    loop = make_current()
    outcome: asyncio.Future[T] = loop.create_future()
    outcome.add_done_callback(lambda _: loop.stop())

    def work() -> None:
        try:
            loop.call_soon_threadsafe(outcome.set_result, blocking())
        except Exception as error:
            loop.call_soon_threadsafe(outcome.set_exception, error)

    thread = threading.Thread(target=work, name="amkernel", daemon=True)
    thread.start()
    _spin_until(loop, outcome.done)
    thread.join()
    return outcome.result()


class AwaitingCell:
    """Runs a cell that awaits as a task, and gives it the manners of a plain cell."""

    def __init__(self, body: Coroutine[Any, Any, object]) -> None:
        self._body = body
        self._value: object = None
        self._error: BaseException | None = None
        self._context = contextvars.Context()

    def run(self) -> object:
        if interrupts.awaiting:
            self._body.close()
            raise RuntimeError("code that awaits cannot be run from a cell that awaits too; give it a cell of its own")
        loop = make_current()
        task = loop.create_task(self._guarded(), name=_CELL_TASK)
        task.add_done_callback(lambda _: loop.stop())
        interrupts.awaiting = self._frames
        interrupted = False
        try:
            while not task.done():
                try:
                    _spin(loop)
                except KeyboardInterrupt:  # it landed in the loop or in another task: pass it on, as asyncio.run does
                    interrupted = True
                    task.cancel()
                except SystemExit:  # another task's
                    continue
        finally:
            interrupts.awaiting = None
            task.cancel()
            self._body.close()
        for variable, value in self._context.items():  # decimal's and NumPy's settings live here
            variable.set(value)
        if interrupted and (task.cancelled() or isinstance(self._error, asyncio.CancelledError)):
            self._error = KeyboardInterrupt().with_traceback(getattr(self._error, "__traceback__", None))
        if self._error is None:
            return self._value
        try:
            raise self._error
        finally:
            self._error = None  # its traceback leads back here, and would keep the cell's frames alive

    async def _guarded(self) -> None:
        try:
            self._value = await self._body
        except BaseException as error:
            self._error = error
        self._context = contextvars.copy_context()

    def _frames(self) -> list[FrameType]:
        frames = []
        link: Any = self._body
        while frame := getattr(link, "cr_frame", None) or getattr(link, "gi_frame", None):
            frames.append(frame)
            link = getattr(link, "cr_await", None) or getattr(link, "gi_yieldfrom", None)
        return frames
