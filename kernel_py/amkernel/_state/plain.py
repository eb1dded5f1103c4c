"""What may be saved in the live kernel unasked: objects whose pickling is known to do nothing but read them."""

from __future__ import annotations

import collections
import copyreg
import types

from amkernel._by_value import classes
from amkernel._state.instances import HOOKS, definer

_HARMLESS_PACKAGES = frozenset(
    """
    _ast _collections _ctypes _decimal _io _operator _random _struct _typing amkernel array ast builtins collections
    copyreg dataclasses datetime decimal email enum fractions functools inspect ipaddress itertools json logging
    operator os pathlib posix random re statistics time types typing typing_extensions urllib uuid weakref
    _weakrefset xml zoneinfo
    numpy pandas polars pyarrow scipy sklearn _loss joblib torch
    dateutil pytz matplotlib mpl_toolkits cycler pydantic pydantic_core httpx requests PIL plotly
    """.split()  # noqa: SIM905
)
_CONTAINERS = (dict, list, set, frozenset, collections.deque)


def foreign_hook(kind: type) -> str | None:
    """The name of a method that pickling an instance would run, and that could have effects."""
    registered = copyreg.dispatch_table.get(kind)
    if registered is not None:
        return None if _is_harmless(str(getattr(registered, "__module__", ""))) else "copyreg function"
    names = [*HOOKS, "__getattribute__"]
    if definer(kind, "__getstate__") is None or hasattr(kind, "__slots__") and kind.__dictoffset__ == 0:
        names.append("__getattr__")  # it is asked for __getstate__, and for slots that are empty
    if issubclass(kind, _CONTAINERS):
        names += "__iter__", "items"
    if issubclass(kind, collections.OrderedDict):
        names.append("__getitem__")
    return next((name for name in names if not _is_harmless_method(kind, name)), None)


def _is_harmless_method(kind: type, name: str) -> bool:
    owner = definer(kind, name)
    if owner is None:
        return True
    method = vars(owner)[name]
    if type(method) is types.FunctionType:  # dataclasses and namedtuple put theirs into the user's classes
        return _is_harmless(str(method.__globals__.get("__name__")))
    if owner.__name__ == "cython_function_or_method":  # its __module__ is the functions' own
        return True
    if owner.__module__ == "builtins" and owner.__flags__ & classes.HEAP_TYPE:
        return False  # an extension's class that names no module
    return _is_harmless(str(owner.__module__))


def _is_harmless(module: str) -> bool:
    return module.partition(".")[0] in _HARMLESS_PACKAGES or module == "multiprocessing.pool"
