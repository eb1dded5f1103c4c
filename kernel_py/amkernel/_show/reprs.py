"""repr() that never raises, and whose work on built-in containers is bounded by what will be shown."""

from __future__ import annotations

from math import log10

from amkernel._core.text import clip, printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

_BRACKETS: dict[type, Sequence[str]] = {
    list: "[]",
    tuple: "()",
    dict: "{}",
    set: "{}",
    frozenset: ("frozenset({", "})"),
}
_MAX_DEPTH = 100
_CHUNK_DIGITS = 600  # below the lowest limit that sys.set_int_max_str_digits accepts
_MAX_EXACT_DIGITS = 100_000


def bounded_repr(value: object, limit: int) -> tuple[str, bool]:
    """Return at most `limit` characters, and whether something is left out."""
    writer = _Writer(limit)
    parts, size = [], 0
    try:
        for part in writer.pieces(value, ()):
            parts.append(part)
            size += len(part)
            if size > limit:
                break
    except RuntimeError:  # another thread changed the container
        parts.append(" ...")
        writer.summarised = True
    text = printable("".join(parts))
    if len(text) <= limit:
        return text, writer.summarised
    if type(value) in (*_BRACKETS, str, bytes, bytearray):
        sized: Any = value
        ending = f" ... (length {len(sized):,})"
        return (text[: max(limit - len(ending), 0)] + ending)[:limit], True
    return clip(text, limit), True


class _Writer:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.summarised = False

    def pieces(self, value: Any, enclosing: tuple[int, ...]) -> Iterator[str]:
        kind = type(value)
        if kind not in _BRACKETS or not value:
            yield self._leaf(value, nested=bool(enclosing))
            return
        opening, closing = _BRACKETS[kind][0], _BRACKETS[kind][1]
        yield opening
        if id(value) in enclosing or len(enclosing) >= _MAX_DEPTH:
            self.summarised |= id(value) not in enclosing
            yield "..."
        else:
            enclosing = (*enclosing, id(value))
            for index, item in enumerate(value.items() if kind is dict else value):
                if index:
                    yield ", "
                if kind is dict:
                    yield from self.pieces(item[0], enclosing)
                    yield ": "
                yield from self.pieces(item[1] if kind is dict else item, enclosing)
            if kind is tuple and len(value) == 1:
                yield ","
        yield closing

    def _leaf(self, value: Any, *, nested: bool) -> str:
        kind = type(value)
        if kind is int:
            return self._integer(value)
        if kind.__module__ != "builtins" and (special := self._special(value, nested)):
            return special
        try:
            return str.__str__(repr(value[: self._limit] if kind in (str, bytes, bytearray) else value))
        except BaseException as error:
            from amkernel._core.interrupts import stack

            if stack is not None and isinstance(error, KeyboardInterrupt):
                raise
            return f"<{kind.__name__} object; its repr raised {type(error).__name__}>"

    def _special(self, value: Any, nested: bool) -> str:
        """Return the text of a table, a chart or an object with `_repr_pretty_`, or else ""."""
        from amkernel._show import charts, tables

        try:
            if library := charts.library_of(value):  # its repr would be all of its data
                return f"<{library} {type(value).__name__}>"
            if any("_repr_pretty_" in vars(base) for base in type(value).__mro__):
                from amkernel._show import pretty

                if pretty.prints_itself(value):
                    return pretty.text_of(value, self._limit, lambda part: bounded_repr(part, self._limit)[0])
            text, cut = tables.render(value, self._limit, nested=nested) or ("", False)
        except Exception:  # an unforeseen version or subclass still has its own repr
            return ""
        self.summarised |= cut
        return text

    def _integer(self, number: int) -> str:
        sign, rest = "-" if number < 0 else "", abs(number)
        if rest.bit_length() < 3 * _CHUNK_DIGITS:
            return repr(number)
        magnitude = log10(rest)
        if magnitude + 2 > min(self._limit, _MAX_EXACT_DIGITS):
            self.summarised = True
            return f"<int of {rest.bit_length():,} bits, about {sign}{10 ** (magnitude % 1):.5f}e+{int(magnitude)}>"
        chunks, unit = [], 10**_CHUNK_DIGITS
        while rest:
            rest, chunk = divmod(rest, unit)
            chunks.append(str(chunk).zfill(_CHUNK_DIGITS))
        return sign + "".join(reversed(chunks)).lstrip("0")
