"""Takes in many events, keeping the good ones."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import IO, Any

from lineage_db.history.chunks import chunks
from lineage_db.service.events.files import read_events
from lineage_db.service.events.values import EventError
from lineage_db.service.ingest.intake import Intake

_GROUP = 500


def load_file(intake: Intake, file: IO[bytes]) -> Iterator[tuple[int, EventError | None]]:
    """For each event, its line and what is wrong with it."""
    return load(intake, read_events(file))


def load(intake: Intake, numbered: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, EventError | None]]:
    for group in chunks(numbered, _GROUP):
        good = []
        outcomes: list[tuple[int, EventError | None]] = []
        for number, event in group:
            try:
                if isinstance(event, EventError):
                    raise event
                good.append(intake.parse(event))
                outcomes.append((number, None))
            except EventError as error:
                outcomes.append((number, error))
        if intake.is_full:
            intake.make_room()
        if good:
            intake.accept(good)
        yield from outcomes
