"""Notebook syntax: Markdown fences, a cell indented as a whole, `!command` and `%magic`.

Only a cell that is not valid Python comes here. Each magic is masked by a name of the same length, which is
replaced in the parsed tree, so every line and column of a traceback still points into what the user wrote.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterator
from typing import Any

from amkernel._core import compile, sources

_FENCED = re.compile(r"(\s*)(`{3,}|~{3,})[ \t]*[\w+-]*[ \t]*(\n.*?)[ \t]*\2[`~]*\s*", re.DOTALL)
_FIRST_INDENT = re.compile(r"^([ \t]*)[^\s#]", re.MULTILINE)
_MAGIC = re.compile(r"[ \t]*(?:\w[\w., \t]*=[ \t]*)?((?:!|%+[A-Za-z]|pip3? install )(?:\\\n|[^\n])*)")
_HELP = re.compile(r"[ \t]*(\?\??[ \t]*%*[\w.*]+|%*[\w.*]+\?\??)[ \t]*(?:#[^\n]*)?(?=\n|\Z)")
_CELL_MAGIC = re.compile(r"((?:[ \t]*(?:#[^\n]*)?\n)*)%%([A-Za-z!][^\s?]*)(?=\s|\Z)([^\n]*)\n?(.*)", re.DOTALL)
_TOKEN = re.compile(
    r"""\#[^\n]* | \\\n | [\n()\[\]{}]
    | '''(?:\\.|[^\\])*?(?:'''|\Z) | \"\"\"(?:\\.|[^\\])*?(?:\"\"\"|\Z)
    | '(?:\\.|[^\\'\n])*'? | "(?:\\.|[^\\"\n])*"? """,
    re.VERBOSE | re.DOTALL,
)
_MAX_MAGICS = 10_000

Objection = Callable[[str], "str | None"]  # why a magic such as "%name" or "%%name" cannot be used, if it cannot


def parse(original: str, filename: str, objection: Objection) -> tuple[Any, str]:
    """Return the cell's tree and the text to which its positions refer."""
    text = _unwrap(original)
    sources.remember(filename, text)
    if whole := _CELL_MAGIC.fullmatch(text):
        return _cell_magic(whole, filename, objection), text
    magics: dict[int, tuple[str, str]] = {}
    masked, position, line = [], 0, 1
    for start, end in _find_magics(text):
        line += text.count("\n", position, start)
        magic = text[start:end].rstrip()
        magics[line] = _split(magic.replace("\\\n", " "))
        if magic.startswith("%%") and not _HELP.fullmatch(magic):
            raise SyntaxError(f"{magic.split()[0]} must be the first line of its cell", (filename, line, 0, None))
        if reason := objection("%" + magics[line][0]):
            raise SyntaxError(reason, (filename, line, 0, None))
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


def _cell_magic(parts: re.Match[str], filename: str, objection: Objection) -> Any:
    before, name, argument, body = parts.groups()
    line = before.count("\n") + 1
    if reason := objection("%%" + name):
        raise SyntaxError(reason, (filename, line, 0, None))
    tree = compile.parse("\n" * (line - 1) + "_" * len(f"%%{name}{argument}".rstrip().encode()), filename)
    body += "\n" if body and not body.endswith("\n") else ""
    tree.body = [_quiet(_call("magic", tree.body[0], name, argument.strip(), body))]
    return tree


def _split(magic: str) -> tuple[str, str]:
    """Return the magic's name and its argument."""
    if magic.startswith("!"):
        return ("sx", magic[2:]) if magic.startswith("!!") else ("!", magic[1:])
    if _HELP.fullmatch(magic):
        return "pinfo2" if "??" in magic else "pinfo", magic.strip("? \t")
    word, argument = (*magic.split(None, 1), "")[:2]
    return word[1:] if word.startswith("%") else "pip", argument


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
        if magic := _HELP.match(text, position) or _MAGIC.match(text, position):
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
        if name == "time" and not _MAGIC.match(argument):
            return self._timed(node, argument)
        assigned = isinstance(node, ast.Assign)
        node.value = _call("magic", node.value, "sx" if assigned and name == "!" else name, argument)
        return node if assigned else _quiet(node.value)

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


def _quiet(call: ast.expr) -> Any:
    return _located(compile.MagicStatement(call), call)


def _located(node: ast.AST, place: ast.AST) -> Any:
    return ast.fix_missing_locations(ast.copy_location(node, place))
