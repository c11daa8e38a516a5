"""What must happen around a statement. There is one handler for each kind, and `HANDLERS` chooses it."""

from __future__ import annotations

import re
import threading
from contextlib import ExitStack, suppress
from dataclasses import replace
from enum import Enum, auto
from typing import Any

import duckdb

from lineage_db.capture import planner_import, variables, writes
from lineage_db.capture.plans import storable_lineage
from lineage_db.capture.session import Session
from lineage_db.engine import compat
from lineage_db.engine.cache import DATABASES, ROUTINES, TRIGGERS
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.engine.decorators import BeforeCreateCatalog
from lineage_db.errors import describe, log_errors, warn
from lineage_db.history import events
from lineage_db.history.events import Action
from lineage_db.model import Gap, QueryLineage, Relation
from lineage_db.recording.flusher import EVERYTHING
from lineage_db.recording.pending import Pending
from lineage_db.recording.privacy import storable_text
from lineage_db.text.names import fold
from lineage_db.text.statements import Statement, Verb, arguments_of, classify

_INTERRUPTED = Gap("PARTIAL_WRITE", "a statement was interrupted, and may have written all the same")


class Outcome(Enum):
    SUCCEEDED = auto()
    FAILED = auto()
    #: Ctrl-C or another signal came while it ran, or just as it returned.
    UNKNOWN = auto()


class Handler:
    """The work around one statement. The wrapper calls `before`, runs the statement, and calls `after`.

    If `after` is interrupted it is called again, so it must not record anything twice.
    """

    #: A flush beside the statement would make one of them fail.
    pauses_flushes = False
    #: It asks the user's connection about the catalog.
    looks_up = False
    #: A thread that works beside the statement. The wrapper waits for it.
    beside: threading.Thread | None = None

    def __init__(
        self, session: Session, con: compat.Connection, statement: Statement, parameters: Any
    ) -> None:
        self.session = session
        self.con = con
        self.statement = statement
        self.parameters = parameters
        self.recorder = session.recorder

    def before(self) -> None:
        pass

    def after(self, outcome: Outcome, result: Any) -> None:
        pass


class _Recording(Handler):
    """A handler whose statement makes events. A failure of ours becomes a gap and a warning."""

    looks_up = True
    _events: list[Pending] | None = None
    _failure: Exception | None = None
    _before_create: BeforeCreateCatalog | None = None
    catalog: LiveCatalog

    def before(self) -> None:
        self.recorder.before_write()
        if planner_import.is_due() and self._needs_planner():
            self.beside = planner_import.start()

    def _needs_planner(self) -> bool:
        session, statement = self.session, self.statement
        if statement.verb not in (Verb.WRITE, Verb.CREATE) or not statement.may_read:
            return False
        return not session.plans.may_have(
            statement.text, session.policy, search_path=session.search_path, is_temporary=statement.temporary
        )

    def _await_planner(self, importing: threading.Thread) -> None:
        """Setting a history up is work for DuckDB too, so it is done meanwhile if it is sure to be needed."""
        statement, before = self.statement, self._before_create
        if self.session.transaction is None and statement.name and not statement.conditional:
            target = before.created if before else self.catalog.locate(statement.name)
            if target and not target.transient and target.catalog_type != "system":
                self.recorder.expect_lasting_event()
        importing.join()

    def describe(self, result: Any) -> list[Pending]:
        """The events of a statement that has succeeded. By default, what it wrote."""
        found = writes.describe_write(
            self.session, self.catalog, self.statement, self.parameters, self._before_create
        )
        if found and not self.statement.takes_rows:
            found[0].event.rows = compat.rows_written(result)
        return found

    def describe_in_doubt(self) -> list[Pending]:
        """For a statement that may or may not have had its effect."""
        return self._gap_only(_INTERRUPTED, None)

    def after(self, outcome: Outcome, result: Any) -> None:
        if outcome is Outcome.FAILED:
            return
        session = self.session
        if outcome is Outcome.UNKNOWN and session.transaction and compat.is_aborted(self.con):
            return
        if self._events is None:
            try:
                if self._failure:
                    raise self._failure
                if self.beside and outcome is Outcome.SUCCEEDED:
                    self._await_planner(self.beside)
                self._events = (
                    self.describe(result) if outcome is Outcome.SUCCEEDED else self.describe_in_doubt()
                )
            except Exception as error:
                warn(f"could not trace a statement of kind {self.statement.kind}", error)
                created = (
                    self._before_create.created
                    if self._before_create and outcome is Outcome.SUCCEEDED
                    else None
                )
                self._events = self._gap_only(Gap("INTERNAL_ERROR", describe(error)), created)
                self.recorder.catalog_changed()
        if self._events:
            session.submit(self._events)

    def _write_in_doubt(self) -> list[Pending]:
        """What it would have read becomes possible sources of a target that stays the build that it was."""
        plan, _ = writes.plan_write(
            self.session, self.catalog, self.statement, self.parameters, self._before_create
        )
        if not plan.lineage.targets:
            return self._gap_only(_INTERRUPTED, None)
        return self._as_events(writes.in_doubt(plan.lineage, _INTERRUPTED))

    def _gap_only(self, gap: Gap, created: Relation | None) -> list[Pending]:
        return self._as_events(writes.untraced(self.catalog, self.statement, gap, created))

    def _as_events(self, lineage: QueryLineage) -> list[Pending]:
        lineage = storable_lineage(lineage, self.session.policy, self.statement.text)
        writes.note_objects(self.session, lineage)
        return self._as_event((events.Wrote(lineage),) if lineage.targets or lineage.gaps else ())

    def _as_event(self, actions: tuple[Action, ...]) -> list[Pending]:
        return [Pending(self.session.event(self.statement.kind, actions))] if actions else []


