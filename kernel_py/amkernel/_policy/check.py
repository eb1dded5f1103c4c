"""`amkernel check`: a script's syntax errors and the rules that it visibly meets. Nothing in it is run."""

from __future__ import annotations

import ast
import json
import sys

from amkernel._policy.intents import Intent, find_intents
from amkernel._policy.rules import Rules

_MAX_FRAMES = 8000  # a sum of n terms takes 2n; far more would overflow the C stack of older Pythons


def main() -> None:
    """Read the policy as one line of JSON and then the script; write the findings as JSON."""
    rules = Rules(json.loads(sys.stdin.buffer.readline()))
    json.dump(check(sys.stdin.buffer.read(), rules), sys.stdout)


def check(source: bytes, rules: Rules) -> list[dict[str, object]]:
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    try:
        # Some errors, such as `return` outside a function, come only after parsing.
        compile(source, "<script>", "exec", flags, dont_inherit=True)
        module = compile(source, "<script>", "exec", flags | ast.PyCF_ONLY_AST, dont_inherit=True)
    except SyntaxError as error:
        return [{"line": error.lineno or 1, "verdict": "syntax error", "text": error.msg}]
    except (ValueError, RecursionError, MemoryError) as error:
        return [{"line": 1, "verdict": "syntax error", "text": str(error) or "the script is nested too deeply"}]
    sys.setrecursionlimit(_MAX_FRAMES)
    try:
        intents = find_intents(module) if rules.by_operation else []
    except RecursionError:
        return [{"line": 1, "verdict": "may deny", "text": "an expression is nested too deeply to be checked"}]
    return [
        {"line": intent.line, "verdict": verdict, "text": text}
        for intent in sorted(intents, key=lambda intent: intent.line)
        for verdict, text in _judge(intent, rules)
    ]


def _judge(intent: Intent, rules: Rules) -> list[tuple[str, str]]:
    met = {}
    for target in intent.targets or ():
        if (rule := rules.first_match(target)) and rule not in met:
            met[rule] = rule.action, f"rule {rule.name!r}: {target.operation} {target.shown}"
    if intent.targets is None:
        for position, rule in enumerate(rules.by_operation.get(intent.operation, ())):
            text = f"rule {rule.name!r}: {intent.operation}, with a target known only when it runs"
            if position == 0 and rule.pattern is None:
                met[rule] = rule.action, text
            elif rule.action != "allow":
                met[rule] = f"may {rule.action}", text
            if rule.pattern is None:
                break
    return list(met.values())
