"""The dependencies in a script's `# /// script` header (PEP 723)."""

from __future__ import annotations

import ast
import operator
import re
import shlex

from amkernel._core import packages

_MAX_HEADER = 20_000
_BLOCK = re.compile(r"^# /// script[ \t]*\r?\n((?:#(?: .*|\r?)\n)+?)# ///[ \t]*\r?$", re.MULTILINE)
# TOML's array of strings is also Python's, comments included.
_DEPENDENCIES = re.compile(r"""^[ \t]*dependencies\s*=\s*(\[(?:"[^"\n]*"|'[^'\n]*'|#.*\n|[\s,])*\])""", re.MULTILINE)
# Nothing that would end the advised line, or that %pip would take for a variable.
_REQUIREMENT = re.compile(r" *([A-Za-z0-9][\w.-]*)(?![\w.-]) *(?:\[[\w., -]*\])?([\w .,*<>=!~+@:/#%?&()-]*)", re.ASCII)
_CLAUSE = re.compile(r"\s*(==|!=|>=|<=|~=|>|<)\s*(\d{1,9}(?:\.\d{1,9})*)(\.\*)?\s*")
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
}


def dependencies(text: str) -> list[str]:
    start = text.find("# /// script")
    block = _BLOCK.search(text[start : start + _MAX_HEADER]) if start >= 0 else None
    listed = block and _DEPENDENCIES.search(re.sub(r"(?m)^# ?", "", block[1]))
    try:
        return list(ast.literal_eval(listed[1])) if listed else []
    except (SyntaxError, ValueError):
        return []


def unmet(text: str) -> dict[str, str]:
    """Return by name the requirements that are evidently not met. Those for certain systems only are left out."""
    found = {}
    for requirement in filter(None, map(_REQUIREMENT.fullmatch, dependencies(text))):
        version = packages.versions([requirement[1]])[0].get("version")
        if version is None or not all(_meets(version, clause) for clause in requirement[2].split(",")):
            found[requirement[1]] = requirement[0].strip()
    return found


def notice(text: str) -> str:
    missing = unmet(text).values()
    return f"The script's header asks for what is not installed: %pip install {shlex.join(missing)}" if missing else ""


def _meets(version: str, clause: str) -> bool:
    """Compare release numbers, and give whatever is finer the benefit of the doubt."""
    release, parts = re.match(r"\d{1,9}(\.\d{1,9})*", version), _CLAUSE.fullmatch(clause)
    if not release or not parts:
        return True
    have, wanted = ([int(number) for number in text.split(".")] for text in (release[0], parts[2]))
    have += [0] * (len(wanted) - len(have))
    if parts[1] == "~=":
        return have >= wanted and have[: len(wanted) - 1] == wanted[:-1]
    if parts[3]:
        have = have[: len(wanted)]
    return bool(_COMPARISONS[parts[1]](have, wanted + [0] * (len(have) - len(wanted))))
