"""The snapshot file: pickles in checked blocks, then an index.

    "amkernel snapshot 1\\n" | block... | the index's blocks | offset of the index u64
    block: length u32 | CRC-32 u32 | at most 1 MiB

Numbers are big-endian. A block is checked before an unpickler sees it. Only the inside of a large
buffer fills a whole block; a file that is about to be read may leave those unchecked, and its index
says so. Their checksums would double the time of a restore.
"""

from __future__ import annotations

import io
import os
import pickle
import struct
import sys
from binascii import crc32
from collections.abc import Callable
from typing import Any

_NAME = b"amkernel snapshot "
_SIGNATURE = _NAME + b"1\n"
_BLOCK_HEAD = struct.Struct(">II")
_TRAILER = struct.Struct(">Q")
_BLOCK = 1 << 20  # fits the processor's cache between checking and copying


class FileFault(BaseException):
    """The file itself cannot be written or read. No Exception, so that it is never taken for one variable's fault."""


def identity() -> str:
    """What must match for bytecode and libraries' pickles to load."""
    version = sys.version_info
    release = f"{version.major}.{version.minor}" if version.releaselevel == "final" else sys.version.split()[0]
    return f"{sys.implementation.name} {release} on {sys.platform} in {sys.prefix}"


def partial_path(path: str) -> str:
    return path + ".partial"


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except OSError:
        pass


class Writer:
    """A pickler's file. Nothing appears at path before commit."""

    def __init__(self, path: str, on_block: Callable[[], None], check_bulk: bool) -> None:
        self._path = path
        self._check_bulk = check_bulk
        self._on_block = on_block
        self._file = io.FileIO(partial_path(path), "w", opener=lambda name, flags: os.open(name, flags, 0o600))
        self._put(_SIGNATURE)

    def write(self, data: Any) -> None:
        view = data.raw() if isinstance(data, pickle.PickleBuffer) else memoryview(data)
        for start in range(0, len(view), _BLOCK):
            block = view[start : start + _BLOCK]
            self._put(_BLOCK_HEAD.pack(len(block), _checksum(block, self._check_bulk)))
            self._put(block)
            self._on_block()

    def _put(self, data: bytes | memoryview) -> None:
        try:
            while data:
                data = data[self._file.write(data) :]
        except OSError as error:
            raise FileFault(f"the snapshot could not be written: {error.strerror}") from None

    def position(self) -> int:
        return self._file.tell()

    def rewind(self, position: int) -> None:
        self._file.truncate(self._file.seek(position))

    def commit(self, index: dict[str, Any]) -> None:
        offset = self.position()
        index = {**index, "identity": identity(), "bulkUnchecked": not self._check_bulk}
        self._check_bulk = True
        self.write(pickle.dumps(index, 4))
        self._put(_TRAILER.pack(offset))
        self._file.close()
        os.replace(partial_path(self._path), self._path)

    def close(self) -> None:
        self._file.close()
        remove(partial_path(self._path))


class Reader:
    def __init__(self, file: io.FileIO) -> None:
        self._file = file
        signature = file.read(len(_SIGNATURE))
        if not signature.startswith(_NAME):
            raise FileFault("the file is not an amkernel snapshot")
        if signature != _SIGNATURE:
            raise FileFault("the snapshot has a format that this version of amkernel does not read")
        end = file.seek(-_TRAILER.size, os.SEEK_END)
        (self._index_offset,) = _TRAILER.unpack(file.read(_TRAILER.size))
        if not len(_SIGNATURE) <= self._index_offset < end:
            raise _damaged()
        content = _Blocks(file, self._index_offset, end, lambda: None, True).readall()
        try:
            self.index: dict[str, Any] = pickle.loads(content)
            origin = self.index["identity"]
        except Exception:
            raise _damaged() from None
        if origin != identity():
            raise FileFault(f"the snapshot was written by {origin}, but this is {identity()}")

    def pickles(self, on_block: Callable[[], None]) -> io.BufferedReader:
        blocks = _Blocks(self._file, len(_SIGNATURE), self._index_offset, on_block, not self.index["bulkUnchecked"])
        return io.BufferedReader(blocks, 1 << 17)


def _checksum(block: memoryview, check_bulk: bool) -> int:
    return crc32(block) if check_bulk or len(block) < _BLOCK else 0


def _damaged() -> FileFault:
    return FileFault("the snapshot is damaged")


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
                raise _damaged()
            fits = length <= len(target)
            block = target[:length] if fits else memoryview(bytearray(length))
            if self._file.readinto(block) != length or _checksum(block, self._check_bulk) != checksum:
                raise _damaged()
            self._on_block()
            if fits:
                return length
            self._pending = block
        count = min(len(target), len(self._pending))
        target[:count], self._pending = self._pending[:count], self._pending[count:]
        return count
