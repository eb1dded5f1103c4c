"""Reads snapshots of format 1: pickles that share one memo, in checked blocks, then an index.

    "amkernel snapshot 1\\n" | block... | the index's blocks | offset of the index u64
    block: length u32 | CRC-32 u32 | at most 1 MiB

Numbers are big-endian. The index may say that full blocks, which are the inside of large buffers, have no checksum.
"""

from __future__ import annotations

import io
import os
import pickle
import struct
from binascii import crc32
from collections.abc import Callable
from typing import Any

from amkernel._state.snapshot_file import NAME, check_origin, damaged

_SIGNATURE = NAME + b"1\n"
_BLOCK_HEAD = struct.Struct(">II")
_TRAILER = struct.Struct(">Q")
_BLOCK = 1 << 20


def is_format_of(file: io.FileIO) -> bool:
    return file.read(len(_SIGNATURE)) == _SIGNATURE


class Reader:
    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        end = file.seek(-_TRAILER.size, os.SEEK_END)
        (self._index_offset,) = _TRAILER.unpack(file.read(_TRAILER.size))
        if not len(_SIGNATURE) <= self._index_offset < end:
            raise damaged()
        content = _Blocks(file, self._index_offset, end, lambda: None, True).readall()
        try:
            self.index: dict[str, Any] = pickle.loads(content)
            origin = self.index["identity"]
        except Exception:
            raise damaged() from None
        check_origin(origin)

    def pickles(self, on_block: Callable[[], None]) -> io.BufferedReader:
        """One that stands for globals(), and then one for each of the index's records."""
        blocks = _Blocks(self._file, len(_SIGNATURE), self._index_offset, on_block, not self.index["bulkUnchecked"])
        return io.BufferedReader(blocks, 1 << 17)


def _checksum(block: memoryview, check_bulk: bool) -> int:
    return crc32(block) if check_bulk or len(block) < _BLOCK else 0


class _Blocks(io.RawIOBase):
    """The contents of the blocks between two offsets. Large buffers are read straight into their final place."""

    def __init__(self, file: io.FileIO, start: int, end: int, on_block: Callable[[], None], check_bulk: bool) -> None:
        self._check_bulk = check_bulk
        self._file = file
        self._left = end - file.seek(start)
        self._on_block = on_block
        self._pending = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        target = memoryview(buffer)
        if not self._pending:
            if not self._left:
                return 0
            length: int
            length, checksum = _BLOCK_HEAD.unpack(self._file.read(_BLOCK_HEAD.size).ljust(_BLOCK_HEAD.size))
            self._left -= _BLOCK_HEAD.size + length
            if not 0 < length <= _BLOCK or self._left < 0:
                raise damaged()
            fits = length <= len(target)
            block = target[:length] if fits else memoryview(bytearray(length))
            if self._file.readinto(block) != length or _checksum(block, self._check_bulk) != checksum:
                raise damaged()
            self._on_block()
            if fits:
                return length
            self._pending = block
        count = min(len(target), len(self._pending))
        target[:count], self._pending = self._pending[:count], self._pending[count:]
        return count
