"""The programs that a command line starts, as targets for policy rules."""

from __future__ import annotations

import os
import re
import shlex
import shutil

from amkernel._policy.rules import Target, slashed

_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "cmd")
_SCRIPT_FLAG = re.compile(r"-[a-z]*c|/[cC]")
_SEPARATORS = ";|&()`\n"
_GRAMMAR = re.compile(r"\w+=.*|if|then|else|elif|fi|while|until|do|done|exec|[!{}$]", re.DOTALL)
_LAUNCHERS = ("sudo", "env", "nohup", "time", "xargs")  # the next word is a program too


def shell_line(script: str) -> list[str]:
    return ["cmd", "/c", script] if os.name == "nt" else ["sh", "-c", script]


def split(line: str) -> list[str]:
    """Split as a shell does, with its operators as words of their own."""
    lexer = shlex.shlex(line.replace("\\\n", " "), posix=True, punctuation_chars=_SEPARATORS + "<>")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    if os.name == "nt":
        lexer.escape = ""
    try:
        return list(lexer)
    except ValueError:  # an open quote, such as an apostrophe in a here-document
        return split(line.replace("'", " ").replace('"', " ").rstrip("\\"))


def command_targets(words: list[str], folder: str = "", depth: int = 4) -> list[Target]:
    """Return the program, and those that can be seen in its arguments if it is a shell or a launcher."""
    if not words:
        return []
    program, arguments = words[0], words[1:]
    name = os.path.basename(program)
    if os.name == "nt":
        name = name.lower().removesuffix(".exe")
    path = os.path.join(folder, program) if os.path.dirname(program) else shutil.which(program)
    spellings = [name, *([slashed(os.path.abspath(path)), slashed(os.path.realpath(path))] if path else [])]
    targets = [Target("spawn", shlex.join(words), [" ".join([each, *arguments]) for each in spellings])]
    inner: list[list[str]] = []
    if name in _LAUNCHERS:
        inner = _simple_commands(arguments)
    elif name in _SHELLS:
        flag = next((i for i, word in enumerate(arguments) if _SCRIPT_FLAG.fullmatch(word)), len(arguments))
        script = arguments[flag + 1 :] if name == "cmd" else arguments[flag + 1 : flag + 2]
        inner = _simple_commands(split(" ".join(script)))
    for command in inner if depth else []:
        targets += command_targets(command, folder, depth - 1)
    return targets


def _simple_commands(words: list[str]) -> list[list[str]]:
    commands: list[list[str]] = [[]]
    for word in words:
        if word and not word.strip(_SEPARATORS):
            commands.append([])
        elif commands[-1] or not (word.startswith("-") or _GRAMMAR.fullmatch(word)):
            commands[-1].append(word)
    return commands
