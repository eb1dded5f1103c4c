"""Loads a snapshot into a fresh kernel.

The fast unpickler goes first. If it fails, the salvaging one starts over. If loading crashes or
stalls the process, the server starts another, which learns from a journal what to leave out.
"""

from __future__ import annotations

import faulthandler
import gc
import io
import os
import pickle
import sys
from time import monotonic
from typing import Any

from amkernel import _compat, _namespace
from amkernel._by_value import classes
from amkernel._core import imports
from amkernel._state import process
from amkernel._state.save import summary
from amkernel._state.snapshot_file import FileFault, Reader, remove

_IMPORT_PATIENCE = 60.0


def load(path: str) -> dict[str, Any]:
    """Returns the head of a `loaded` frame."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        with io.FileIO(path) as file:
            return _load(Reader(file), path + ".journal")
    except FileFault as error:
        return {**summary(0, [], {}), "error": str(error)}
    except OSError as error:
        return {**summary(0, [], {}), "error": f"the snapshot could not be read: {error.strerror}"}
    finally:
        if collecting:
            gc.enable()


def _load(reader: Reader, journal_path: str) -> dict[str, Any]:
    index = reader.index
    lost = {**index["lost"], **process.apply(index["process"])}
    fresh = dict(_namespace.variables)
    with Guard(journal_path, index["patience"]) as guard:
        if guard.fatal_steps or not _load_quickly(reader, guard):
            _reset(fresh)
            salvager = imports.load("amkernel._state.salvage").Salvager(reader.pickles(guard.advance), guard)
            _read_records(salvager, index, guard)
            lost.update(salvager.losses(index["records"]))
    loaded = {name: _namespace.variables.pop(name, None) for name in index["records"]}
    _namespace.variables.update(fresh)
    _namespace.variables.update((name, loaded[name]) for name in index["variables"] if name not in lost)
    return {**summary(index["execution"], index["variables"], lost), "workingDirectory": os.getcwd()}


def _read_records(unpickler: Any, index: dict[str, Any], guard: Guard) -> None:
    unpickler.load()  # the prologue
    for name in index["records"]:
        guard.advance()
        (_namespace.variables[name],) = unpickler.load()


def _load_quickly(reader: Reader, guard: Guard) -> bool:
    class Unpickler(pickle.Unpickler):
        def find_class(self, module: str, name: str) -> Any:
            found = super().find_class(*_compat.locate(module, name))
            guard.advance()
            return found

    try:
        _read_records(Unpickler(reader.pickles(guard.advance)), reader.index, guard)
    except FileFault:
        raise
    except BaseException:
        return False
    return True


def _reset(fresh: dict[str, Any]) -> None:
    """Drops what the fast unpickler had built."""
    _namespace.variables.clear()
    _namespace.variables.update(fresh)
    classes.by_token.clear()
    gc.collect()


class Guard:
    """Ends the process when loading stalls, and keeps the journal: for each attempt, the last step that it began."""

    def __init__(self, path: str, patience: float) -> None:
        self.patience = patience
        self._path = path
        self._renew_at = self._import_renew_at = 0.0

    def __enter__(self) -> Guard:
        self._journal = io.FileIO(self._path, "r+", opener=lambda name, flags: os.open(name, flags | os.O_CREAT, 0o600))
        entries = self._journal.readall()
        self.fatal_steps = {int.from_bytes(entries[at : at + 8], "big") for at in range(0, len(entries), 8)}
        self._entry = len(entries)
        self._silence = io.FileIO(os.devnull, "w")
        self.begin_step(0)
        finder: Any = self
        sys.meta_path.insert(0, finder)
        return self

    def __exit__(self, *_: object) -> None:
        faulthandler.cancel_dump_traceback_later()
        finder: Any = self
        sys.meta_path.remove(finder)
        self._silence.close()
        self._journal.close()
        remove(self._path)

    def begin_step(self, step: int) -> None:
        self._journal.seek(self._entry)
        self._journal.write(step.to_bytes(8, "big"))
        self.advance()

    def advance(self) -> None:
        now = monotonic()
        if now >= self._renew_at:
            self._renew_at = now + self.patience / 10
            self._allow(self.patience)

    def find_spec(self, *_: object) -> None:
        """Hears of each import, which may be slow without being stuck."""
        if self._renew_at or monotonic() > self._import_renew_at:
            self._renew_at, self._import_renew_at = 0.0, monotonic() + 1
            self._allow(max(self.patience, _IMPORT_PATIENCE))

    def _allow(self, seconds: float) -> None:
        # The only timer that fires even while native code holds the GIL.
        faulthandler.dump_traceback_later(seconds, exit=True, file=self._silence)
