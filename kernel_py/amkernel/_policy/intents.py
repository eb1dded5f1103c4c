"""The operations that can be seen in a script's text, following its imports, aliases and constants."""

from __future__ import annotations

import ast
import os
import re
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from amkernel._policy.commands import command_targets, shell_line
from amkernel._policy.rules import Target, host_target, import_targets, path_target, tree

_MAX_TEXT = 100_000  # `s = s + s` doubles on every line
_UNNAMEABLE = re.compile(r"[\0\ud800-\udfff]")  # the system cannot be asked about a path with these


class Intent(NamedTuple):
    line: int
    operation: str
    targets: list[Target] | None  # None if only running the script would tell


class _Global(NamedTuple):
    """A module, function or method, by its full name."""

    name: str
    bound: tuple[Any, ...] = ()  # the object of a method


class _Object(NamedTuple):
    kind: str
    path: str | None = None


# What each function does with its leading arguments. "move" deletes a tree; "open" depends on the mode.
_SIGNATURES = {
    "open io.open codecs.open gzip.open bz2.open lzma.open Path.open": "open",
    "read amkernel.read os.listdir os.scandir os.walk pandas.read_csv pandas.read_json numpy.load": "read",
    "Path.read_text Path.read_bytes Path.iterdir Path.glob Path.rglob": "read",
    "write amkernel.write os.mkdir os.makedirs os.chmod os.chown os.truncate os.utime numpy.save": "write",
    "Path.write_text Path.write_bytes Path.touch Path.mkdir Path.chmod Path.symlink_to": "write",
    "os.remove os.unlink os.rmdir os.removedirs Path.unlink Path.rmdir": "delete",
    "shutil.rmtree": "move",
    "os.rename os.replace shutil.move Path.rename Path.replace": "move write",
    "shutil.copy shutil.copy2 shutil.copyfile shutil.copytree": "read write",
    "os.symlink os.link": "- write",
    "subprocess.run subprocess.call subprocess.check_call subprocess.check_output subprocess.Popen": "spawn",
    "os.system os.popen subprocess.getoutput subprocess.getstatusoutput asyncio.create_subprocess_shell": "shell",
    "os.execv os.execvp os.execve os.posix_spawn os.posix_spawnp": "- spawn",
    "socket.create_connection urllib.request.urlopen urllib.request.urlretrieve": "connect",
    "requests.get requests.post requests.put requests.patch requests.delete requests.head": "connect",
    "httpx.get httpx.post httpx.put httpx.patch httpx.delete httpx.head": "connect",
    "Socket.connect Socket.connect_ex requests.request httpx.request": "- connect",
    "__import__ importlib.import_module": "import",
}
_ROLES = {name: roles.split() for names, roles in _SIGNATURES.items() for name in names.split()}
_MCP_CALLS = ("amkernel.mcp.call", "amkernel.mcp.acall", "amkernel.mcp.read")
_KEYWORDS = (("file", "path", "name", "src", "args", "url", "address", "command"), ("dst", "target", "url"))
_OPERATIONS = {"move": "delete", "shell": "spawn"}


def find_intents(module: ast.AST) -> list[Intent]:
    reader = _Reader()
    reader.visit(module)
    return reader.intents


