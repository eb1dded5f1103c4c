"""What to do about errors whose remedy is particular to this kernel."""

from __future__ import annotations

_LOOP_IS_RUNNING = (
    "cannot be called from a running event loop",
    "event loop is already running",
    "another loop is running",
)


def hint(error: BaseException, message: str) -> str:
    """Return what to append to the error's message."""
    if isinstance(error, ImportError) or type(error).__name__ == "CalledProcessError":
        from amkernel._packages import advice

        return advice.for_error(error)
    if isinstance(error, RuntimeError) and message.endswith(_LOOP_IS_RUNNING):
        return "\nA cell that awaits already runs in a loop: write `await f()` in place of `asyncio.run(f())`."
    if isinstance(error, NameError) and "'__file__'" in message:
        return "\nA cell is not a file. Start from the working directory instead: os.getcwd() or Path.cwd()."
    if isinstance(error, NameError) and "'get_ipython'" in message:
        return "\nIt needs IPython: %pip install ipython. Common magics, such as !ls and %timeit, work without it."
    return ""
