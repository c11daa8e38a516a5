"""Hands the events of concurrent requests to the intake together, and flushes them off the event loop."""

from __future__ import annotations

import asyncio
import time

from lineage_db.errors import warn
from lineage_db.service.events.parsing import Parsed
from lineage_db.service.ingest.intake import Intake

#: Events are flushed after this much quiet, and never wait much longer than the second figure.
_QUIET_SECONDS, _LONGEST_SECONDS = 0.5, 10


class EventBatcher:
    def __init__(self, intake: Intake) -> None:
        self.intake = intake
        self._group: dict[asyncio.Future[None], Parsed] = {}
        self._making_room = asyncio.Lock()
        self._last_event = 0.0

    async def accept(self, event: Parsed) -> None:
        """On return the event is in the journal."""
        if self.intake.is_full:
            async with self._making_room:
                if self.intake.is_full:
                    await asyncio.to_thread(self.intake.make_room)
        loop = asyncio.get_running_loop()
        if not self._group:
            loop.call_soon(self._journal)
        journaled = loop.create_future()
        self._group[journaled] = event
        await journaled

    async def flush_when_idle(self) -> None:
        flushed = time.monotonic()
        while True:
            await asyncio.sleep(_QUIET_SECONDS)
            now = time.monotonic()
            if not self.intake.recorder.has_work():
                flushed = now
            elif now - self._last_event > _QUIET_SECONDS or now - flushed > _LONGEST_SECONDS:
                flushed = now
                try:
                    async with self._making_room:
                        await asyncio.to_thread(self.intake.make_room)
                except Exception as error:
                    warn("the history could not be written, so events wait in the journal", error)
                    await asyncio.sleep(_LONGEST_SECONDS)

    def _journal(self) -> None:
        group, self._group, self._last_event = self._group, {}, time.monotonic()
        failure = None
        try:
            self.intake.accept(list(group.values()))
        except Exception as error:
            failure = error
        for journaled in group:
            if failure and not journaled.cancelled():
                journaled.set_exception(failure)
            elif not journaled.cancelled():
                journaled.set_result(None)
