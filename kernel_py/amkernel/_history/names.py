"""Finds the variables that a cell's syntax reads, binds and changes in place. It runs for every cell."""

from __future__ import annotations

import _ast as ast

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Where the order of evaluation is not that of the fields.
_ORDER: dict[type, tuple[str, ...]] = {
    ast.Assign: ("value", "targets"),
    ast.AnnAssign: ("annotation", "value", "target"),
    ast.NamedExpr: ("value", "target"),
    ast.For: ("iter", "target", "body", "orelse"),
    ast.AsyncFor: ("iter", "target", "body", "orelse"),
    ast.comprehension: ("iter", "target", "ifs"),
    ast.DictComp: ("generators", "key", "value"),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp), ("generators", "elt")),
}
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SCOPES = frozenset((*_DEFINITIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp))
_CHANGING_METHODS = frozenset(
    ["add", "append", "clear", "extend", "fit", "insert", "pop", "remove", "setdefault", "sort", "update"]
)
_MOST_NODES = 50_000  # a larger cell is data


class Names:
    """What the code of one scope does, in the order in which it runs."""

    def __init__(self) -> None:
        self.read: set[str] = set()  # before the code itself bound them
        self.bound: set[str] = set()
        self.changed: set[str] = set()
        self.imported: set[str] = set()  # top-level packages

    def add(self, root: Any) -> None:
        pending = _children(root)
        for _ in range(_MOST_NODES):
            if not pending:
                break
            node = pending.pop()
            kind = type(node)
            if kind is ast.Name:
                if type(node.ctx) is not ast.Load:
                    self.bound.add(node.id)
                elif node.id not in self.bound:
                    self.read.add(node.id)
            elif kind in _SCOPES:
                self._add_scope(node)
            elif kind is not ast.Constant:
                self._add_effect(node)
                pending += _children(node)

    def _add_scope(self, node: Any) -> None:
        inner = Names()
        inner.add(node)
        self.read |= inner.read - self.bound
        self.imported |= inner.imported
        if isinstance(node, _DEFINITIONS):
            self.bound.add(node.name)

    def _add_effect(self, node: Any) -> None:
        kind = type(node)
        if kind is ast.Attribute or kind is ast.Subscript:
            if type(node.ctx) is not ast.Load:
                self._change(node)
        elif kind is ast.Call:
            if type(node.func) is ast.Attribute and (
                node.func.attr in _CHANGING_METHODS or any(keyword.arg == "inplace" for keyword in node.keywords)
            ):
                self._change(node.func)
        elif kind is ast.AugAssign:
            if type(node.target) is ast.Name and node.target.id not in self.bound:
                self.read.add(node.target.id)
            self._change(node.target)
        elif kind is ast.arg:
            self.bound.add(node.arg)
        elif kind is ast.Import:
            self.imported.update(alias.name.partition(".")[0] for alias in node.names)
            self.bound.update(alias.asname or alias.name.partition(".")[0] for alias in node.names)
        elif kind is ast.ImportFrom:
            self.imported.add((node.module or "").partition(".")[0])
            self.bound.update(alias.asname or alias.name for alias in node.names)

    def _change(self, node: Any) -> None:
        while type(node) is ast.Attribute or type(node) is ast.Subscript:
            node = node.value
        if type(node) is ast.Name:
            self.changed.add(node.id)


def _children(node: Any) -> list[Any]:
    """Return them with the first to run last."""
    children: list[Any] = []
    for field in _ORDER.get(type(node), node._fields):
        value = getattr(node, field, None)
        if type(value) is list:
            children += [each for each in value if isinstance(each, ast.AST)]
        elif isinstance(value, ast.AST) and value._fields:
            children.append(value)
    children.reverse()
    return children


of_cell = Names()


def note(tree: Any) -> None:
    """Count a tree as part of the running cell."""
    try:
        of_cell.add(tree)
    except RecursionError:
        pass  # the compiler has the last word on such code


def take() -> Names:
    global of_cell
    taken, of_cell = of_cell, Names()
    return taken
