"""The value of `lines = !command`. Snapshots name this class."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Any

from amkernel._core import imports


class Lines(list[str]):
    """A list of lines with the methods of IPython's SList."""

    def grep(self, pattern: str | Callable[[str], object], prune: bool = False, field: int | None = None) -> Lines:
        """Keep the lines that a regular expression, in either case, or a function matches. `prune` drops them."""
        matches = re.compile(pattern, re.IGNORECASE).search if isinstance(pattern, str) else pattern
        return Lines(line for line in self if bool(matches(_field(line, field))) != bool(prune))

    def fields(self, *numbers: int) -> Any:
        """Split each line at white space, or keep only the fields with these numbers."""
        if not numbers:
            return [line.split() for line in self]
        kept = (" ".join(filter(None, (_field(line, number) for number in numbers))) for line in self)
        return Lines(filter(None, kept))

    def sort(self, field: int | None = None, nums: bool = False, **options: Any) -> Lines:  # type: ignore[override]
        """Return the lines in the order of a field, or of the digits in it. With neither, sort in place."""
        if field is None and not nums:
            super().sort(**options)
            return self
        if nums:
            return Lines(sorted(self, key=lambda line: int(re.sub(r"\D", "", _field(line, field)) or 0), **options))
        return Lines(sorted(self, key=lambda line: _field(line, field), **options))

    def get_list(self) -> Lines:
        return self

    def get_spstr(self) -> str:
        return " ".join(self)

    def get_nlstr(self) -> str:
        return "\n".join(self)

    def get_paths(self) -> Any:
        return [imports.load("pathlib").Path(line) for line in self if os.path.exists(line)]

    l = list = property(get_list)  # noqa: E741
    s = spstr = property(get_spstr)
    n = nlstr = property(get_nlstr)
    p = paths = property(get_paths)


def _field(line: str, number: int | None) -> str:
    words = line.split()
    return line if number is None else words[number] if -len(words) <= number < len(words) else ""
