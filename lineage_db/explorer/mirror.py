"""Keeps a private copy of a DuckDB file that another process may be writing, without taking its lock.

DuckDB never overwrites a block of the current checkpoint, and a checkpoint ends by writing a header. So
whatever is read between two equal readings of the headers is whole. Each block starts with its checksum,
so after the first pass most blocks need not be read: passes get short, and one soon fits between two
checkpoints however large the file is.

That checksum is an XOR, in which two equal changes cancel out, as they do in blocks that are rewritten
again and again with much the same content. So the blocks that changed last are always compared in full,
and the others a few at a time, once the file is quiet.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import shutil
import struct
import time
from typing import BinaryIO

from lineage_db.errors import LineageError

_HEADERS_SIZE, _MAGIC, _CHECKSUM_SIZE = 3 * 4096, slice(8, 12), 8
_BLOCK_SIZE_AT, _DEFAULT_BLOCK_SIZE = 4096 + 40, 262144
#: In the order of copying: each may refer to what those after it hold, and the database comes last.
_LOGS = (".lineage", ".wal.checkpoint", ".wal.recovery", ".wal")
_PATIENCE_S = 15
#: How much is compared in full in one go.
_COMPARED_BYTES = 64 << 20
#: A file changed this recently may change again within one tick of the file system's clock.
_RECENT_NS = 2_000_000_000

Stamp = tuple[tuple[int, int, int] | None, ...]


class Mirror:
    def __init__(self, original: str, copy: str) -> None:
        self.original = original
        self.copy = copy
        self._stamp: Stamp | None = None
        #: Blocks copied while the file changed: a new checksum may have come with an old body.
        self._suspect: set[int] = set()
        #: The blocks that changed last, oldest first; and those that only their checksum vouches for.
        self._warm: dict[int, None] = {}
        self._unchecked: list[int] = []
        self._block_size = _DEFAULT_BLOCK_SIZE

    def is_current(self) -> bool:
        if self._stamp != self._read_stamp():
            return False
        count = _COMPARED_BYTES // self._block_size
        batch, self._unchecked = self._unchecked[:count], self._unchecked[count:]
        with open(self.original, "rb", buffering=0) as source, open(self.copy, "rb", buffering=0) as copy:
            for offset in batch:
                if _read(source, offset, self._block_size) != _read(copy, offset, self._block_size):
                    self._suspect.add(offset)
                    self._stamp = None
        return self._stamp is not None

    def update(self) -> None:
        """Nothing may have the copy open. After an error it is unusable until an update succeeds."""
        self._stamp = None
        deadline = time.monotonic() + _PATIENCE_S
        for attempt in itertools.count():
            stamp = self._read_stamp()
            if self._copy_once():
                self._stamp = stamp
                return
            # The first passes over a large file may use up all the time by themselves.
            if attempt >= 3 and time.monotonic() > deadline:
                raise LineageError(f"{self.original} changes too fast to be copied")
            time.sleep(0.01)

    def _read_stamp(self) -> Stamp:
        return tuple(_stamp(self.original + suffix) for suffix in ("", *_LOGS))

    def _copy_once(self) -> bool:
        try:
            with open(self.original, "rb", buffering=0) as source:
                headers = source.read(_HEADERS_SIZE)
                is_begun = not headers or headers[_MAGIC] == b"DUCK"
                if is_begun and len(headers) < _HEADERS_SIZE and _is_recent(source):
                    return False  # it is being created
                if headers[_MAGIC] != b"DUCK" or len(headers) < _HEADERS_SIZE:
                    raise LineageError(f"{self.original} is not a DuckDB database")
                self._copy_logs()
                self._copy_blocks(source, headers)
                is_in_place = os.path.samestat(os.fstat(source.fileno()), os.stat(self.original))
                return is_in_place and _read(source, 0, _HEADERS_SIZE) == headers
        except FileNotFoundError:
            raise LineageError(f"there is no file {self.original}") from None

    def _copy_logs(self) -> None:
        """Logs only grow between checkpoints, and their readers skip a last entry that is cut off."""
        for suffix in _LOGS:
            with contextlib.suppress(FileNotFoundError):
                os.remove(self.copy + suffix)
            # Only its owner may read the journal; others see its events once they are flushed.
            with contextlib.suppress(FileNotFoundError, *([PermissionError] if suffix == ".lineage" else [])):
                shutil.copyfile(self.original + suffix, self.copy + suffix)
        with contextlib.suppress(FileNotFoundError), open(self.copy + ".lineage", "r+b") as journal:
            journal.truncate(journal.read().rfind(b"\n") + 1)

    def _copy_blocks(self, source: BinaryIO, headers: bytes) -> None:
        self._block_size = struct.unpack_from("<Q", headers, _BLOCK_SIZE_AT)[0] or _DEFAULT_BLOCK_SIZE
        size, was_recent = os.fstat(source.fileno()).st_size, _is_recent(source)
        before = _stamp(self.original)
        copied: set[int] = set()
        self._unchecked = []
        with open(self.copy, "r+b" if os.path.exists(self.copy) else "w+b") as copy:
            self._check_room(size - os.fstat(copy.fileno()).st_size)
            for offset in range(_HEADERS_SIZE, size, self._block_size):
                if self._copy_block(source, copy, offset):
                    copied.add(offset)
            copy.seek(0)
            copy.write(headers)
            copy.truncate(size)
        self._suspect = copied if was_recent or _stamp(self.original) != before else set()
        self._warm = dict.fromkeys(list(self._warm)[-_COMPARED_BYTES // self._block_size :])

    def _copy_block(self, source: BinaryIO, copy: BinaryIO, offset: int) -> bool:
        """Whether it had changed."""
        seems_same = _read(source, offset, _CHECKSUM_SIZE) == _read(copy, offset, _CHECKSUM_SIZE)
        if seems_same and offset not in self._suspect and offset not in self._warm:
            self._unchecked.append(offset)
            return False
        block = _read(source, offset, self._block_size)
        if seems_same and block == _read(copy, offset, self._block_size):
            return False
        self._suspect.add(offset)
        self._warm[offset] = self._warm.pop(offset, None)
        copy.seek(offset)
        copy.write(block)
        return True

    def _check_room(self, needed: int) -> None:
        folder = os.path.dirname(self.copy)
        if needed > shutil.disk_usage(folder).free:
            raise LineageError(
                f"a copy of {self.original} needs {needed / 1e9:.1f} GB, more than is free in {folder}: "
                "set TMPDIR to a larger disk"
            )


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _is_recent(file: BinaryIO) -> bool:
    return time.time_ns() - os.fstat(file.fileno()).st_mtime_ns < _RECENT_NS


def _read(file: BinaryIO, offset: int, size: int) -> bytes:
    file.seek(offset)
    return file.read(size)
