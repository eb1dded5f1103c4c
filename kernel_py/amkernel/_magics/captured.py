"""%%capture."""

from __future__ import annotations

import contextlib
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from typing import Any

import amkernel
from amkernel import _namespace
from amkernel._core import notices, streams
from amkernel._errors import UsageError
from amkernel._magics.use import Use
from amkernel._show import display

_MAX_KEPT = 64 << 20


class CapturedIO:
    """What a cell wrote and displayed. Snapshots name this class."""

    def __init__(self) -> None:
        self.stdout = self.stderr = ""
        self.outputs: list[Any] = []

    def __str__(self) -> str:
        return self.stdout

    def show(self) -> None:
        print(self.stdout, end="")
        print(self.stderr, end="", file=sys.stderr)
        for output in self.outputs:
            output.display()

    __call__ = show


def capture(use: Use) -> object:
    options, names = use.options("", "no-stdout", "no-stderr", "no-display")
    if len(names) > 1 or not all(map(str.isidentifier, names)):
        raise UsageError("%%capture takes one variable's name, as in: %%capture output")
    run, kept = use.compile_body(), CapturedIO()
    try:
        with contextlib.ExitStack() as stack:
            for name, descriptor in (("stdout", 1), ("stderr", 2)):
                if f"--no-{name}" not in options:
                    stack.enter_context(_diverted(descriptor, kept, name))
            if "--no-display" in options:
                return run()
            kept.outputs = stack.enter_context(display.captured())
            if (value := run()) is not None:
                amkernel.display(value)
            return None
    finally:
        _namespace.variables.update(dict.fromkeys(names, kept))


@contextlib.contextmanager
def _diverted(descriptor: int, kept: CapturedIO, name: str) -> Iterator[None]:
    """Divert the descriptor itself, since commands, C code and logging handlers do not go through sys.stdout."""
    _housekeeping = True  # exempt from the operator's policy
    streams.flush()
    with tempfile.TemporaryFile() as file:
        pipe, ended = os.dup(descriptor), threading.Event()
        trimmer = threading.Thread(target=_trim, args=(file.fileno(), ended), name="amkernel", daemon=True)
        trimmer.start()
        try:
            os.dup2(file.fileno(), descriptor)
            yield
        finally:
            streams.flush()
            os.dup2(pipe, descriptor)
            os.close(pipe)
            ended.set()
            trimmer.join()
            if file.seek(0, os.SEEK_END) > _MAX_KEPT:
                notices.add(f"%%capture kept only the first {_MAX_KEPT >> 20} MiB of {name}.")
            file.seek(0)
            setattr(kept, name, file.read(_MAX_KEPT).decode("utf-8", "replace"))


def _trim(descriptor: int, ended: threading.Event) -> None:
    """Cut off what will not be kept, so that a cell that prints without end cannot fill the disk."""
    _housekeeping = True  # exempt from the operator's policy
    while not ended.wait(0.1):
        if os.fstat(descriptor).st_size > _MAX_KEPT + 1:
            os.ftruncate(descriptor, os.lseek(descriptor, _MAX_KEPT + 1, os.SEEK_SET))
