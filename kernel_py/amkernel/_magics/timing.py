"""%time and %timeit."""

from __future__ import annotations

import ast
import math
import re
import time
from typing import Any, TypeVar

from amkernel._core import imports
from amkernel._errors import UsageError
from amkernel._magics.use import Use

T = TypeVar("T")

_OPTION = re.compile(r"\s*-(?:(?P<flags>[qotc]+)(?=\s|$)|(?P<more>[qotc]*)(?P<name>[nrp])\s*(?P<count>\d+))")
_LOOP = """
def timed(_loops, _clock):
    _began = _clock()
    for _loop in _loops:
        pass
    return _clock() - _began
"""


class Timer:
    """%time: a context manager around statements, or `Timer().stop(expression)`."""

    def __init__(self) -> None:
        self._cpu, self._wall = time.process_time(), time.perf_counter()

    def stop(self, value: T) -> T:
        wall, cpu = time.perf_counter() - self._wall, time.process_time() - self._cpu
        print(f"CPU time: {_duration(cpu)}\nWall time: {_duration(wall)}")
        return value

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_exception: object) -> None:
        self.stop(None)


def time_code(use: Use) -> object:
    """%time CODE and %%time run the code once, and print its CPU and wall time."""
    if use.is_cell and use.words():
        raise UsageError("%%time takes no code on its own line; put it below")
    run = use.compile_body()
    with Timer():
        return run()


class TimeitResult:
    """What `%timeit -o` returns, under IPython's names. Times are seconds for one loop, but for `all_runs`."""

    def __init__(self, loops: int, all_runs: list[float]) -> None:
        self.loops, self.repeat, self.all_runs = loops, len(all_runs), all_runs
        self.timings = [total / loops for total in all_runs]
        self.best, self.worst = min(self.timings), max(self.timings)
        self.average = math.fsum(self.timings) / self.repeat
        self.stdev = math.sqrt(math.fsum((each - self.average) ** 2 for each in self.timings) / self.repeat)

    def __repr__(self) -> str:
        runs, loops = _counted(self.repeat, "run"), _counted(self.loops, "loop")
        return (
            f"{_duration(self.average)} ± {_duration(self.stdev)} per loop (mean ± std. dev. of {runs}, {loops} each)"
        )


def timeit(use: Use) -> TimeitResult | None:
    """%timeit [-n LOOPS] [-r RUNS] [-q] [-o] CODE times code. With %%timeit, CODE is the set-up for the body."""
    flags, counts, code = "", {"r": 7}, use.line
    while option := _OPTION.match(code):
        flags += option["flags"] or option["more"]
        counts.update({option["name"]: int(option["count"])} if option["name"] else {})
        code = code[option.end() :]
    first_line = use.statements(code.strip(), 0)
    setup, body = (first_line, use.statements(use.body, 1)) if use.is_cell else ([], first_line)
    if not body or not counts["r"]:
        raise UsageError(f"{use} needs code to time and at least one run, as in: %timeit -r 3 sum(values)")
    timer = imports.load("timeit").Timer(timer=time.process_time if "c" in flags else time.perf_counter)
    timer.inner = _loop_function(use, setup, body)
    loops = counts.get("n") or timer.autorange()[0]
    result = TimeitResult(loops, timer.repeat(counts["r"], loops))
    if "q" not in flags:
        print(result)
    return result if "o" in flags else None


def _loop_function(use: Use, setup: list[ast.stmt], body: list[ast.stmt]) -> Any:
    compile(ast.Module([*setup, *body], []), use.filename, "exec")  # a `return` or `break` would end our loop
    tree: Any = ast.parse(_LOOP)
    for node in ast.walk(tree):
        ast.copy_location(node, body[0])
    function = tree.body[0]
    function.body[1].body = body
    function.body[:0] = setup
    made: dict[str, Any] = {}
    at_top = use.frame.f_locals is use.frame.f_globals
    exec(compile(tree, use.filename, "exec", dont_inherit=True), use.frame.f_globals if at_top else use.scope(), made)
    return made["timed"]


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.2f} {unit}"
    return f"{seconds * 1e9:.1f} ns"
