"""Decides when and how the kernel's state is kept. The code that pickles is imported only to save or load."""

from __future__ import annotations

import os
import sys
from time import monotonic

from amkernel._core import channel, frames, imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_PAUSE_FOR_EACH_SECOND = 9  # of saving, which so takes a tenth of the time
_SHORTEST_PAUSE = 0.005  # a caller that sends cells back to back meets no save


class Checkpointer:
    def __init__(self, mode: str, state_dir: str) -> None:
        self._mode = mode
        self._state_dir = state_dir
        self._execution = 0
        self._changed = True  # since the last snapshot was written or loaded
        self._next_save = 0.0
        self._stalled: dict[str, tuple[int, str]] = {}  # by name: the value's id and the reason
        self._clones = mode in ("auto", "always") and _can_clone()
        if self._clones:
            self._freeze = imports.load("amkernel._state.frozen").freeze
            self._budget = imports.load("amkernel._state.budget").Budget()

    def before_cell(self, execution: int) -> None:
        self._execution = execution - 1
        try:
            if self._changed and self._clones:
                self._make_copy()
            elif self._changed and self._mode == "always":
                self._write(give_way=False)
        finally:
            self._changed = True

    def after_cell(self, execution: int, seconds: float) -> float | None:
        """Returns how long to wait for a command before calling idle, if at all."""
        self._execution = execution
        if self._clones:
            self._budget.record_cell(seconds)
        elif self._changed and self._mode != "off":
            return max(0 if self._mode == "always" else self._next_save - monotonic(), _SHORTEST_PAUSE)
        return None

    def idle(self) -> None:
        began = monotonic()
        try:
            self._write(give_way=True)
        finally:
            self._next_save = monotonic() + _PAUSE_FOR_EACH_SECOND * (monotonic() - began)

    def _new_path(self) -> str:
        return os.path.join(self._state_dir, f"{self._execution}-{os.urandom(8).hex()}.snapshot")

    def _make_copy(self) -> None:
        began = monotonic()
        if self._mode == "always" or self._budget.allows():
            path = self._new_path()
            try:
                pid = self._freeze(self._execution, path)
            finally:
                self._budget.record_copy(began)
            channel.send(frames.CHECKPOINT, {"execution": self._execution, "path": path, "pid": pid})

    def _write(self, give_way: bool) -> None:
        saver = imports.load("amkernel._state.in_place")
        snapshot, path = saver.Snapshot(self._execution), self._new_path()
        ids = {name: id(value) for name, value in snapshot.variables.items()}
        # Waiting for the same object again would use up the budget of every later save.
        for name, (identity, reason) in self._stalled.items():
            if ids.get(name) == identity:
                snapshot.lost[name] = reason
                snapshot.stalled.add(name)
        if not os.path.isdir(self._state_dir):
            channel.request("checkpoint.prepare")
        outcome = saver.save(snapshot, path, give_way)
        self._stalled = {name: (ids[name], snapshot.lost[name]) for name in snapshot.stalled if name in ids}
        if "error" not in outcome:
            self._changed = False
            channel.send(frames.CHECKPOINT, {"execution": self._execution, "path": path})
        elif outcome["error"] != saver.GAVE_WAY:
            raise OSError(outcome["error"])

    def save(self, head: dict[str, Any]) -> dict[str, Any]:
        """Answers `save`."""
        whole = bool(head.get("onlyIfWhole"))
        outcome: dict[str, Any] = {"executionCount": 0, "variables": [], "lost": [], "busy": []}
        try:
            outcome["busy"] = imports.load("amkernel._state.busy").activities()
            if not (whole and outcome["busy"]):
                saver = imports.load("amkernel._state.in_clone" if self._clones else "amkernel._state.in_place")
                snapshot = saver.Snapshot(head["execution"], whole)
                outcome.update(saver.save(snapshot, head["path"]))
        except Exception as error:
            outcome["error"] = f"the snapshot could not be written: {error!r}"
        return outcome

    def load(self, head: dict[str, Any]) -> dict[str, Any]:
        """Answers `load`."""
        outcome: dict[str, Any] = imports.load("amkernel._state.load").load(head["path"])
        self._execution, self._changed = outcome["executionCount"], False
        return outcome


def _can_clone() -> bool:
    # Only the leader of the group is the keeper's child, as its copies must be. A launcher may stand between.
    return sys.platform == "linux" and os.getpgid(0) == os.getpid() and imports.load("amkernel._state.clone").prepare()
