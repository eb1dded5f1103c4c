"""The kernel's main loop: one command at a time, until the commands pipe closes."""

from __future__ import annotations

import sys
from os import getcwd
from time import monotonic

from amkernel import _namespace
from amkernel._core import adapters, cell, channel, frames, idle, imports, interrupts, notices, settings, shell, streams
from amkernel._show import adapters as show_adapters

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_MAX_PREVIEW = 1 << 20  # escaped, a preview of this size still fits a frame's head


def main(descriptors: list[int]) -> None:
    channel.connect(descriptors)
    interrupts.install(channel.trace, channel.write_all)
    imports.install()
    _namespace.install()
    streams.install()
    shell.install()
    adapters.install()
    show_adapters.install()
    if sys.platform == "win32":
        from amkernel._core import windows

        windows.listen()
    try:
        start = channel.next_command()
        if start is not None:
            Kernel(start[1]).serve()
    except BrokenPipeError:
        pass  # the server has gone; the user's files still deserve a normal exit
    from amkernel._core.shutdown import finish

    finish()


class Kernel:
    def __init__(self, start: dict[str, Any]) -> None:
        settings.workspace = self._directory = start["workspace"]
        settings.start = start
        settings.preview_bytes = min(start["previewBytes"], _MAX_PREVIEW)
        self._mode: str = start.get("checkpoint") or "off"
        self._state_dir = start.get("stateDir")
        self._saves_between_cells = self._mode == "save" or (self._mode != "off" and sys.platform != "linux")
        self._checkpointer: Any = None
        self._checkpoint_delay: float | None = None  # idle time after which the checkpointer wants a turn
        self._fresh = True  # there is no state yet that a checkpoint could hold
        if start.get("policy") is not None:
            from amkernel import _policy

            _policy.install(start["policy"])

    def serve(self) -> None:
        channel.send(frames.READY, self._runtime())
        while command := self._next_command():
            kind, head, body = command
            if kind == frames.EXECUTE:
                self._execute(head, body.decode("utf-8", "replace"))
            elif kind == frames.SAVE:
                channel.send(frames.SAVED, self._checkpoints().save(head))
            elif kind == frames.LOAD:
                self._fresh = False
                channel.send(frames.LOADED, self._checkpoints().load(head))
            else:
                raise frames.ProtocolError(f"unexpected command {kind}")

    def _next_command(self) -> frames.Frame | None:
        delay, self._checkpoint_delay = self._checkpoint_delay, None
        if delay is not None and not idle.wait(delay):
            self._tell_checkpoints("idle")
        return idle.next_command()

    def _runtime(self) -> dict[str, Any]:
        return {
            "executable": sys.executable,
            "pythonVersion": sys.version.split()[0],
            "implementation": "CPython" if sys.implementation.name == "cpython" else sys.implementation.name,
            "platform": sys.platform,
            "workingDirectory": self._working_directory(),
        }

    def _execute(self, head: dict[str, Any], text: str) -> None:
        execution = head["execution"]
        if self._mode != "off" and not self._fresh and text.strip():
            self._tell_checkpoints("before_cell", execution)
        self._fresh = False
        began = monotonic()
        report = cell.run(text, execution, head.get("stdin"))
        seconds = monotonic() - began
        if head.get("packages"):
            report["packages"] = _package_versions(head["packages"])
        streams.repair()
        report["workingDirectory"] = self._working_directory()
        if taken := notices.take():
            report["notices"] = taken
        channel.send(frames.DONE, report)
        if self._checkpointer or self._saves_between_cells:
            self._checkpoint_delay = self._tell_checkpoints("after_cell", execution, seconds)

    def _working_directory(self) -> str:
        try:
            self._directory = getcwd()
        except OSError:
            pass
        directory: str = self._directory
        return directory

    def _checkpoints(self) -> Any:
        if self._checkpointer is None:
            self._checkpointer = imports.load("amkernel._state.checkpoint").Checkpointer(self._mode, self._state_dir)
        return self._checkpointer

    def _tell_checkpoints(self, event: str, *arguments: object) -> Any:
        try:
            return getattr(self._checkpoints(), event)(*arguments)
        except Exception as error:  # a checkpoint must never cost the live kernel
            notices.add(f"No checkpoint was taken: {error!r}.")
            return None


def _package_versions(names: list[str]) -> list[dict[str, str]]:
    try:
        from amkernel._core.packages import versions

        return versions(names)
    except Exception:  # the cell has broken something that importlib.metadata needs
        return [{"name": name, "error": "metadata unavailable"} for name in names]
