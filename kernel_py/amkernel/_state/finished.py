"""Things that belong to the process only while they are at work. Every `with` block leaves such a one behind."""

from __future__ import annotations

import sys
import types
from collections.abc import Callable
from typing import Any

from amkernel._by_value.base import Reduction, in_two_steps
from amkernel._state import instances
from amkernel._state.reasons import Refusal

_POOL = "a pool of workers"
_SIMPLE = (type(None), bool, int, float, str, range)


def _reduce_pool(pool: Any) -> Reduction:
    if pool._state == "RUN" or pool._state == "CLOSE" and pool._cache:
        raise Refusal(_POOL)
    return ended_pool, (type(pool), pool._state, pool._processes)


def ended_pool(cls: Any, state: str, processes: int) -> Any:
    pool, ended_thread = object.__new__(cls), types.SimpleNamespace(join=_nothing)
    vars(pool).update(_state=state, _processes=processes, _pool=[], _cache={}, _terminate=_nothing)
    vars(pool).update(dict.fromkeys(("_worker_handler", "_task_handler", "_result_handler"), ended_thread))
    return pool


def _nothing(*_: object) -> None:
    pass


def _reduce_executor(executor: Any) -> Reduction:
    shut_down = vars(executor).get("_shutdown") or vars(executor).get("_shutdown_thread")
    if not shut_down or not type(executor).__module__.startswith("concurrent.futures."):
        raise Refusal(_POOL)
    return ended_executor, (type(executor), executor._max_workers)


def ended_executor(cls: Any, workers: int) -> Any:
    executor = cls(workers)  # it starts no worker before the first task
    executor.shutdown()
    return executor


def _reduce_future(future: Any) -> Reduction:
    if future._state not in ("FINISHED", "CANCELLED", "CANCELLED_AND_NOTIFIED"):
        raise Refusal("a future that is not done")
    outcome = {name: vars(future)[name] for name in ("_state", "_result", "_exception")}
    return in_two_steps(sys.modules["concurrent.futures"].Future, (), instances.fill, (outcome, {}, None))


def _reduce_progress_bar(bar: Any) -> Reduction:
    if not vars(bar).get("disable"):
        raise Refusal("a progress bar that is still open")
    figures = {name: value if type(value) in _SIMPLE else None for name, value in vars(bar).items()}
    return closed_bar, (type(bar), figures, vars(bar).get("iterable") if bar.n == 0 else None)


def closed_bar(cls: Any, figures: dict[str, Any], iterable: object) -> Any:
    from time import time

    bar = object.__new__(cls)  # tqdm's own __new__ starts a thread
    vars(bar).update(figures, _time=time, _ema_dn=_nothing, _ema_dt=_nothing)
    bar.iterable = bar.iterable if iterable is None else iterable
    return bar


def _check_response(response: Any) -> Reduction:
    """Pickling would read the rest, which in a copy of the kernel is nothing."""
    if vars(response).get("_content", False) is False and not vars(response).get("_content_consumed"):
        raise Refusal("a response that is still streaming")
    return NotImplemented


def _check_image(image: Any) -> Reduction:
    if vars(image).get("tile"):
        raise Refusal("an image that has yet to be read from its file", "open it again")
    return NotImplemented


# By the qualified name of a base class.
RULES: dict[str, Callable[[Any], Reduction]] = {
    "multiprocessing.pool.Pool": _reduce_pool,
    "concurrent.futures._base.Executor": _reduce_executor,
    "concurrent.futures._base.Future": _reduce_future,
    "tqdm.std.tqdm": _reduce_progress_bar,
    "requests.models.Response": _check_response,
    "httpx.Response": _check_response,
    "PIL.Image.Image": _check_image,
}
