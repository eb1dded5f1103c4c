"""Ordinary instances, which are nothing but their attributes and items. They are read without running their code."""

from __future__ import annotations

import copyreg
import types
from collections.abc import Callable
from typing import Any

from amkernel._by_value import classes
from amkernel._by_value.base import Call, Reduction, in_two_steps

HOOKS = ("__reduce_ex__", "__reduce__", "__getstate__", "__getnewargs_ex__", "__getnewargs__")

_NEW = vars(copyreg)["__newobj__"]


def definer(kind: type, name: str) -> type | None:
    """The class that gives kind this attribute."""
    return next((base for base in kind.__mro__ if name in vars(base)), None)


def rule_for(kind: type) -> Callable[[Any], Reduction] | None:
    native: Any = next(base for base in kind.__mro__ if not classes.is_written_in_python(base))
    if native not in (object, list, dict) or kind is native or kind in copyreg.dispatch_table:
        return None
    if any(definer(kind, hook) not in (object, None) for hook in HOOKS):
        return None
    members = [item for base in kind.__mro__ for item in vars(base).items()]
    slots = {name: member for name, member in members if type(member) is types.MemberDescriptorType}
    slots.pop("__weakref__", None)
    dictionary = next((m for name, m in members if name == "__dict__" and type(m) is types.GetSetDescriptorType), None)
    if kind.__dictoffset__ and dictionary is None:
        return None
    restores_itself = definer(kind, "__setstate__") is not None
    intercepts = definer(kind, "__getattr__") or definer(kind, "__getattribute__") is not native
    # A cell's own __new__ may want arguments. A library's may know of instances that must be used again.
    create = create_empty if definer(kind, "__new__") is not native and classes.needs_copy(kind) else _NEW
    arguments = (kind,) if create is _NEW else (kind, native)

    def reduce_simply(obj: Any) -> Reduction:
        return create, arguments, dictionary and dictionary.__get__(obj) or None

    def reduce(obj: Any) -> Reduction:
        attributes, values = dictionary and dictionary.__get__(obj), _slot_values(obj, slots)
        items = None if native is object else list.copy(obj) if native is list else dict(dict.items(obj))
        if not restores_itself:
            return in_two_steps(create, arguments, fill, (attributes, values, items))
        state = (attributes or None, values) if values else attributes or None
        pairs = iter(items.items()) if isinstance(items, dict) else None
        return create, arguments, state, iter(items) if isinstance(items, list) else None, pairs

    return reduce if slots or intercepts or native is not object else reduce_simply


def _slot_values(obj: object, slots: dict[str, Any]) -> dict[str, Any]:
    values = {}
    for name, slot in slots.items():
        try:
            values[name] = slot.__get__(obj)
        except AttributeError:
            pass
    return values


def split(obj: object, reduction: Reduction) -> tuple[Reduction, Call] | None:
    """An ordinary instance's reduction as a creation and a filling, if the instance can wait empty for the latter."""
    kind = type(obj)
    if type(reduction) is not tuple or reduction[0] not in (_NEW, create_empty) or definer(kind, "__setstate__"):
        return None
    hasher = definer(kind, "__hash__")
    if hasher not in (object, None) and vars(hasher)["__hash__"] is not None:
        return None
    if len(reduction) == 3 and type(reduction[2]) is dict:
        return reduction[:2], Call(fill, obj, (reduction[2], {}, None))
    return (reduction[:2], Call(fill, obj, reduction[2])) if reduction[-1] is fill else None


def create_empty(cls: type, native: Any) -> Any:
    return native.__new__(cls)


def fill(obj: Any, state: tuple[Any, dict[str, Any], Any]) -> None:
    attributes, slots, items = state
    if attributes is obj:  # the usual way to give a dictionary attributes
        object.__setattr__(obj, "__dict__", obj)
    elif attributes is not None:
        object.__getattribute__(obj, "__dict__").update(attributes)
    for name, value in slots.items():
        object.__setattr__(obj, name, value)
    if type(items) is list:
        list.extend(obj, items)
    elif items:
        dict.update(obj, items)