class WriteHandler(_Recording):
    """DML and COPY. It is planned once it has succeeded, when binding what it reads is known not to fail."""

    def after(self, outcome: Outcome, result: Any) -> None:
        statement, session = self.statement, self.session
        if statement.streams and result is self.con:
            parameters = self.parameters
            session.pending_write = lambda con: WriteHandler(session, con, statement, parameters).after(
                outcome, None
            )
            return
        # A SELECT that writes is planned after its call, when the caller's variables are another's.
        self.catalog = session.catalog(self.con, sees_variables=not statement.streams)
        self.catalog.may_bind_views = not (
            statement.kind == "COPY" and re.search(r"(?i)overwrite", statement.text)
        )
        super().after(outcome, result)

    def describe_in_doubt(self) -> list[Pending]:
        return self._write_in_doubt()


class _DefinitionHandler(_Recording):
    """DDL. `look_before` notes what it is about to destroy."""

    def look_before(self) -> None:
        pass

    def changed_names(self) -> list[str]:
        statement = self.statement
        return [fold(name) for name in (*(parts[-1] for parts in statement.names), *statement.details[:1])]

    def before(self) -> None:
        session, statement = self.session, self.statement
        super().before()
        # A view looks its variables up at each use.
        self.catalog = session.catalog(self.con, sees_variables=statement.kind != "CREATE_VIEW")
        self._names = self.changed_names()
        if session.group.fetches.version and statement.verb is not Verb.ROUTINE:
            from lineage_db.capture.fetch_plans import copy_before_change

            with log_errors("note what was fetched from a table"), suppress(duckdb.TransactionException):
                copy_before_change(session, self.con, self._names)
        self.recorder.begin_change(session.id, self._names)
        try:
            self.look_before()
        except Exception as error:
            self._failure = error  # most likely the statement is about to fail for the same reason

    def after(self, outcome: Outcome, result: Any) -> None:
        session, statement = self.session, self.statement
        if outcome is not Outcome.FAILED:
            if statement.temporary or session.transaction is not None:
                session.scope.has_private_objects = True
                session.scope.has_private_routines |= statement.verb is Verb.ROUTINE
            self.recorder.changed(session.id, self.changed_topics())
            super().after(outcome, result)
            if outcome is Outcome.UNKNOWN:
                self.recorder.catalog_changed()
        if session.transaction is None:
            self.recorder.end_change(session.id)

    def changed_topics(self) -> list[Any]:
        """What the catalog cache must forget. Triggers go with their table, and macros with a CASCADE."""
        is_routine = self.statement.verb is Verb.ROUTINE or "cascade" in self.statement.text.lower()
        return [*self._names, TRIGGERS, *((ROUTINES,) if is_routine else ())]


class CreateHandler(_DefinitionHandler):
    """CREATE TABLE and CREATE VIEW."""

    def look_before(self) -> None:
        statement = self.statement
        created = self.catalog.place(statement.name, writes.created_kind(statement), statement.temporary)
        self._before_create = BeforeCreateCatalog(self.catalog, created, statement.text)

    def changed_topics(self) -> list[Any]:
        replaced = self._before_create and self._before_create.replaced
        return [*self._names, *((TRIGGERS,) if replaced and self.catalog.triggers(replaced) else ())]

    def describe(self, result: Any) -> list[Pending]:
        assert self._before_create is not None
        return [] if self.statement.conditional and self._before_create.replaced else super().describe(result)

    def describe_in_doubt(self) -> list[Pending]:
        before = self._before_create
        assert before is not None
        if before.replaced is None:
            return self.describe(None) if self.catalog.locate(before.created.parts) else []
        return [] if self.statement.conditional else self._write_in_doubt()


