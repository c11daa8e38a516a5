"""The structured log beside the database. It holds each event from its commit until the next flush.

Lines go straight to the operating system, without fsync: they survive the process, not a power cut.
"""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterable
from dataclasses import replace

import structlog

from lineage_db.errors import warn
from lineage_db.history import codec
from lineage_db.history.events import Event

_ENCODER = json.JSONEncoder(default=codec.encode, separators=(",", ":"))


class _File:
    """The logger that structlog writes to."""

    def __init__(self, path: str) -> None:
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND | getattr(os, "O_BINARY", 0)
        self.descriptor = os.open(path, flags, 0o600)

    def info(self, line: str) -> None:
        data = f"{line}\n".encode()
        while data:
            data = data[os.write(self.descriptor, data) :]


class Journal:
    """`journal_id` is also stored in the history, so that a log is never replayed into another database."""

    def __init__(self, path: str, journal_id: str) -> None:
        self.path = path
        self._id = journal_id
        self._start(path)

    def append(self, event: Event) -> None:
        """A repeated statement is one short line, which points at its first occurrence."""
        first = self._first.setdefault(event.twin_key(), event)
        if first is event:
            self._log.info("statement", statement=event)
        else:
            # Rendered by hand, since structlog would take a tenth of a tiny statement's time.
            times = f'"of":{first.time_us},"time_us":{event.time_us}'
            self._file.info(f'{{"event":"repeat",{times},"sql":{_ENCODER.encode(event.sql)}}}')

    def has(self, event: Event) -> bool:
        return event.twin_key() in self._first

    def keep_only(self, events: Iterable[Event]) -> None:
        """Start afresh after a flush. A crash half-way leaves the old log, whole."""
        self.close(remove=False)
        self._start(f"{self.path}.new")
        for event in events:
            self.append(event)
        os.replace(f"{self.path}.new", self.path)

    def close(self, *, remove: bool) -> None:
        descriptor, self._file.descriptor = self._file.descriptor, -1
        with contextlib.suppress(OSError):
            os.close(descriptor)
        if remove:
            discard(self.path)

    def _start(self, path: str) -> None:
        self._file = _File(path)
        self._first: dict[tuple[int, ...], Event] = {}
        # Built by hand, so that the host's `structlog.configure` neither affects it nor is affected.
        render = structlog.processors.JSONRenderer(lambda fields, **_: _ENCODER.encode(fields))
        self._log = structlog.BoundLogger(self._file, [render], {})
        self._log.info("journal", id=self._id)


def discard(path: str) -> None:
    for name in (path, f"{path}.new"):
        with contextlib.suppress(OSError):
            os.remove(name)


def read(path: str, journal_id: str | None) -> list[Event]:
    """The events in a log that a dead process left; none if it belongs to another database."""
    events: dict[int, Event] = {}
    with open(path, "rb") as file:
        for number, line in enumerate(file, 1):
            try:
                entry = json.loads(line, object_hook=codec.decode)
                if number == 1:
                    if entry["id"] != journal_id:
                        break
                elif entry["event"] == "statement":
                    events[entry["statement"].time_us] = entry["statement"]
                else:
                    first = events[entry["of"]]
                    events[entry["time_us"]] = replace(first, sql=entry["sql"], time_us=entry["time_us"])
            except (ValueError, KeyError, TypeError):
                warn(f"line {number} of {path} is damaged and was skipped")
                if number == 1:
                    break
    return list(events.values())
