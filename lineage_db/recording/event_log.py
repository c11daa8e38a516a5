"""Tells the host's log of each event, for someone who wonders why an edge is missing."""

from __future__ import annotations

import logging

import structlog

from lineage_db.history import codec
from lineage_db.history.events import Event
from lineage_db.recording.extension import Extension

LOGGER = "lineage_db.events"


class EventLog(Extension):
    """One line of JSON for each committed statement, at DEBUG. It holds only what the history may."""

    needs_last_flush = False

    def __init__(self) -> None:
        # Built by hand, so that the host's `structlog.configure` neither affects it nor is affected.
        render = structlog.processors.JSONRenderer(lambda fields, **_: codec.to_json(fields))
        self._log = structlog.BoundLogger(logging.getLogger(LOGGER), [render], {})

    def on_event(self, event: Event) -> None:
        self._log.debug("statement", statement=event.exact())