class ChangeHandler(_DefinitionHandler):
    """DROP, ALTER, and the DDL of macros and triggers."""

    _subjects: tuple[Relation, ...] = ()

    def changed_names(self) -> list[str]:
        return [EVERYTHING] if self.statement.verb is Verb.DROP_SCHEMA else super().changed_names()

    def look_before(self) -> None:
        if self.statement.verb not in (Verb.ROUTINE, Verb.DROP_SCHEMA):
            self._subjects = tuple(filter(None, map(self.catalog.locate, self.statement.names)))

    def describe(self, result: Any) -> list[Pending]:
        from lineage_db.capture.changes import actions_of

        return self._as_event(actions_of(self.session, self.catalog, self.statement, self._subjects))

    def describe_in_doubt(self) -> list[Pending]:
        """The catalog tells whether a name has gone. Any other change is found when it is next compared."""
        verb, catalog = self.statement.verb, self.catalog
        if verb is Verb.RENAME_COLUMN:
            columns = (
                column for subject in self._subjects for column in catalog.with_columns(subject).columns or ()
            )
            is_done = fold(self.statement.details[0]) not in {fold(column.name) for column in columns}
        else:
            is_gone = not any(catalog.locate(subject.parts) for subject in self._subjects)
            is_done = verb is Verb.ROUTINE or (verb in (Verb.DROP, Verb.RENAME) and is_gone)
        return self.describe(None) if is_done else []


class BeginHandler(Handler):
    def after(self, outcome: Outcome, result: Any) -> None:
        if outcome is Outcome.SUCCEEDED:
            self.session.began()
        elif outcome is Outcome.UNKNOWN:
            self.session.check_transaction(self.con)


class EndHandler(Handler):
    """COMMIT and ROLLBACK. The COMMIT of an aborted transaction returns normally, and rolls back."""

    _may_commit = False

    def before(self) -> None:
        if self.statement.verb is Verb.COMMIT:
            self._may_commit = True
            self.recorder.before_write()
            if (transaction := self.session.transaction) and transaction.events:
                self._may_commit = not compat.is_aborted(self.con)

    def after(self, outcome: Outcome, result: Any) -> None:
        session = self.session
        # A COMMIT that DuckDB refused outright, as for its syntax, leaves the transaction open.
        if session.transaction is None or (
            outcome is not Outcome.SUCCEEDED and compat.in_transaction(self.con)
        ):
            return
        session.ended(committed=self._may_commit and outcome is not Outcome.FAILED)


class PrepareHandler(Handler):
    def after(self, outcome: Outcome, result: Any) -> None:
        if outcome is not Outcome.FAILED:
            self.session.prepared[fold(self.statement.name[-1])] = classify(self.statement.details[0])


class AttachHandler(Handler):
    """ATTACH, DETACH and a change of alias."""

    pauses_flushes = True

    def before(self) -> None:
        recorder = self.recorder
        self._databases = self.session.catalog(self.con).databases()
        if self.statement.verb is Verb.DETACH:
            recorder.request_flush()  # its views can be derived only while it is attached
            leaving = self._databases.get(fold(self.statement.name[-1]))
            if leaving and leaving.location and leaving.location == recorder.location.path:
                recorder.history_replaced()

    def after(self, outcome: Outcome, result: Any) -> None:
        if outcome is Outcome.FAILED:
            return
        session, recorder = self.session, self.recorder
        session.scope.has_private_objects |= session.transaction is not None
        if session.transaction is not None:
            recorder.changed(session.id, [DATABASES])  # a rollback undoes it
        now = recorder.databases_changed(session.catalog(self.con))
        actions: list[Action] = []
        for key, database in now.items():
            if database.type != "duckdb" and self._databases.get(key) != database and recorder.has_history():
                within = Relation(
                    database.alias, "", "", catalog_type=database.type, location=database.location
                )
                actions.append(events.Attached(within))
        if self.statement.verb is Verb.DETACH and recorder.has_transients:
            for key, database in self._databases.items():
                if key not in now and database.type == "duckdb" and not database.location:
                    actions.append(events.ContainerDropped(Relation(database.alias, "", "", transient=True)))
        if actions:
            session.note_actions(self.statement.kind, actions)


class CheckpointHandler(Handler):
    """CHECKPOINT and EXPORT DATABASE."""

    pauses_flushes = True

    def before(self) -> None:
        if self.statement.verb is Verb.EXPORT:
            self.recorder.request_flush()


