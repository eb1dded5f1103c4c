"""What a new kernel does about packages. It is loaded at every start, so the rest loads when a cell calls for it."""

from __future__ import annotations

from amkernel._core import hooks, installs, notices


def install() -> None:
    installs.enter_overlay()
    hooks.before_cell.append(_before_cell)


def _before_cell(text: str, _execution: int) -> None:
    try:
        _look_at(text)
    except Exception as error:  # the cell may need none of this
        notices.add(f"The kernel's packages could not be looked at: {error!r}.")


def _look_at(text: str) -> None:
    if "# /// script" in text:
        from amkernel._packages import script_header

        if notice := script_header.notice(text):
            notices.add(notice)
    if "pip" in text and any(f"pip{end}" in text.replace("%pip", "") for end in " 3'\""):
        from amkernel._packages import pip_program

        pip_program.offer()
