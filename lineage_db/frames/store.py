"""The side table that holds what is known about live objects. It keeps none alive, and changes none."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from typing import Any


class _Entry(weakref.ref):  # type: ignore[type-arg]
    __slots__ = ("key", "state")
    key: int
    state: Any


#: By `id`, since frames cannot be hashed.
ENTRIES: dict[int, _Entry] = {}


def _forget(entry: _Entry, entries: dict[int, _Entry] = ENTRIES) -> None:
    if entries.get(entry.key) is entry:
        del entries[entry.key]


def get(value: object) -> Any:
    """The state of an object; None if it is not followed."""
    entry = ENTRIES.get(id(value))
    return None if entry is None else entry.state


def put(value: object, state: object) -> None:
    entry = ENTRIES.get(id(value))
    if entry is None:
        entry = _Entry(value, _forget)
        entry.key, entry.state = id(value), state
        ENTRIES[entry.key] = entry
    else:
        entry.state = state


def drop(value: object) -> None:
    ENTRIES.pop(id(value), None)


def items() -> Iterator[tuple[Any, Any]]:
    """Every followed object with its state."""
    for entry in list(ENTRIES.values()):
        if (value := entry()) is not None:
            yield value, entry.state
