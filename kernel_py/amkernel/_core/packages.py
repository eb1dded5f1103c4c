"""Versions of installed distributions."""

from __future__ import annotations

from importlib import metadata

from amkernel._core import imports

_housekeeping = True  # exempt from the operator's policy

_MAX_VERSION = 128


def versions(names: list[str]) -> list[dict[str, str]]:
    with imports.StandardLibraryFirst():
        return [{"name": name, **_look_up(name)} for name in names]


def _look_up(name: str) -> dict[str, str]:
    try:
        distribution = _find(name)
        if distribution is None:
            return {"error": "not installed"}
        text = distribution.read_text("METADATA") or distribution.read_text("PKG-INFO") or distribution.read_text("")
    except UnicodeError:
        return {"error": "invalid metadata"}
    except Exception:
        text = None
    if not text:
        return {"error": "metadata unavailable"}
    headers = text.partition("\n\n")[0].splitlines()
    version = next((line[8:].strip() for line in headers if line.lower().startswith("version:")), "")
    if not 0 < len(version) <= _MAX_VERSION or not version.isprintable():
        return {"error": "invalid metadata"}
    return {"version": version}


def _find(name: str) -> metadata.Distribution | None:
    # Python 3.9 does not treat ".", "-" and "_" alike.
    for spelling in (name, name.replace(".", "_"), name.replace("-", ".").replace("_", ".")):
        for distribution in metadata.distributions(name=spelling):
            return distribution
    return None
