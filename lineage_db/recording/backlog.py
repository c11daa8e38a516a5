"""Events that wait, in order. A statement repeated a million times takes two places."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

from lineage_db.history.events import Action, Event


class Entry(NamedTuple):
    event: Event
    #: Whether only its first and its latest occurrence matter. Not so for a write to a temporary
    #: table, which passes on whatever it holds at each moment.
    collapses: bool = False
    #: It has no sources, so all that it changes is when its target was last written.
    is_bare: bool = False
    #: Plans the statement again, where its actions come from a twin with other literals.
    refresh: Callable[[], tuple[Action, ...]] | None = None


class Backlog:
    def __init__(self) -> None:
        self._entries: dict[tuple[int, ...], Entry] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Entry]:
        return iter(list(self._entries.values()))

    def add(self, entry: Entry) -> None:
        event, entries = entry.event, self._entries
        key = event.twin_key()
        if key in entries:
            latest = (*key, 0)
            collapses = entry.collapses or next(reversed(entries)) in (key, latest)
            key = latest if collapses or latest not in entries else (id(event),)
            entries.pop(key, None)
        entries[key] = entry

    def discard_through(self, time_us: int) -> None:
        later = [entry for entry in self if entry.event.time_us > time_us]
        self._entries.clear()
        for entry in later:
            self.add(entry)