class _Reader(ast.NodeVisitor):
    """Visiting an expression returns its value as far as that is known, or None."""

    def __init__(self) -> None:
        self.intents: list[Intent] = []
        self._names: dict[str, Any] = {}

    def visit_Import(self, node: ast.Import) -> None:
        for alias in node.names:
            self.intents.append(Intent(node.lineno, "import", import_targets(alias.name)))
            top = alias.name.split(".")[0]
            self._names[alias.asname or top] = _Global(alias.name if alias.asname else top)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        module = "." * node.level + (node.module or "")
        if not node.level:
            self.intents.append(Intent(node.lineno, "import", import_targets(module, [a.name for a in node.names])))
        for alias in node.names:
            self._names[alias.asname or alias.name] = _Global(f"{module}.{alias.name}")
            if alias.name == "*":
                self._names.update({n.split(".")[-1]: _Global(n) for n in _ROLES if n.rpartition(".")[0] == module})

    def visit_FunctionDef(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef) -> None:
        outer = self._names
        outer[getattr(node, "name", "")] = None
        self._names = dict(outer)
        self.generic_visit(node)
        self._names = outer

    visit_AsyncFunctionDef = visit_Lambda = visit_ClassDef = visit_FunctionDef

    def visit_arg(self, node: ast.arg) -> None:
        self._names[node.arg] = None

    def visit_Assign(self, node: ast.Assign) -> None:
        self._bind(node.targets, node.value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        self._bind([node.target], node.value)

    def visit_withitem(self, node: ast.withitem) -> None:
        self._bind([node.optional_vars] if node.optional_vars else [], node.context_expr)

    def _bind(self, targets: list[ast.expr], expression: ast.expr | None) -> None:
        value = expression and self.visit(expression)
        for target in targets:
            self.visit(target)
            if isinstance(target, ast.Name):
                self._names[target.id] = value

    def visit_Name(self, node: ast.Name) -> Any:
        if not isinstance(node.ctx, ast.Load):
            self._names[node.id] = None
        return self._names.get(node.id, _Global(node.id))

    def visit_Constant(self, node: ast.Constant) -> Any:
        return node.value

    def visit_List(self, node: ast.List | ast.Tuple) -> list[Any]:
        return [self.visit(element) for element in node.elts]

    visit_Tuple = visit_List

    def visit_Attribute(self, node: ast.Attribute) -> _Global | None:
        owner = self.visit(node.value)
        if isinstance(owner, _Object):
            return _Global(f"{owner.kind}.{node.attr}", (owner,))
        return _Global(f"{owner.name}.{node.attr}".removeprefix("builtins.")) if isinstance(owner, _Global) else None

    def visit_JoinedStr(self, node: ast.JoinedStr) -> str | None:
        return _combine("".join, [self.visit(part) for part in node.values])

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Any:
        value = self.visit(node.value)
        return value if node.conversion < 0 and node.format_spec is None else None

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        parts = [self.visit(node.left), self.visit(node.right)]
        if isinstance(node.op, ast.Div) and any(isinstance(part, _Object) for part in parts):
            return _Object("Path", _combine(_join, parts))
        return _combine("".join, parts) if isinstance(node.op, ast.Add) else None

    def visit_Call(self, node: ast.Call) -> Any:
        function = self.visit(node.func)
        arguments = [self.visit(argument) for argument in node.args]
        keywords = {keyword.arg: self.visit(keyword.value) for keyword in node.keywords}
        if not isinstance(function, _Global):
            return None
        arguments[:0] = function.bound
        if function.name in _MCP_CALLS:
            target = _combine("/".join, [*arguments, None, None][:2])
            self.intents.append(Intent(node.lineno, "mcp", [Target("mcp", target, [target])] if target else None))
        for position, role in enumerate(_ROLES.get(function.name, ())):
            by_keyword = (keywords[name] for name in _KEYWORDS[position] if name in keywords)
            value = arguments[position] if position < len(arguments) else next(by_keyword, None)
            for each in _refine(role, arguments, keywords):
                self.intents.append(Intent(node.lineno, _OPERATIONS.get(each, each), _targets(each, value)))
        return _result(function.name, arguments)


def _text(value: Any) -> str | None:
    text = value.path if isinstance(value, _Object) else value
    return text if isinstance(text, str) and len(text) < _MAX_TEXT and not _UNNAMEABLE.search(text) else None


def _combine(how: Any, values: list[Any]) -> str | None:
    texts = [_text(value) for value in values]
    return None if None in texts else str(how(texts))


def _join(parts: list[str]) -> str:
    return os.path.join("", *parts)


def _result(function: str, arguments: list[Any]) -> Any:
    if function in ("pathlib.Path", "Path.joinpath", "Path.resolve"):
        return _Object("Path", _combine(_join, arguments))
    if function in ("pathlib.Path.home", "Path.expanduser"):
        return _Object("Path", _result("os.path.expanduser", arguments or ["~"]))
    if function == "os.path.expanduser":
        return _combine(lambda parts: os.path.expanduser(_join(parts)), arguments)
    if function in ("os.path.join", "os.path.abspath", "str"):
        return _combine(_join, arguments)
    if function in ("__import__", "importlib.import_module") and arguments and (name := _text(arguments[0])):
        return _Global(name.split(".")[0] if function == "__import__" else name)
    return _Object("Socket") if function == "socket.socket" else None


def _refine(role: str, arguments: list[Any], keywords: dict[str | None, Any]) -> list[str]:
    if role == "open":
        mode = _text(arguments[1] if len(arguments) > 1 else keywords.get("mode", "r")) or "r+"
        return [each for each, letters in (("read", "r"), ("write", "wax+")) if set(letters) & set(mode)]
    if role == "spawn" and keywords.get("shell"):
        return ["shell"]
    return [] if role == "-" else [role]


def _targets(role: str, value: Any) -> list[Target] | None:
    text = _text(value)
    if role == "spawn":
        words = [_text(word) for word in (value if isinstance(value, list) else [value])]
        return command_targets([word or "…" for word in words]) if words and words[0] else None
    if role == "connect" and isinstance(value, list) and len(value) > 1 and isinstance(value[1], int):
        return [host_target(value[0], value[1])] if isinstance(value[0], str) else None
    if text is None:
        return None
    if role == "connect":
        return _url_targets(text)
    if role == "shell":
        return command_targets(shell_line(text))
    if role == "import":
        return import_targets(text)
    if role == "move":
        return _deleted_tree(text)
    return [path_target(role, text, follow=role != "delete")]


@cache
def _deleted_tree(path: str) -> list[Target]:
    return tree(path_target("delete", path, follow=False), path)


def _url_targets(url: str) -> list[Target] | None:
    try:
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
    except ValueError:
        return None
    return [host_target(parts.hostname, port)] if parts.hostname else None
