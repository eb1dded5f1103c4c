"""Policy rules, and the targets that they are matched against. The Go side has turned the globs into expressions."""

from __future__ import annotations

import os
import re
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Target:
    """One thing that an operation acts on.

    Any of its `names` makes a rule that denies or asks apply. Only a name in `true_names` makes one that allows
    apply, so a link in an allowed folder does not open what it points to.
    """

    def __init__(self, operation: str, shown: str, names: list[str], true_names: list[str] | None = None) -> None:
        self.operation = operation
        self.shown = shown
        self.names = names
        self.true_names = true_names or names
        self.root = shown  # the top of the tree that it was found in

    def child(self, relative: str) -> Target:
        """Return the same operation on a path below this one."""
        tail = "/" + slashed(relative)
        names, true_names = ([name + tail for name in each] for each in (self.names, self.true_names))
        child = Target(self.operation, self.shown + tail, names, true_names)
        child.root = self.root
        return child


class Rule:
    def __init__(self, config: dict[str, str]) -> None:
        self.name, self.action = config["name"], config["action"]
        ignores_case = sys.platform in ("win32", "darwin") and config["on"] != "import"
        flags = re.DOTALL | (re.IGNORECASE if ignores_case else 0)
        self.pattern = re.compile(config["pattern"], flags) if config["pattern"] else None

    def matches(self, target: Target) -> bool:
        names = target.true_names if self.action == "allow" else target.names
        return self.pattern is None or any(map(self.pattern.fullmatch, names))


class Rules:
    def __init__(self, config: dict[str, Any]) -> None:
        self._gateway = config.get("gateway")
        self.by_operation: dict[str, list[Rule]] = {}
        for rule in config["rules"]:
            self.by_operation.setdefault(rule["on"], []).append(Rule(rule))

    def first_match(self, target: Target) -> Rule | None:
        if target.operation == "connect" and target.shown == self._gateway:
            return None
        return next((rule for rule in self.by_operation.get(target.operation, ()) if rule.matches(target)), None)


def slashed(path: str) -> str:
    return path.replace(os.sep, "/")


def path_target(operation: str, path: str, *, follow: bool = True) -> Target:
    """With follow=False the operation acts on a link itself, as deleting does."""
    folder, name = os.path.split(path)
    if follow or name in ("", ".", ".."):
        real = slashed(os.path.realpath(path))
    else:
        real = slashed(os.path.join(os.path.realpath(folder), name))
    written = slashed(os.path.abspath(path))
    return Target(operation, real, [real] if written == real else [real, written], [real])


def tree(top: Target, contents_of: str) -> list[Target]:
    """Return a target, and one below it for each entry of a folder."""
    targets = [top]
    if not os.path.islink(contents_of):
        for folder, folders, files in os.walk(contents_of):
            inside = folder[len(contents_of) :].lstrip(os.sep)
            targets += [top.child(os.path.join(inside, name)) for name in folders + files]
    return targets


def host_target(host: str, port: object, looked_up_as: str | None = None) -> Target:
    hosts = [each.lower().rstrip(".") for each in (looked_up_as, host) if each is not None]
    if any(each in _LOOPBACK for each in hosts):
        hosts += _LOOPBACK
    names = [f"[{each}]:{port}" if ":" in each else f"{each}:{port}" for each in hosts]
    return Target("connect", names[0], names)


def import_targets(module: str, members: Any = ()) -> list[Target]:
    """`from a import b` counts as `a.b`, which a rule for `a` covers too."""
    if module.partition(".")[0] == "amkernel":  # the helpers, which magics import too
        return []
    names = [module if member == "*" else f"{module}.{member}" for member in members or ("*",)]
    return [Target("import", name, [name]) for name in names]
