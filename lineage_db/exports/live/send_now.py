"""Sends events while the user waits."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from contextlib import closing

from lineage_db.errors import LineageError
from lineage_db.exports.live.outbox import Outbox, outbox_path
from lineage_db.exports.openlineage.facets import Json
from lineage_db.exports.openlineage.sender import Sender, SendError
from lineage_db.recording.location import HistoryLocation

_FLUSH_SECONDS = 30


def send_all(site: HistoryLocation, events: Sequence[Json]) -> tuple[int, int]:
    """First what a live connection left undelivered, since it is older.

    Returns how many were sent, and how many the client's filters dropped.
    """
    sender, sent, refusals = Sender(), 0, []
    dropped = 0

    def is_taken(event: Json) -> bool:
        nonlocal sent, dropped
        try:
            is_sent = sender.send(event)
            sent, dropped = sent + is_sent, dropped + (not is_sent)
        except SendError as error:
            if not error.is_refusal:
                raise LineageError(f"the OpenLineage endpoint failed after {sent} events: {error}") from error
            refusals.append(error)
            return False
        return True

    try:
        if not sender.has_destination:
            raise LineageError(
                "OpenLineage is disabled or has no transport: set OPENLINEAGE_URL, for example"
            )
        with closing(Outbox(outbox_path(site))) as outbox:
            while (waiting := outbox.next()) is not None:
                if is_taken(waiting[1]):
                    outbox.remove(waiting[0])
                else:
                    outbox.set_aside(waiting[0])
        for event in events:
            is_taken(event)
    except sqlite3.Error as error:
        raise LineageError(f"{outbox_path(site)} cannot be used: {error}") from error
    finally:
        sender.close(_FLUSH_SECONDS)
    if refusals:
        raise LineageError(
            f"the OpenLineage endpoint took {sent} events and refused {len(refusals)}: {refusals[0]}"
        )
    return sent, dropped
