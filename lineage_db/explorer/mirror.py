"""A private copy of a DuckDB file that another process may be writing, made without taking its lock.

DuckDB never overwrites a block of the current checkpoint, and a checkpoint ends by writing a header. So a
copy that is made between two equal readings of the headers is whole, and while the headers stay the same
only the logs beside the file have to be copied again.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import shutil
import time
from typing import TypeAlias

from lineage_db.errors import LineageError

_HEADERS_SIZE, _MAGIC = 3 * 4096, slice(8, 12)
#: In the order of copying: each may refer to what those after it hold, and the database comes last.
_LOGS = (".lineage", ".wal.checkpoint", ".wal.recovery", ".wal")
_PATIENCE_S = 15
#: A file without headers that was changed this recently is taken to be in the making.
_RECENT_NS = 2_000_000_000

#: A file's inode, size and time of change; None if there is no such file.
_Stamp: TypeAlias = tuple[int, int, int] | None
_Version: TypeAlias = tuple[_Stamp, bytes]


class Mirror:
    def __init__(self, original: str, copy: str) -> None:
        self.original = original
        self.copy = copy
        #: What was copied: the version of the database, that of its copy, and the stamps of the logs.
        self._database: tuple[_Version, _Version] | None = None
        self._logs: list[_Stamp] | None = None

    def is_current(self) -> bool:
        return (
            self._database is not None
            and self._database[0] == _version(self.original)
            and self._logs == self._log_stamps()
        )

    def update(self) -> None:
        """Nothing may have the copy open. After an error it is unusable until an update succeeds."""
        deadline = time.monotonic() + _PATIENCE_S
        for attempt in itertools.count():
            try:
                if self._copy_once():
                    return
            except FileNotFoundError:
                raise LineageError(f"there is no file {self.original}") from None
            # One pass over a large file may use up all the time by itself.
            if attempt >= 2 and time.monotonic() > deadline:
                raise LineageError(
                    f"{self.original} changes too fast to be copied. The page catches up once it is quiet; "
                    "a history in a file of its own (history=) is far quicker to follow"
                )
            time.sleep(0.01)

    def _copy_once(self) -> bool:
        """Whether the copy is whole."""
        copied, self._database = self._database, None
        logs, version = self._log_stamps(), _version(self.original)
        stamp, headers = version
        if stamp is None:
            raise FileNotFoundError(self.original)
        if headers[_MAGIC] != b"DUCK" or len(headers) < _HEADERS_SIZE:
            is_begun = not headers or headers[_MAGIC] == b"DUCK"
            if is_begun and time.time_ns() - stamp[2] < _RECENT_NS:
                return False
            raise LineageError(f"{self.original} is not a DuckDB database")
        self._copy_logs()
        if copied != (version, _version(self.copy)):
            self._copy_database(stamp[1])
        stamp_after, headers_after = _version(self.original)
        if stamp_after is None or (stamp_after[0], headers_after) != (stamp[0], headers):
            return False
        self._database, self._logs = (version, _version(self.copy)), logs
        return True

    def _log_stamps(self) -> list[_Stamp]:
        return [_stamp(self.original + suffix) for suffix in _LOGS]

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

    def _copy_database(self, size: int) -> None:
        folder = os.path.dirname(self.copy)
        with contextlib.suppress(FileNotFoundError):
            os.remove(self.copy)
        if size > shutil.disk_usage(folder).free:
            raise LineageError(
                f"a copy of {self.original} needs {size / 1e9:.1f} GB, more than is free in {folder}: "
                "set TMPDIR to a larger disk"
            )
        shutil.copyfile(self.original, self.copy)


def _stamp(path: str) -> _Stamp:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _version(path: str) -> _Version:
    """The headers tell two checkpoints apart that fall within one tick of the file system's clock."""
    try:
        with open(path, "rb") as file:
            return _stamp(path), file.read(_HEADERS_SIZE)
    except FileNotFoundError:
        return None, b""
