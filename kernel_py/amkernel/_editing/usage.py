"""Where a changed name is used: by which functions, and by which statements that ran at an import.

Names are followed through the syntax, so this finds too much rather than too little. `f` stands for a variable,
and `.f` for an attribute.
"""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable
from typing import NamedTuple

from amkernel._editing import importers, modules, outline
from amkernel._editing.modules import Watched
from amkernel._editing.outline import Definition, Outline

_INERT_BASES = {
    "object",
    "ABC",
    "Generic",
    "Protocol",
    "Exception",
    "NamedTuple",
}  # call no methods of their own accord
_PROPERTIES = {"property", "cached_property", "setter"}
_READ = "()"  # marks an attribute whose mere use runs code


class _Part(NamedTuple):
    """A function, or a statement outside functions."""

    gives: set[str]
    mentions: set[str]
    reads_at_import: set[str]
    calls_at_import: set[str]
    line: int
    definition: Definition | None = None


class Usage:
    """All that depends on some names of a module. With `as_data`, reading one at an import counts, not only a call."""

    def __init__(self, origin: Watched, names: Iterable[str], *, as_data: bool = False) -> None:
        self.functions: list[tuple[Watched, Definition]] = []
        self.at_import: dict[Watched, int] = {}  # the line in each module
        reached = set(names)
        unread = [entry for entry in importers.affected_by(origin) if entry.has_source] if reached else []
        ours = frozenset(entry.name.partition(".")[0] for entry in modules.current())
        waiting: list[tuple[Watched, _Part]] = []
        new = set(reached)
        while new:
            words = {name.strip(".()").encode() for name in new} - {b"__init_subclass__"}
            for entry in [entry for entry in unread if any(word in entry.source for word in words)]:
                unread.remove(entry)
                waiting += [(entry, part) for part in _parts(entry.source, ours)]
            new, untouched = set(), []
            for entry, part in waiting:
                if reached.isdisjoint(part.mentions):
                    untouched.append((entry, part))
                    continue
                if part.definition:
                    self.functions.append((entry, part.definition))
                elif reached.isdisjoint(part.reads_at_import if as_data else part.calls_at_import):
                    untouched.append((entry, part))  # another name may yet be one that it calls
                else:
                    self.at_import.setdefault(entry, part.line)
                new |= part.gives - reached
            reached |= new
            waiting = untouched


def names_of(definition: Definition, whole: Outline) -> set[str]:
    """Return the names through which a function may be called."""
    name = definition.node.name
    names = {name, f".{name}"}
    if not _PROPERTIES.isdisjoint(definition.decorators):
        names.add(f".{name}{_READ}")
    if definition.classes and (name.endswith("__") or _has_active_base(definition.classes[-1], whole, 0)):
        names = {
            definition.classes[-1].name,
            f".{definition.classes[-1].name}",
            *(() if name.endswith("__") else names),
        }
        if name == "__init_subclass__":
            names.add(f"{definition.classes[-1].name}{_READ}")
    return names


def _has_active_base(kind: ast.ClassDef, whole: Outline, depth: int) -> bool:
    bases = {outline.last_name(base) for base in kind.bases} - _INERT_BASES
    return depth > 10 or any(
        name not in whole.classes or _has_active_base(whole.classes[name], whole, depth + 1) for name in bases
    )


def is_called_by_decorator(definition: Definition) -> bool:
    """Report whether one of the user's own decorators calls the function as it gets it."""
    for name in [] if definition.is_plain else definition.decorators:
        for entry in (entry for entry in modules.current() if f"def {name}".encode() in entry.source):
            decorator = outline.of(entry.source).definitions.get((name, 0))
            inner = outline.walk(decorator.node) if decorator else ()
            if any(_calls_parameter(node) for node in inner if isinstance(node, outline.FUNCTIONS)):
                return True
    return False


def _calls_parameter(function: outline.Function) -> bool:
    given = {each.arg for each in outline.parameters(function)}
    own: list[ast.AST] = list(function.body)
    for node in own:
        own += [] if isinstance(node, (*outline.FUNCTIONS, ast.Lambda)) else ast.iter_child_nodes(node)
    return any(isinstance(node, ast.Call) and getattr(node.func, "id", "") in given for node in own)


@functools.lru_cache(maxsize=1024)
def _parts(source: bytes, our_packages: frozenset[str]) -> list[_Part]:
    whole = outline.of(source)
    libraries = {
        name
        for node, _ in whole.steps
        if isinstance(node, ast.Import) and our_packages.isdisjoint(each.name.split(".")[0] for each in node.names)
        for name in outline.bound_by(node)
    }
    parts = [part for node, _ in whole.steps for part in _statement(node, libraries)]
    for definition in whole.definitions.values():
        node, gives = definition.node, names_of(definition, whole)
        inside = list(outline.walk(node.body, node.args))
        local = {each.arg for each in outline.parameters(node)}
        parts.append(_Part(gives, _mentions(inside, libraries) - local, set(), set(), node.lineno, definition))
        decorators = _mentions(outline.walk(node.decorator_list), libraries)
        parts.append(_Part(gives, decorators, decorators, decorators, definition.code_key[1]))
        defaults = list(outline.walk(node.args.defaults, node.args.kw_defaults))
        parts.append(_evaluated(gives, defaults, libraries, node.lineno))
    return [part for part in parts if part.mentions]


def _statement(node: ast.AST, libraries: set[str]) -> list[_Part]:
    line = getattr(node, "lineno", 0)
    if isinstance(node, ast.ImportFrom):
        aliases = [(each.name, each.asname) for each in node.names if each.asname]
        return [_Part({alias, f".{alias}"}, {name}, set(), set(), line) for name, alias in aliases]
    if isinstance(node, ast.ClassDef):
        bases = _mentions(outline.walk(node.bases), libraries)
        called = _mentions(outline.walk(node.decorator_list, node.keywords), libraries)
        called |= {f"{name.lstrip('.')}{_READ}" for name in bases}
        return [_Part({node.name, f".{node.name}"}, bases | called, bases | called, called, line)]
    fields = (node.target, node.value) if isinstance(node, ast.AnnAssign) else outline.header(node)
    inside = list(outline.walk(*fields))
    stores = [each for each in inside if isinstance(getattr(each, "ctx", None), ast.Store)]
    gives = {form + outline.last_name(each) for each in stores for form in ("", ".")} - {"", "."}
    return [_evaluated(gives, inside, libraries, line)]


def _evaluated(gives: set[str], nodes: list[ast.AST], libraries: set[str], line: int) -> _Part:
    mentions = _mentions(nodes, libraries)
    called = _mentions(outline.walk([node for node in nodes if isinstance(node, ast.Call)]), libraries)
    return _Part(gives, mentions, mentions, called | {name for name in mentions if name.endswith(_READ)}, line)


def _mentions(nodes: Iterable[ast.AST], libraries: set[str]) -> set[str]:
    found = set()
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            found.add(node.id)
        elif isinstance(node, ast.Attribute) and _root(node) not in libraries:
            found |= {f".{node.attr}", f".{node.attr}{_READ}"}
        elif isinstance(node, ast.Call) and outline.last_name(node) == "getattr" and len(node.args) > 1:
            found.add(f".{getattr(node.args[1], 'value', '')}")
    return found


def _root(node: ast.AST) -> str:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
