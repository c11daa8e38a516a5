"""Locks that tell which files of a folder some process is still using."""

from __future__ import annotations

import sqlite3
from contextlib import closing, suppress
from pathlib import Path


def create_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


class FileLock:
    """A lock that ends with its process.

    It is SQLite's, which works on every platform, between the connections of one process too, and is not
    inherited by a forked child.
    """

    def __init__(self, path: Path) -> None:
        """Raises OSError if the lock is taken."""
        try:
            self._holder = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
            try:
                self._holder.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")
            except sqlite3.Error:
                self.release()
                raise
        except sqlite3.Error as error:
            raise OSError(f"cannot lock {path}: {error}") from error

    def release(self) -> None:
        self._holder.close()


def is_locked(path: Path) -> bool:
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", timeout=0, uri=True)) as probe:
            probe.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


def remove(*paths: Path) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()
