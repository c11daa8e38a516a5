"""Events that wait, in order. A statement repeated a million times takes a few places."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass

from lineage_db.history.events import Event

#: Of a statement's repeats with other literals, the first and this many of the latest are kept: each may be
#: a version of its target's logic.
_KEPT_REPEATS = 20


@dataclass(slots=True, eq=False)
class Pending:
    """An event, and what may be done with its repeats."""

    event: Event
    #: A repeat adds nothing, whatever happened in between. Not so for a rebuild, or for a write to a
    #: temporary table, which passes on whatever it holds at each moment.
    collapses: bool = False
    #: It has no sources, so all that it changes is when its target was last written.
    is_bare: bool = False


class PendingEvents:
    def __init__(self, initial: Iterable[Pending] = ()) -> None:
        self._entries: dict[Pending, None] = dict.fromkeys(initial)
        self._repeats: dict[Hashable, list[Pending]] = {}

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[Pending]:
        return iter(list(self._entries))

    def __contains__(self, pending: Pending) -> bool:
        return pending in self._entries

    def add(self, pending: Pending) -> None:
        """Adding one twice, as after an interruption, does no harm."""
        entries, event = self._entries, pending.event
        if pending in entries:
            return
        repeats = self._repeats.get(event.repeat_key)
        if repeats and not pending.collapses and next(reversed(entries), None) is not repeats[-1]:
            repeats = None
        entries[pending] = None
        if not repeats:
            if event.repeat_key is not None:
                self._repeats[event.repeat_key] = [pending]
            return
        is_same = event.new_literals == repeats[-1].event.new_literals == repeats[-2:][0].event.new_literals
        repeats.append(pending)
        if len(repeats) > 1 + (1 if is_same and pending.collapses else _KEPT_REPEATS):
            position = len(repeats) - 2 if is_same else 1
            dropped = repeats.pop(position)
            del entries[dropped]
            if event.rows is not None:
                event.rows += dropped.event.rows or 0
            if not is_same:
                later = repeats[position].event
                later.unknown_for_us = later.time_us - dropped.event.time_us + dropped.event.unknown_for_us

    def end_repeats(self) -> None:
        """No later repeat replaces one of the events that are here now."""
        self._repeats = {}
