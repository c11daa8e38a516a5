"""The thread that moves events from the inbox to the endpoint, and how it ends."""

from __future__ import annotations

import sqlite3
import time
from typing import Any

from lineage_db.errors import warn
from lineage_db.exports.live.inbox import Inbox
from lineage_db.exports.live.outbox import LIMIT, Outbox, outbox_path
from lineage_db.exports.live.translator import Translator
from lineage_db.exports.openlineage.sender import Sender, SendError
from lineage_db.history.events import Event
from lineage_db.recording.extension import Extension
from lineage_db.recording.recorder import Recorder
from lineage_db.recording.worker import BackgroundWorker

# All in seconds.
#: Statements are gathered for this long, so that repeats and throw-away names fold away.
GATHER = 0.5
FIRST_RETRY, LAST_RETRY = 1.0, 60.0
#: At close, how long one event may take; and how long all may.
PATIENCE, CLOSING_TIME = 0.5, 5.0


class Emitter(Extension):
    def __init__(self, recorder: Recorder, client: Any) -> None:
        """`client` is an `OpenLineageClient`, or True for one with the user's configuration."""
        self._sender = Sender(None if client is True else client)
        self._warn_once = recorder.warn_once
        site = recorder.location
        # The files are ours only while DuckDB's write lock keeps other processes away.
        has_lock = site.is_durable and (site.path is not None or not site.main.read_only)
        # Events that an earlier process left must not go to a client that would only log them.
        path = outbox_path(site) if has_lock and self._sender.has_destination else None
        self._inbox = Inbox(path and f"{path}-log")
        try:
            self._outbox = Outbox(path)
        except (sqlite3.Error, OSError) as error:
            warn(f"{path} cannot be used, so OpenLineage events wait in memory", error)
            self._outbox = Outbox(None)
        self._translator = Translator()
        # Moments on the monotonic clock.
        self._translate_at = self._retry_at = 0.0
        self._sending_since: float | None = None
        self._give_up_at: float | None = None
        self._pause = FIRST_RETRY
        self._worker = BackgroundWorker("openlineage", self._work, finish=self._last_work)

    def on_event(self, event: Event) -> None:
        if self._sender.is_disabled:
            return
        if is_first := not len(self._inbox):
            self._translate_at = time.monotonic() + GATHER
        if self._inbox.offer(event) and (is_first or len(self._inbox) == 1):
            self._worker.wake()

    def close(self) -> None:
        self._give_up_at = time.monotonic() + CLOSING_TIME
        self._worker.stop()
        while not self._worker.join(0.01):
            now, since = time.monotonic(), self._sending_since
            if since is not None and now > since + PATIENCE:
                self._sender.abort()
                if now > self._give_up_at + PATIENCE:
                    warn("the OpenLineage transport does not return, so its thread is left to end by itself")
                    return

    def _work(self) -> float | None:
        if (pause := self._guarded_round()) != 0 and self._give_up_at is None:
            self._sender.hang_up()
        return pause

    def _last_work(self) -> None:
        try:
            self._finish(self._give_up_at or 0)
        except Exception as error:
            warn("the last OpenLineage events could not be stored", error)
        finally:
            self._inbox.close()

    def _guarded_round(self) -> float | None:
        """Do what is due. Returns how long nothing more is; None if nothing waits."""
        try:
            if len(self._inbox) and time.monotonic() >= self._translate_at:
                self._translate()
            if time.monotonic() >= self._retry_at and self._send_next():
                return 0
        except Exception as error:
            self._warn_once("OpenLineage events cannot be stored, and wait for the next try", error)
            return FIRST_RETRY
        due = [self._translate_at] if len(self._inbox) else []
        if self._pause > FIRST_RETRY:
            due.append(self._retry_at)
        return max(0, min(due) - time.monotonic()) if due else None

    def _finish(self, give_up_at: float) -> None:
        self._translate()
        while time.monotonic() < give_up_at and self._send_next():
            pass
        if waiting := len(self._outbox):
            path = self._outbox.path
            fate = f"they wait in {path}" if path else "they are lost, since there is no file to keep them in"
            warn(f"{waiting} OpenLineage events were not delivered; {fate}")
        self._outbox.close()
        self._sender.close(PATIENCE)

    def _translate(self) -> None:
        self._translate_at = time.monotonic() + GATHER
        batch = self._inbox.take()
        if (made := list(self._translator.translate(batch))) and self._outbox.add(made):
            self._warn_once(f"more than {LIMIT:,} OpenLineage events wait, so the oldest are given up")
        if batch:
            self._inbox.discard_through(batch[-1].time_us)

    def _send_next(self) -> bool:
        """Whether it is worth going on at once."""
        if (waiting := self._outbox.next()) is None:
            self._pause = FIRST_RETRY
            return False
        event_id, event = waiting
        self._sending_since = time.monotonic()
        try:
            self._sender.send(event)
        except SendError as error:
            if error.is_refusal:
                self._warn_once(f"the OpenLineage endpoint refuses an event ({error}), which is set aside")
                self._outbox.set_aside(event_id)
                return True
            self._warn_once(f"the OpenLineage endpoint takes no events ({error}); they wait for the next try")
            self._retry_at = time.monotonic() + self._pause
            self._pause = min(2 * self._pause, LAST_RETRY)
            return False
        finally:
            self._sending_since = None
        self._pause = FIRST_RETRY
        self._outbox.remove(event_id)
        return True
