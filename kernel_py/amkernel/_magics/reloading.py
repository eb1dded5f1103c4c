"""%autoreload and %aimport."""

from __future__ import annotations

from amkernel._editing import autoreload as reloader
from amkernel._errors import UsageError
from amkernel._magics.use import Use

_MODES = {
    **dict.fromkeys(("0", "off"), reloader.NEVER),
    **dict.fromkeys(("1", "explicit"), reloader.LISTED),
    **dict.fromkeys(("2", "all", "3", "complete"), reloader.ALL),
}


def autoreload(use: Use) -> None:
    """%autoreload reloads changed modules now. With 2 it does so before each cell, with 1 only for those of %aimport.

    With 0 it never does, and edited functions are no longer put in place either.
    """
    _, words = use.options("pl", "print", "log", "hide-errors", "full")
    choice = " ".join(words).lower() or "now"
    if choice != "now" and choice not in _MODES:
        raise UsageError(
            "%autoreload takes nothing (reload now), 2 (before each cell), 1 (those of %aimport) or 0 (never)"
        )
    reloader.mode = _MODES.get(choice, reloader.mode)
    reloader.reload(all_stale=choice == "now")


def aimport(use: Use) -> None:
    """%aimport NAME, … imports modules and has them reloaded before each cell; %aimport -NAME exempts one."""
    names = use.line.partition("#")[0].replace(",", " ").split()
    for name in names:
        if not name.startswith("-"):
            use.frame.f_globals[name.partition(".")[0]] = __import__(name)
        reloader.listed[name.removeprefix("-")] = not name.startswith("-")
    if not names:
        print(*(name if wanted else f"-{name}" for name, wanted in reloader.listed.items()))
