"""Writes the namespace: one pickle for each name, all with one memo, so that names still share objects."""

from __future__ import annotations

import pickle
import sys
import types
import warnings
from typing import Any, Protocol

from amkernel import _namespace
from amkernel._core import imports
from amkernel._state import process
from amkernel._state.rules import Refusal, SnapshotReducer, refused_as
from amkernel._state.snapshot_file import FileFault, Writer

PATIENCE = 10.0  # seconds that one object may take without progress, and as much again for each GB of the kernel
LONGEST = 30  # times that, for an object that makes progress for ever

_MAX_REASON = 200
_LARGE = 10_000  # items
_PYTHONS_OWN = {
    *vars(types.ModuleType("")),
    *("__builtins__", "__warningregistry__", "__annotations__", "__annotate__", "__conditional_annotations__"),
}

# Whatever holds globals() must get the new kernel's. This pickle puts that first in the unpickler's memo.
_PROLOGUE = b"\x80\x04camkernel._namespace\nvariables\n\x94."


class Abandoned(BaseException):
    """Ends a save, which then leaves no file."""


class Stalled(BaseException):
    """Ends the saving of one variable."""


class Watch(Protocol):
    """Hears how a save is getting on, and may raise in it while a name is under way."""

    def begin(self, name: str) -> None: ...
    def advance(self) -> None: ...
    def end(self) -> None: ...


class Snapshot:
    """The kernel's state now, ready to be written."""

    def __init__(self, execution: int, only_if_whole: bool = False, check_bulk: bool = True) -> None:
        self.execution = execution
        self.only_if_whole = only_if_whole
        self.check_bulk = check_bulk
        self.variables = _variables()
        self.lost: dict[str, str] = {}  # left out, with the reasons
        self.stalled: set[str] = set()
        self.patience = PATIENCE * (1 + _gigabytes())
        self.too_slow = f"did not finish within {self.patience:.0f} s"
        self._process = process.capture()

    def write(self, path: str, watch: Watch) -> dict[str, Any]:
        """Returns the head of a `saved` frame."""
        try:
            writer = Writer(path, watch.advance, self.check_bulk)
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    records = self._write_records(writer, watch)
                if not (self.only_if_whole and self.lost):
                    writer.commit(self._index(records))
            finally:
                writer.close()
        except FileFault as error:
            return self.failure(str(error))
        except OSError as error:
            return self.failure(f"the snapshot could not be written: {error.strerror}")
        return summary(self.execution, list(self.variables), self.lost)

    def failure(self, reason: str) -> dict[str, Any]:
        return {**summary(self.execution, [], {}), "error": reason}

    def _index(self, records: list[str]) -> dict[str, Any]:
        return {
            "execution": self.execution,
            "variables": list(self.variables),
            "records": records,
            "lost": self.lost,
            "patience": self.patience,
            "process": self._process,
        }

    def _write_records(self, writer: Writer, watch: Watch) -> list[str]:
        pickler = _Pickler(writer)
        contents = sorted(self.variables.items(), key=lambda item: _rank(item[1]))
        records = []
        for name, value in (*contents, *process.generators().items()):
            if self.only_if_whole and self.lost:
                break
            if what := refused_as(type(value)):
                self.lost[name] = str(Refusal(what))
            if name not in self.lost and self._write_record(name, value, pickler, writer, watch):
                records.append(name)
        return records

    def _write_record(self, name: str, value: object, pickler: _Pickler, writer: Writer, watch: Watch) -> bool:
        start, record = writer.position(), [value]
        try:
            try:
                watch.begin(name)
                pickler.dump(record)
            finally:
                watch.end()
            return True
        except (FileFault, Abandoned):
            raise
        except Stalled:
            self.stalled.add(name)
            self.lost[name] = f"saving it {self.too_slow}"
        except BaseException as error:
            self.lost[name] = reason_for(error)
        writer.rewind(start)
        pickler.forget_from(record)
        return False


class _Pickler(pickle.Pickler):
    def __init__(self, writer: Any) -> None:
        super().__init__(writer, 5)
        setattr(self, "reducer_override", SnapshotReducer().reduce)  # noqa: B010
        writer.write(_PROLOGUE)
        self.memo = {id(_namespace.variables): (0, _namespace.variables)}

    def forget_from(self, record: object) -> None:
        """Makes the memo what it was before record, which the loader will never see."""
        memo = self.memo.copy()
        first, _ = memo.get(id(record), (len(memo), None))
        self.memo = {key: entry for key, entry in memo.items() if entry[0] < first}


def _variables() -> dict[str, Any]:
    """The user's variables, with such dunders as __version__."""
    plain = _namespace.user_variables()
    return {
        name: value
        for name, value in _namespace.variables.copy().items()
        if name in plain or (isinstance(name, str) and name.startswith("__") and name not in _PYTHONS_OWN)
    }


def _rank(value: object) -> int:
    """Modules load first, for the sake of __setstate__ methods. Long containers make forget_from slow, so go last."""
    if type(value) is types.ModuleType:
        return 0
    return 2 if type(value) in (list, tuple, dict, set) and len(value) > _LARGE else 1  # type: ignore[arg-type]


def _gigabytes() -> float:
    if sys.platform == "win32":
        return 1
    else:
        resource = imports.load("resource")
        peak: int = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return peak / (1e9 if sys.platform == "darwin" else 1e6)


def reason_for(error: BaseException) -> str:
    try:
        text = str(error) if isinstance(error, Refusal) else f"{type(error).__name__}: {error}"
    except Exception:
        text = type(error).__name__
    return text[:_MAX_REASON]


def summary(execution: int, names: list[str], lost: dict[str, str]) -> dict[str, Any]:
    return {
        "executionCount": execution,
        "variables": [name for name in names if name not in lost],
        "lost": [{"name": name, "reason": reason} for name, reason in lost.items()],
    }
