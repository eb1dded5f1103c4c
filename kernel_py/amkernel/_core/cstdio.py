"""C's own stdout buffer, reached through `_ctypes`, which loads in a fraction of the time of `ctypes`."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_LINE_BUFFERED = 1  # _IOLBF

_fflush: Any = None
_stdout: Any = None  # None, as NULL, makes fflush take every stream


def install() -> None:
    """Find fflush, and have printf deliver each line at once, in order with print and ahead of a crash."""
    global _fflush, _stdout
    try:
        ffi: Any = __import__("_ctypes")
        handle = ffi.LoadLibrary("ucrtbase") if sys.platform == "win32" else ffi.dlopen(None)
        library = type("Library", (), {"_handle": handle})
        pointer: Any = type("Pointer", (ffi._SimpleCData,), {"_type_": "P"})
        function = type("Function", (ffi.CFuncPtr,), {"_flags_": ffi.FUNCFLAG_CDECL, "_restype_": pointer})
        _fflush = function(("fflush", library))
        if sys.platform != "win32":
            _stdout = pointer.in_dll(library, "__stdoutp" if sys.platform == "darwin" else "stdout")
            function(("setvbuf", library))(_stdout, None, _LINE_BUFFERED, pointer(0))
    except (ImportError, AttributeError, OSError, ValueError):
        pass  # a Python built without ctypes: C's output then comes when its buffer fills


def flush() -> None:
    if _fflush is not None:
        _fflush(_stdout)
