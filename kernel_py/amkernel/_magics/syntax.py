"""Notebook syntax: Markdown fences, a cell indented as a whole, `!command` and `%magic`.

Only a cell that is not valid Python comes here. Each magic is masked by a name of the same length, which is
replaced in the parsed tree, so every line and column of a traceback still points into what the user wrote.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import Any

from amkernel._core import compile, sources

_FENCED = re.compile(r"(\s*)(`{3,}|~{3,})[ \t]*[\w+-]*[ \t]*(\n.*?)[ \t]*\2[`~]*\s*", re.DOTALL)
_FIRST_INDENT = re.compile(r"^([ \t]*)[^\s#]", re.MULTILINE)
_MAGIC = re.compile(r"[ \t]*(?:\w[\w., \t]*=[ \t]*)?((?:!|%+[A-Za-z]|pip3? install )(?:\\\n|[^\n])*)")
_TOKEN = re.compile(
    r"""\#[^\n]* | \\\n | [\n()\[\]{}]
    | '''(?:\\.|[^\\])*?(?:'''|\Z) | \"\"\"(?:\\.|[^\\])*?(?:\"\"\"|\Z)
    | '(?:\\.|[^\\'\n])*'? | "(?:\\.|[^\\"\n])*"? """,
    re.VERBOSE | re.DOTALL,
)
_KNOWN = ("pip", "cd", "time", "whos", "matplotlib")
_MAX_MAGICS = 10_000


def parse(original: str, filename: str) -> tuple[Any, str]:
    """Return the cell's tree and the text to which its positions refer."""
    text = _unwrap(original)
    sources.remember(filename, text)
    magics: dict[int, tuple[str, str]] = {}
    masked, position, line = [], 0, 1
    for start, end in _find_magics(text):
        line += text.count("\n", position, start)
        magic = text[start:end].rstrip()
        magics[line] = _split(magic.replace("\\\n", " "), filename, line)
        if len(magics) > _MAX_MAGICS:
            raise SyntaxError(f"a cell can hold at most {_MAX_MAGICS:,} magics", (filename, line, 0, None))
        continuations = text.count("\n", start, end)
        masked += [text[position:start], "_" * len(magic.partition("\n")[0].encode()), "\n" * continuations]
        position, line = end, line + continuations
    tree = compile.parse("".join(masked) + text[position:], filename)
    try:
        return _Unmasker(magics, filename).visit(tree) if magics else tree, text
    except SyntaxError as error:
        raise error.with_traceback(None) from None  # without the frames of ast's visitor


def _split(magic: str, filename: str, line: int) -> tuple[str, str]:
    """Return the name of the magic's function, and its argument."""
    if magic.startswith("!"):
        return "shell", magic[1:]
    word, argument = (*magic.split(None, 1), "")[:2]
    name = word[1:] if word.startswith("%") else "pip"
    if name not in _KNOWN:
        known = ", ".join(f"%{each}" for each in _KNOWN)
        message = f"{word} is not supported. The magics here are !command, {known}; use Python for the rest"
        raise SyntaxError(message, (filename, line, 0, None))
    return name, argument


def _unwrap(text: str) -> str:
    """Remove a fence and a common indent. Every line keeps its number."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if text.rstrip().endswith(("```", "~~~")) and (fenced := _FENCED.fullmatch(text)):
        text = "\n" * fenced[1].count("\n") + fenced[3]
    first = _FIRST_INDENT.search(text)
    return "\n".join(line.removeprefix(first[1]) for line in text.split("\n")) if first else text


def _find_magics(text: str) -> Iterator[tuple[int, int]]:
    """Look only where a statement begins: never inside a string, brackets or a continued line."""
    position = 0
    while position < len(text):
        if magic := _MAGIC.match(text, position):
            yield magic.span(1)
            position = magic.end() + 1
        else:
            position = _end_of_statement(text, position)


def _end_of_statement(text: str, position: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, position):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if token[0] == "\n" and depth <= 0:
            return token.end()
    return len(text)


class _Unmasker(ast.NodeTransformer):
    def __init__(self, magics: dict[int, tuple[str, str]], filename: str) -> None:
        self._magics = magics
        self._filename = filename

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.expr):
            return node
        if not isinstance(node, (ast.Expr, ast.Assign)) or node.lineno not in self._magics:
            return self.generic_visit(node)
        name, argument = self._magics[node.lineno]
        if name == "time":
            return self._timed(node, argument)
        assigned = isinstance(node, ast.Assign)
        node.value = _call("capture" if assigned and name == "shell" else name, node.value, argument)
        # Inside an `if`, the call is not the cell's last expression, and so gives no result.
        return node if assigned else _located(ast.If(ast.Constant(True), [node], []), node)

    def _timed(self, node: ast.Expr | ast.Assign, source: str) -> ast.stmt:
        mask = node.value
        try:
            body = compile.parse(source, self._filename).body
        except SyntaxError as error:
            raise self._error(f"%time takes Python code: {error.msg}", node.lineno) from None
        for child in (child for statement in body for child in ast.walk(statement) if hasattr(child, "lineno")):
            ast.copy_location(child, mask)
        timer = _call("Timer", mask)
        if len(body) == 1 and isinstance(body[0], ast.Expr) and not source.endswith(";"):
            node.value = _located(ast.Call(ast.Attribute(timer, "stop", ast.Load()), [body[0].value], []), mask)
            return node
        if not body or isinstance(node, ast.Assign):
            raise self._error("%time needs something to time, as in: %time total = sum(values)", node.lineno)
        statement: ast.stmt = _located(ast.With([ast.withitem(timer)], body), node)
        return statement

    def _error(self, message: str, line: int) -> SyntaxError:
        return SyntaxError(message, (self._filename, line, 0, None))


def _call(function: str, place: ast.AST, *arguments: str) -> Any:
    call: Any = ast.parse(f"__import__('amkernel._magics')._magics.{function}()", mode="eval").body
    call.args = [ast.Constant(argument) for argument in arguments]
    for child in ast.walk(call):
        ast.copy_location(child, place)
    return call


def _located(node: ast.AST, place: ast.AST) -> Any:
    return ast.fix_missing_locations(ast.copy_location(node, place))
