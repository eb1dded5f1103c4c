"""The text of every cell, for tracebacks, warnings and inspect."""

from __future__ import annotations

from io import StringIO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

cells: dict[str, str] = {}  # by file name, oldest first

_linecache: ModuleType | None = None


def remember(filename: str, text: str) -> None:
    cells[filename] = text
    _publish(filename)


def lines(filename: str) -> list[str]:
    # str.splitlines also splits at form feeds and U+2028, which the compiler does not.
    return StringIO(cells[filename].rstrip("\n") + "\n", newline=None).readlines()


def share_with(linecache: ModuleType) -> None:
    """Make cells known to linecache, now and from now on."""
    global _linecache
    _linecache = linecache
    for filename in list(cells):
        _publish(filename)


def _publish(filename: str) -> None:
    if _linecache is not None:
        # An entry without a modification time survives linecache.checkcache.
        _linecache.cache[filename] = (len(cells[filename]), None, lines(filename), filename)
