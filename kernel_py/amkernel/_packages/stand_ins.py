"""Tells uv what the Python under an overlay has.

uv looks only in the environment that it installs into. It would fetch a second, newer NumPy to put in front of the one
that the system's SciPy was built for, and that the kernel may have imported. So for the time of an install, each of the
base's distributions has an entry in the overlay, with its requirements and no files.
"""

from __future__ import annotations

import os
import re
import shutil
import sys
from importlib import metadata

_housekeeping = True  # exempt from the operator's policy

_MARK = "STAND_IN"
_NAME = re.compile(r"[A-Za-z0-9]+([-_.]+[A-Za-z0-9]+)*")
_VERSION = re.compile(
    r"\d+(\.\d+)*((a|b|rc)\d+)?(\.post\d+)?(\.dev\d+)?(\+[a-z0-9]+(\.[a-z0-9]+)*)?"
)  # uv refuses others


def add(site_packages: str) -> None:
    seen = set()
    for distribution in metadata.distributions(path=[site_packages, *(p for p in sys.path if p.endswith("-packages"))]):
        try:
            headers, requirements = distribution.metadata, distribution.requires or []
            name, version = headers["Name"], headers["Version"]
            key = re.sub(r"[-_.]+", "_", name).lower()
        except (OSError, ValueError, TypeError, KeyError, AttributeError):  # damaged, so uv had better install it
            continue
        if key in seen or not _NAME.fullmatch(name):
            continue
        seen.add(key)
        if str(distribution.locate_file("")) != site_packages and _VERSION.fullmatch(version or ""):
            lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
            lines += [f"Provides-Extra: {extra}" for extra in headers.get_all("Provides-Extra") or []]
            lines += [f"Requires-Dist: {requirement}" for requirement in requirements]
            _write(site_packages, f"{key}-{version}.dist-info", "\n".join(lines) + "\n")


def _write(site_packages: str, folder: str, description: str) -> None:
    contents = {_MARK: "", "METADATA": description, "WHEEL": "Wheel-Version: 1.0\nTag: py3-none-any\n"}
    contents["RECORD"] = "".join(f"{folder}/{name},,\n" for name in (*contents, "RECORD"))
    os.makedirs(os.path.join(site_packages, folder), exist_ok=True)
    for name, text in contents.items():
        with open(os.path.join(site_packages, folder, name), "w", encoding="utf-8") as file:
            file.write(text)


def remove(site_packages: str) -> None:
    for name in os.listdir(site_packages):
        if name.endswith(".dist-info") and os.path.exists(os.path.join(site_packages, name, _MARK)):
            shutil.rmtree(os.path.join(site_packages, name))
