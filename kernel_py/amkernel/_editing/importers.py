"""Which of the user's modules import which. Read from the text, since parsing hundreds of them would take seconds."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator

from amkernel._editing import modules
from amkernel._editing.modules import Watched

_IMPORT = re.compile(r"(?:\bfrom[ \t]+([\w.]+)[ \t]*)?\bimport\b[ \t]*(\([^)]*\)|(?:\\\r?\n|[^\n;#])*)")
_IMPORTED_NAME = re.compile(r"#.*|([\w.]+|\*)(?:\s+as\s+(\w+))?")
_DYNAMIC = re.compile(r"""(?:import_module|__import__)\(\s*['"]([\w.]+)""")


def from_imports(text: str, package: str = "") -> Iterator[tuple[str, str, str]]:
    """Yield the module, the name and the alias of each import. A plain `import` has no module."""
    for origin, names in _IMPORT.findall(text):
        relative = origin.lstrip(".")
        if level := len(origin) - len(relative):
            origin = ".".join(filter(None, (package.rsplit(".", level - 1)[0], relative)))
        for name, alias in _IMPORTED_NAME.findall(names):
            if name:
                yield origin, name, alias or name


def of_module(entry: Watched) -> tuple[tuple[str, str, str], ...]:
    return _read(entry.source, entry.variables.get("__package__") or "") if entry.has_source else ()


@functools.lru_cache(maxsize=8192)
def _read(source: bytes, package: str) -> tuple[tuple[str, str, str], ...]:
    text = source.decode("utf-8", "replace")
    return (*from_imports(text, package), *(("", name, name) for name in _DYNAMIC.findall(text)))


def _graph() -> dict[Watched, set[str]]:
    """Return the names of the modules that each one may use."""
    graph: dict[Watched, set[str]] = {}
    for entry in modules.current():
        names = graph[entry] = set()
        for origin, name, _ in of_module(entry):
            names |= {origin, f"{origin}.{name}"} if origin else {name, name.partition(".")[0]}
    return graph


def _uses(entry: Watched, names: set[str], other: Watched) -> bool:
    package, _, last = other.name.rpartition(".")
    return other.name in names or bool(package and package in names and f".{last}.".encode() in entry.source)


def affected_by(*changed: Watched) -> list[Watched]:
    """Return these modules, and all that import them directly or not."""
    found, others = list(changed), {entry: names for entry, names in _graph().items() if entry not in changed}
    for each in found:
        for entry in [entry for entry, names in others.items() if _uses(entry, names, each)]:
            found.append(entry)
            del others[entry]
    return found


def imported_first(entries: list[Watched]) -> list[Watched]:
    """Put each module after those that it imports, as far as circles allow."""
    graph, waiting, ordered = _graph(), dict.fromkeys(entries), []
    while waiting:
        way = [next(iter(waiting))]
        del waiting[way[0]]
        while way:
            first = next((other for other in waiting if _uses(way[-1], graph.get(way[-1], set()), other)), None)
            if first is None:
                ordered.append(way.pop())
            else:
                del waiting[first]
                way.append(first)
    return ordered
