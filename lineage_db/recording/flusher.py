"""The steps of a flush that are the same wherever the history lives. A backend calls them in order."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from lineage_db.engine import compat
from lineage_db.engine.cache import CatalogCache
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.engine.databases import Database
from lineage_db.errors import log_errors
from lineage_db.history import clock
from lineage_db.history.events import Event, Origin
from lineage_db.history.store import Store
from lineage_db.recording.extension import Extension
from lineage_db.recording.location import HistoryLocation
from lineage_db.recording.privacy import Policy, StatementText
from lineage_db.recording.queue import EventQueue

if TYPE_CHECKING:
    from lineage_db.history.ledger.batch import Batch

_HOUR_US = 3_600_000_000
#: Among the names that are changing: something that may touch any table is under way.
EVERYTHING = ""


class Flusher:
    """It knows when the catalog must be compared with the history, and which differences to pass over."""

    def __init__(
        self,
        cursor: compat.Connection,
        cache: CatalogCache,
        location: HistoryLocation,
        text: StatementText,
        extensions: Mapping[str, Extension],
    ) -> None:
        self._cursor = cursor
        self._cache = cache
        self._location = location
        self._text = text
        self._extensions = extensions
        self._history_version = self._expired_us = self._expiring_us = self._taken_us = 0
        #: How many requests to compare the catalog with the history were made, and how many are met.
        self._reconciles_asked, self._reconciles_done, self._reconciling = 1, 0, 0
        #: Held while a background flush reads the catalog, which keeps DDL from starting.
        self._catalog_lock = threading.RLock()
        #: By session, the names on which DDL is under way. Differences there are no outside changes.
        self._changing: dict[str, frozenset[str]] = {}
        #: The same, where it has ended since the events of this flush were taken.
        self._changed: set[str] = set()
        #: The files whose tables have been measured, as of which version of the list of databases.
        self._measured: tuple[int, set[str | None]] = (0, set())
        self._measurements: list[Event] = []
        self._taken_measurements: list[Event] = []
        #: A server's upgrade leaves no setting behind, so there each process looks once.
        self._may_have_duplicates = location.is_shared
        self._secret_copies: set[tuple[str, ...]] = set()

    @property
    def history_version(self) -> int:
        """Moves with every write to the history."""
        return self._history_version

    @property
    def is_reconcile_due(self) -> bool:
        return self._reconciles_asked > self._reconciles_done

    def history_changed(self) -> None:
        self._history_version += 1

    def request_reconcile(self) -> None:
        self._reconciles_asked += 1

    def databases(self) -> dict[str, Database]:
        return LiveCatalog(self._cursor, self._cache).databases()

    def origin(self, session: str = "") -> Origin:
        return self._location.origin(session, self.databases())

    def policy(self, mode: StatementText) -> Policy:
        databases = self.databases()
        own = self._location.database(databases)
        if not self._location.is_durable or (own and own.encrypted):
            return Policy(mode)
        encrypted = frozenset(db.alias for db in databases.values() if db.encrypted)
        return Policy(mode, encrypted, self._secret_copies)

    def measure(self, *, every_row: bool = False) -> bool:
        """Note the sizes of the tables in each file that is new to us. Call it before any write of ours.

        The next flush holds them against the history, to find what other tools wrote. Says whether it looked.
        """
        if self._measured[0] == self._cache.databases_version and not every_row:
            return False
        from lineage_db.history import live_relations

        with self._catalog_lock, log_errors("measure the tables"):
            version, known = self._cache.databases_version, set() if every_row else self._measured[1]
            databases = self._recorded_databases()
            if new := [
                live_relations.as_container(db)
                for db in databases
                if db.location and db.location not in known
            ]:
                with compat.cursor(self._cursor) as side:
                    measured = live_relations.measure(side, new, bounded=not every_row)
                self._measurements.append(
                    Event(self.origin(), "RECONCILE", (measured,), time_us=clock.now_us())
                )
            self._measured = version, {database.location for database in databases}
        return True

    def measure_again(self) -> None:
        """Statements have run that we did not see."""
        self._measured = 0, set()

    def begin_change(self, session: str, names: Iterable[str]) -> None:
        with self._catalog_lock:
            self._changing[session] = self._changing.get(session, frozenset()).union(names)

    def end_change(self, session: str) -> None:
        """It waits for no lock, since a finalizer may call it."""
        self._changed.update(self._changing.get(session, ()))
        self._changing.pop(session, None)

    @contextmanager
    def holding_catalog(self) -> Iterator[bool]:
        """Keep DDL from starting. Gives whether the catalog is as the events of this flush leave it."""
        with self._catalog_lock:
            yield not self._names_in_doubt()

    def take(self, queue: EventQueue, settings: Mapping[str, str]) -> list[Event]:
        """Step 1: the events to apply."""
        if self._taken_us and settings.get("applied_us") == str(self._taken_us):
            queue.discard_through(self._taken_us)  # the last flush committed, and was then interrupted
        self.measure()
        self._changed, self._taken_measurements = set(), list(self._measurements)
        self._reconciling, self._expiring_us = self._reconciles_done, self._expired_us
        events = queue.take()
        self._taken_us = events[-1].time_us if events else 0
        return events

    @contextmanager
    def open_batch(self, store: Store, events: Sequence[Event], offset_us: int = 0) -> Iterator[Batch]:
        """Step 2: an empty batch, in a transaction. `offset_us` leads from our clock to the history's."""
        from lineage_db.history.ledger.batch import Batch

        policy, origin = self.policy(self._text), self.origin()
        aliases = [database.alias for database in self._recorded_databases()]
        now_us = clock.now_us()
        began_us = events[0].time_us if events else now_us
        with compat.cursor(self._cursor) as side, store.transaction():
            catalog = LiveCatalog(side, self._cache, in_transaction=False)
            yield Batch(
                store, catalog, origin, began_us + offset_us, now_us + offset_us, policy.apply, aliases
            )

    def with_measurements(self, events: Sequence[Event]) -> list[Event]:
        """The events of this flush, and between them the sizes that tables had before our writes."""
        return sorted((*events, *self._taken_measurements), key=lambda event: event.time_us)

    def reconcile(self, batch: Batch, *, every_view: bool) -> None:
        """Step 3: note what other tools have changed, if that is due."""
        from lineage_db.history.ledger import outside_names
        from lineage_db.history.ledger.reconcile import reconcile

        if (self.is_reconcile_due or every_view) and EVERYTHING not in self._names_in_doubt():
            asked = self._reconciles_asked
            outside_names.follow_attachments(batch)
            reconcile(batch, every_view=every_view, busy=self._names_in_doubt)
            self._reconciling = asked

    def complete(self, batch: Batch, events: Sequence[Event], settings: Mapping[str, str]) -> None:
        """Step 4, after the caller's own changes."""
        if "has_renamed_nodes" in settings or self._may_have_duplicates:
            from lineage_db.history.ledger import outside_names

            outside_names.join_duplicates(batch)
            self._may_have_duplicates = False
            if "has_renamed_nodes" in settings:
                batch.settings["has_renamed_nodes"] = None
        batch.derive_views()
        batch.settle()
        self.on_flush(batch, events)
        period_us = int(settings.get("retention_us", 0))
        if period_us and batch.now_us - self._expired_us > min(_HOUR_US, period_us // 10):
            from lineage_db.history import upkeep

            upkeep.expire(batch, period_us, batch.now_us)
            self._expiring_us = batch.now_us
        if self._taken_us:
            batch.settings["applied_us"] = self._taken_us

    def on_flush(self, batch: Batch, events: Sequence[Event]) -> None:
        for extension in list(self._extensions.values()):
            extension.on_flush(batch, events)

    def committed(self, queue: EventQueue) -> None:
        """Step 5: the transaction has committed."""
        self.history_changed()
        self._reconciles_done, self._expired_us = self._reconciling, self._expiring_us
        del self._measurements[: len(self._taken_measurements)]
        if not compat.COUNTS_STATEMENTS:
            self._cache.invalidate()  # so that no answer outlives a change by another tool for long
        self.after_flush()
        queue.discard_through(self._taken_us)

    def after_flush(self) -> None:
        for extension in list(self._extensions.values()):
            extension.after_flush()

    def _recorded_databases(self) -> list[Database]:
        """Those whose objects may be stored."""
        encrypted = self.policy(self._text).encrypted
        return [
            database
            for database in self.databases().values()
            if database.alias not in encrypted and (database.location or database.alias == self._cache.main)
        ]

    def _names_in_doubt(self) -> set[str]:
        changing = list(self._changing.values())  # read first: a name moves from here to there
        return self._changed.union(*changing)
