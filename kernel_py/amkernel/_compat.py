"""Where the things that released snapshots name are now."""

from __future__ import annotations

_MOVED = {
    "amkernel._by_value_base": "amkernel._by_value.base",
    "amkernel._by_value_classes": "amkernel._by_value.classes",
    "amkernel._by_value_functions": "amkernel._by_value.functions",
    "amkernel._by_value_objects": "amkernel._by_value.objects",
    "amkernel._snapshot_process": "amkernel._state.process",
    "amkernel._snapshot_rules": "amkernel._state.rules",
    "amkernel._streams": "amkernel._core.streams",
}


def locate(module: str, name: str) -> tuple[str, str]:
    return _MOVED.get(module, module), name
