"""The files that the libraries' readers and writers are given."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from lineage_db.frames.trace import File, Trace


class Written(NamedTuple):
    """A library's writer has put a frame into a file."""

    file: File
    names: Sequence[str]
    trace: Trace
    #: For the statement's text, such as "to_csv (job.py, line 3)".
    call: str
    appends: bool = False


#: Called with each file that a frame is written to.
ON_WRITE: list[Callable[[Written], None]] = []


def file_of(target: Any) -> File | None:
    """The file that a path, a URL or an open file stands for; None for a buffer."""
    if isinstance(target, io.IOBase):
        target = getattr(target, "name", None)
        if not (isinstance(target, str) and os.path.isfile(target)):
            return None
    if not isinstance(target, str | os.PathLike):
        return None
    path = os.fsdecode(target).removeprefix("file://")
    if "\n" in path or path.lstrip()[:1] in "[{":  # older readers take the text itself
        return None
    return File(path if "://" in path else os.path.abspath(os.path.expanduser(path)))


def note_write(written: Written) -> None:
    for callback in ON_WRITE:
        callback(written)
