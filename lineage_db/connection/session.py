"""What we know of one connection or cursor: its transaction, its prepared statements, its plans."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

import duckdb

from lineage_db.connection import lineage_queries
from lineage_db.connection.capture import Capture
from lineage_db.connection.family import Family
from lineage_db.connection.plans import PlanCache, Planned
from lineage_db.engine import compat
from lineage_db.engine.catalog import Facts, LiveCatalog
from lineage_db.errors import LineageError, warn
from lineage_db.history import events
from lineage_db.history.events import Action, Event, Job
from lineage_db.model import Gap, ObjectKind, Relation
from lineage_db.recording.backlog import Backlog, Entry
from lineage_db.recording.privacy import storable_text
from lineage_db.text.names import fold
from lineage_db.text.statements import Statement

_numbers = itertools.count(1)


class LineageQueryError(LineageError, duckdb.InvalidInputException):
    """A lineage query cannot be answered. Better this than an answer that is out of date."""


class Session:
    """It holds no reference to its connection, so that `del con` closes the database."""

    def __init__(self, family: Family, *, is_root: bool) -> None:
        family.members += 1
        self.family = family
        self.recorder = family.recorder
        self.is_root = is_root
        self.id = str(next(_numbers))
        self.origin = self.recorder.origin(self.id)
        #: Names the job behind the statements that follow.
        self.job: Job | None = None
        self.plans = PlanCache()
        self.prepared: dict[str, Statement] = {}
        #: The work of the open transaction; None in autocommit.
        self.transaction: Backlog | None = None
        #: A SELECT that writes, whose rows are not all read yet.
        self.unsettled: Callable[[compat.Connection], None] | None = None
        #: The connection has macros or triggers that other connections cannot see.
        self.has_private_routines = False
        self.suspends_recorder = False
        self._generation_at_begin = 0
        self._has_temporary = False

    def catalog(self, con: compat.Connection) -> LiveCatalog:
        return LiveCatalog(con, self.recorder.facts, private=self.has_private_routines)

    def capture(self, con: compat.Connection, statement: Statement) -> Capture:
        return Capture(statement, self.catalog(con), self.recorder.policy(self.family.text))

    def note(self, planned: Planned, kind: str, text: str) -> None:
        """Record a statement that succeeded: now, or when its transaction commits."""
        if not planned.actions:
            return
        stored = storable_text(text, self.family.text) if planned.keeps_text else None
        refresh = partial(planned.replan, text) if planned.replan and text != planned.text else None
        event = Event(self.origin, kind, planned.actions, stored, self.job)
        self._submit(Entry(event, planned.collapses, planned.is_bare, refresh))

    def note_actions(self, kind: str, actions: Iterable[Action]) -> None:
        self._submit(Entry(Event(self.origin, kind, tuple(actions), job=self.job)))

    def note_targets(self, planned: Planned) -> None:
        """Keep track of temporary objects, and warn if durable ones go into a history that is not."""
        recorder = self.recorder
        for action in planned.actions:
            for target in action.lineage.targets if isinstance(action, events.Wrote) else ():
                relation = target.relation
                self._has_temporary |= relation.catalog == "temp"
                if relation.transient or any(source.relation.transient for source in target.sources):
                    recorder.has_transients = True
                if (relation.location or relation.kind == ObjectKind.STAGE) and not recorder.site.is_durable:
                    recorder.warn_once(
                        "lineage of files is being kept in memory only, and ends with the connection; "
                        "to keep it, pass history='lineage.duckdb' to connect()"
                    )

    def began(self) -> None:
        self.transaction = Backlog()
        self._generation_at_begin = self.recorder.generation

    def ended(self, con: compat.Connection | None, *, committed: bool) -> None:
        """The transaction is over."""
        work, self.transaction = self.transaction, None
        recorder = self.recorder
        if self.has_private_routines:
            recorder.facts.functions = recorder.facts.triggers = None
        if self.suspends_recorder:
            self.suspends_recorder = recorder.suspended = False
        if committed and work:
            recorder.record(work, self.family.keeper)
        recorder.release(self.id)
        if con is not None and not committed and work is not None:
            self.plans.clear()

    def check_transaction(self, con: compat.Connection) -> bool:
        """Ask DuckDB, in case a transaction began or ended where we could not see it. Is one open?"""
        is_open = compat.in_transaction(con)
        if is_open and self.transaction is None:
            self.began()
            self._generation_at_begin = -1
        elif not is_open and self.transaction is not None:
            lost = len(self.transaction)
            self.ended(con, committed=False)
            if lost:
                message = "a transaction ended out of our sight, so its statements were not recorded"
                self.note_actions("COMMIT", [events.Missed(Gap("OUTSIDE_CHANGE", message))])
        return is_open

    def refresh_databases(self, con: compat.Connection) -> None:
        facts = self.recorder.facts
        databases = LiveCatalog(con, Facts(facts.main)).databases()
        if location := self.recorder.site.main.location:  # its alias can be changed
            facts.main = next((db.alias for db in databases.values() if db.location == location), facts.main)
        facts.databases, facts.functions, facts.triggers = databases, None, None
        self.recorder.epoch += 1

    def settle(self, con: compat.Connection, *, committed: bool) -> None:
        record, self.unsettled = self.unsettled, None
        if record and committed:
            record(con)

    def history_alias(self, con: compat.Connection) -> str:
        """Flush, and return the alias of a database in which this connection sees the whole history."""
        recorder, keeper = self.recorder, self.family.keeper
        try:
            with recorder.lock:
                store = recorder.flush(keeper)
                is_behind = self.transaction is not None and self._generation_at_begin != recorder.generation
                if is_behind and not self.suspends_recorder:
                    return recorder.snapshot(keeper)
                return store.alias
        except (LineageError, duckdb.Error, OSError) as error:
            raise LineageQueryError(f"the history is not up to date: {error}") from error

    def aim(self, con: compat.Connection, sql: str, mentions: tuple[lineage_queries.Mention, ...]) -> str:
        """A lineage query as it must be run on this connection."""
        if self.family.is_closed:
            return sql
        alias = self.history_alias(con)
        try:
            is_current = compat.evaluate(con, "current_database()") == alias
        except duckdb.Error:
            return sql  # the query is about to fail for the same reason
        return sql if is_current else lineage_queries.point_at(sql, mentions, alias)

    def names_a_reader(self, sql: str) -> bool:
        return not self.recorder.readers.isdisjoint(re.findall(r"[^\s.,;()\"]+", fold(sql)))

    def leave(self) -> None:
        """The connection is closed, or gone."""
        with shielded("close a connection's history"):
            self.ended(None, committed=False)
            if self._has_temporary and not self.family.is_closed:
                temp = Relation("temp", "", "", transient=True)
                self.note_actions("CLOSE", [events.ContainerDropped(temp)])
            self.family.leave()

    def _submit(self, entry: Entry) -> None:
        if self.transaction is None:
            self.recorder.record((entry,), self.family.keeper)
        else:
            self.transaction.add(entry)


@contextmanager
def shielded(doing: str) -> Iterator[None]:
    """An exception of ours never reaches the user's statement."""
    try:
        yield
    except Exception as error:
        warn(f"could not {doing}", error)