class TransferHandler(_DefinitionHandler):
    """IMPORT DATABASE and COPY FROM DATABASE, for which the receiving history steps aside."""

    pauses_flushes = True

    def changed_names(self) -> list[str]:
        return [EVERYTHING]

    def before(self) -> None:
        from lineage_db.recording.transfer import history_moved_aside

        self._aside = ExitStack()
        self.recorder.request_flush()
        super().before()
        con, statement = self.con, self.statement
        compat.drop_pending_result(con)
        alias = statement.name[0] if statement.name else self.catalog.search_path()[-1][0]
        database = self.catalog.databases().get(fold(alias))
        if database and database.type == "duckdb" and not database.read_only:
            is_open, rows_only = self.session.transaction is not None, "DATA" in statement.details
            aside = history_moved_aside(con, database.alias, in_transaction=is_open, rows_only=rows_only)
            self._aside.enter_context(aside)

    def after(self, outcome: Outcome, result: Any) -> None:
        transaction = self.session.transaction
        self._aside.close()
        if self._events is None:
            self.recorder.history_replaced(suspend=transaction is not None)
        if transaction is not None:
            transaction.suspends_flushes = True
        super().after(outcome, result)

    def describe(self, result: Any) -> list[Pending]:
        from lineage_db.capture.changes import copied_database

        if self.statement.verb is not Verb.COPY_DATABASE:
            return []
        lineage = copied_database(self.catalog, self.statement)
        found = self._as_events(lineage)
        if found and not self.session.policy.withholds(lineage) and any(t.sources for t in lineage.targets):
            found[0].event.sql = storable_text(self.statement.text, self.session.group.statement_text)
        return found


class SettingHandler(Handler):
    """USE, SET, CREATE SCHEMA and the like, which may change what names mean."""

    looks_up = True

    def after(self, outcome: Outcome, result: Any) -> None:
        session, statement = self.session, self.statement
        if outcome is Outcome.FAILED:
            return
        session.names_changed()
        session.scope.has_private_objects |= session.transaction is not None
        if statement.kind == "LOAD" or statement.kind.startswith("DROP"):
            self.recorder.catalog_cache.invalidate()
        if re.search(r"(?i)\buse\b|search_path|\bschema\b", statement.text) and "_" not in statement.kind:
            session.search_path = session.catalog(self.con).search_path()
        if "variable" in statement.text.lower():
            variables.note_setting(session, statement.text)
        if "profil" in statement.text.lower():
            from lineage_db.capture.profiles import ProfileKeeper

            session.profiles = ProfileKeeper()


class CallHandler(SettingHandler):
    """A statement that may make or drop tables which its text does not name."""

    def after(self, outcome: Outcome, result: Any) -> None:
        super().after(outcome, result)
        if outcome is not Outcome.FAILED:
            self.recorder.catalog_changed()


class UnknownHandler(CallHandler):
    def after(self, outcome: Outcome, result: Any) -> None:
        super().after(outcome, result)
        if outcome is not Outcome.FAILED:
            kind = self.statement.kind.replace("_", " ") or "another kind"
            self.session.note_unseen(
                "UNPARSED_SQL", f"a statement ran that we do not know, and may have written: {kind}"
            )


HANDLERS: dict[Verb, type[Handler]] = {
    Verb.READ: Handler,
    Verb.WRITE: WriteHandler,
    Verb.CREATE: CreateHandler,
    Verb.DROP: ChangeHandler,
    Verb.DROP_SCHEMA: ChangeHandler,
    Verb.RENAME: ChangeHandler,
    Verb.RENAME_COLUMN: ChangeHandler,
    Verb.ALTER: ChangeHandler,
    Verb.ROUTINE: ChangeHandler,
    Verb.BEGIN: BeginHandler,
    Verb.COMMIT: EndHandler,
    Verb.ROLLBACK: EndHandler,
    Verb.PREPARE: PrepareHandler,
    Verb.EXECUTE: UnknownHandler,
    Verb.ATTACH: AttachHandler,
    Verb.DETACH: AttachHandler,
    Verb.CHECKPOINT: CheckpointHandler,
    Verb.EXPORT: CheckpointHandler,
    Verb.IMPORT: TransferHandler,
    Verb.COPY_DATABASE: TransferHandler,
    Verb.CALL: CallHandler,
    Verb.OTHER: SettingHandler,
    Verb.UNKNOWN: UnknownHandler,
}


def handler_for(session: Session, con: compat.Connection, statement: Statement, parameters: Any) -> Handler:
    """EXECUTE is handled as the statement that was prepared, if we saw that."""
    if statement.verb is Verb.EXECUTE and (prepared := session.prepared.get(fold(statement.name[-1]))):
        parameters = arguments_of(statement)
        statement = replace(prepared, takes_rows=statement.takes_rows)
        if statement.verb is Verb.READ:
            session.note_fetch(statement.text, parameters)
    return HANDLERS[statement.verb](session, con, statement, parameters)
