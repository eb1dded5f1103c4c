"""What a piece of HTML says, for a reader that cannot draw it."""

from __future__ import annotations

from html.parser import HTMLParser

_MOST_INPUT = 1 << 20
_LONGEST_TEXT = 4000
_UNSEEN = ("script", "style", "template", "noscript")
_BLOCKS = (
    *("p", "div", "br", "hr", "li", "ul", "ol", "dt", "dd", "tr", "table", "caption", "pre", "blockquote", "section"),
    *("h1", "h2", "h3", "h4", "h5", "h6", "title", "summary", "figcaption", "option"),
)
_EMBEDDED = ("img", "iframe", "video", "audio", "canvas", "svg")


def readable(html: bytes | memoryview) -> str:
    reader = _Reader()
    text = str(html[:_MOST_INPUT], "utf-8", "replace")
    cut = len(html) > _MOST_INPUT
    try:
        for start in range(0, len(text), 8192):
            if reader.size > _LONGEST_TEXT:
                cut = True
                break
            reader.feed(text[start : start + 8192])
        if not cut:
            reader.close()
    except (AssertionError, NotImplementedError, ValueError):  # how the parser refuses odd declarations and numbers
        cut = True
    said = "\n".join(line.rstrip() for line in "".join(reader.pieces).splitlines() if line.strip())
    if cut or len(said) > _LONGEST_TEXT:
        return f"{said[:_LONGEST_TEXT]}\n... (the rest is only in the HTML)".lstrip()
    return said or "(HTML without text)"


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces = ["\n"]
        self.size = 0
        self._unseen = ""  # the tag whose end is awaited
        self._preformatted = 0
        self._cells = 0  # in this row so far; within one, blocks do not break the line

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unseen or tag in _UNSEEN:
            self._unseen = self._unseen or tag
        elif tag in ("td", "th"):
            if self._cells:
                self.pieces.append("| " if self.pieces[-1].endswith(" ") else " | ")
            self._cells += 1
        elif tag in _EMBEDDED:
            label = dict(attrs).get("alt") or dict(attrs).get("title")
            self.handle_data(f"[{tag}: {label}]" if label else f"[{tag}]")
        elif tag in _BLOCKS:
            self._break(tag)
            self._preformatted += tag == "pre"
            if tag == "li":
                self.pieces.append("- ")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unseen:
            self._unseen = ""
        elif tag in _BLOCKS and not self._unseen:
            self._break(tag)
            self._preformatted = max(self._preformatted - (tag == "pre"), 0)

    def _break(self, tag: str) -> None:
        if tag in ("tr", "table"):
            self._cells = 0
        if self._cells:
            self.handle_data(" ")
        else:
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if self._unseen:
            return
        if not self._preformatted:
            after_space = self.pieces[-1][-1].isspace()
            words = " ".join(data.split())
            data = " " * (data[:1].isspace() and not after_space) + words + " " * (data[-1:].isspace() and bool(words))
        if data:
            self.pieces.append(data)
            self.size += len(data.strip())
