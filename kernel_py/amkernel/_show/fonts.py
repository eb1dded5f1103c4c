"""Gives matplotlib's text an installed font for the characters, such as Chinese ones, that its own font lacks."""

from __future__ import annotations

import functools
import logging
import sys
import warnings
from importlib import import_module
from typing import Any

from amkernel._core import notices

_housekeeping = True  # exempt from the operator's policy

_fallbacks: list[tuple[str, str]] = []  # the family and file of each font that has served
_warned: set[str] = set()
_nowhere: set[str] = set()  # characters that no installed font has


def adapt_text(module: Any) -> None:
    def completing(method: Any) -> Any:
        @functools.wraps(method)
        def with_fonts(text: Any, *arguments: Any, **keywords: Any) -> Any:
            if not text.get_text().isascii() and not text.get_usetex():
                _complete(text)
            return method(text, *arguments, **keywords)

        return with_fonts

    logging.getLogger("matplotlib.font_manager").addFilter(_is_news)
    module.Text.draw = completing(module.Text.draw)
    module.Text.get_window_extent = completing(module.Text.get_window_extent)


def _is_news(record: logging.LogRecord) -> bool:
    """A font that is not installed would be reported for every label, and a fallback for the weights that it lacks."""
    message = record.getMessage()
    if record.levelno != logging.WARNING:
        return True
    if message in _warned or any(family in message for family, _ in _fallbacks):
        return False
    _warned.add(message)
    return True


def _complete(text: Any) -> None:
    families = tuple(text.get_fontfamily())
    if text.get_fontproperties().get_file():
        return
    missing = {character for character in text.get_text() if character > "~" and character.isprintable()}
    for family in families:
        missing -= _covered(_file_of(family), missing)
    while wanted := missing - _nowhere:
        font = next((font for font in _fallbacks if _covered(font[1], wanted)), None) or _search(wanted)
        if font is None:
            _nowhere.update(wanted)
            break
        missing -= _covered(font[1], wanted)
        if font[0] not in families:
            # Text with a formula is drawn in the first family alone.
            families = (font[0], *families) if text.get_text().count("$") > 1 else (*families, font[0])
            text.set_fontfamily(list(families))
    if missing:
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from|Matplotlib currently does not support")
        notices.add(
            "No installed font has some characters of a figure's text, so they are drawn as boxes. "
            "Install a font for that script, such as one of the Noto fonts, and reset the kernel."
        )


def _file_of(family: str) -> str:
    fonts = sys.modules["matplotlib.font_manager"]
    try:
        return str(fonts.findfont(fonts.FontProperties(family=[family]), fallback_to_default=False))
    except ValueError:  # it is not installed, and matplotlib will use its default
        return str(fonts.fontManager.defaultFont["ttf"])


@functools.lru_cache(maxsize=16)
def _open(file: str) -> Any:
    return import_module("matplotlib.ft2font").FT2Font(file)


def _covered(file: str, characters: set[str]) -> set[str]:
    try:
        font = _open(file)
    except (OSError, RuntimeError):
        return set()
    return {character for character in characters if font.scalable and font.get_char_index(ord(character))}


def _search(wanted: set[str]) -> tuple[str, str] | None:
    """Find the font that has the most of these characters, an upright sans-serif one if there are several."""
    best = max(_installed(), key=lambda font: len(_covered(font[1], wanted)), default=None)
    if best is None or not _covered(best[1], wanted):
        return None
    _fallbacks.append(best)
    return best


@functools.cache
def _installed() -> list[tuple[str, str]]:
    fonts = sys.modules["matplotlib.font_manager"]
    listed = {entry.fname for entry in fonts.fontManager.ttflist}
    for file in set(fonts.findSystemFonts()) - listed:  # installed since matplotlib made its list
        try:
            fonts.fontManager.addfont(file)
        except Exception:
            continue
    # A last-resort font has a box for every character.
    entries = [each for each in fonts.fontManager.ttflist if "lastresort" not in each.name.lower().replace(" ", "")]
    entries.sort(key=lambda each: (each.style != "normal", each.weight != 400, "Sans" not in each.name, each.name))
    return list(dict.fromkeys((entry.name, entry.fname) for entry in entries))
