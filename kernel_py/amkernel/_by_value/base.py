"""What the parts of by-value pickling have in common."""

from __future__ import annotations

import sys
from typing import Any, Callable

Reduction = Any  # what __reduce__ returns, or NotImplemented to leave the object to pickle


class Call:
    """Unpickles as the result of a call, made when the unpickler reaches this place."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self._reduction = function, arguments

    def __reduce__(self) -> Reduction:
        return self._reduction


def in_two_steps(
    create: Callable[..., object], arguments: tuple[Any, ...], fill: Callable[[Any, Any], None], state: object
) -> Reduction:
    """A reduction whose state may lead back to the object itself."""
    return create, arguments, state, None, None, fill


def is_importable(obj: Any) -> bool:
    """Whether another process would find obj under its module and name."""
    module = getattr(obj, "__module__", None)
    if module == "__main__" or module not in sys.modules:
        return False
    found: Any = sys.modules[module]
    for part in str(getattr(obj, "__qualname__", None) or getattr(obj, "__name__", "")).split("."):
        found = getattr(found, part, None)
    return found is obj


def main_namespace() -> dict[str, Any]:
    return vars(sys.modules["__main__"])


def annotations_of(owner: Any) -> dict[str, Any]:
    """The annotations of a function or class, as text if they cannot be evaluated."""
    try:
        return dict(owner.__annotations__)
    except Exception:
        if sys.version_info >= (3, 14):
            import annotationlib

            return annotationlib.get_annotations(owner, format=annotationlib.Format.STRING)
        raise
