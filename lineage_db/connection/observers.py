"""Runs one statement, with what must happen around it. There is one function for each verb."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from lineage_db.connection.session import Session, shielded
from lineage_db.engine import compat
from lineage_db.errors import warn
from lineage_db.history import events
from lineage_db.model import Relation
from lineage_db.recording.recorder import EVERYTHING
from lineage_db.text.names import fold
from lineage_db.text.statements import Statement, Verb, classify
from lineage_db.text.tokens import tokenize


@dataclass(slots=True)
class Call:
    session: Session
    con: compat.Connection
    statement: Statement
    parameters: Any
    #: Runs the statement on DuckDB, exactly once, and returns what the user gets.
    run: Callable[[], Any]


def observe(call: Call) -> Any:
    return _OBSERVERS[call.statement.verb](call)


def note_write(session: Session, con: compat.Connection, statement: Statement, parameters: Any) -> None:
    """Record DML that has succeeded."""
    try:  # not `shielded`, which costs too much here
        planned = session.plans.get(statement.text, session.recorder.epoch)
        if planned is None:
            is_open = session.check_transaction(con)
            session.origin = _current_origin(session)
            capture = session.capture(con, statement)
            capture.catalog.in_transaction = is_open
            planned = capture.describe(parameters)
            session.note_targets(planned)
            if capture.is_reusable:
                session.plans.put(planned, for_any_literals=capture.for_any_literals)
        session.note(planned, statement.kind, statement.text)
    except Exception as error:
        warn("could not record a statement", error)


def _current_origin(session: Session) -> events.Origin:
    origin = session.recorder.origin(session.id)
    return session.origin if origin == session.origin else origin


def _read(call: Call) -> Any:
    return call.run()


def _write(call: Call) -> Any:
    result = call.run()
    session, statement, parameters = call.session, call.statement, call.parameters
    if statement.streams and result is call.con:
        session.unsettled = lambda con: note_write(session, con, statement, parameters)
    else:
        note_write(session, call.con, statement, parameters)
    return result


def _define(call: Call) -> Any:
    session, statement, recorder = call.session, call.statement, call.session.recorder
    names = [fold(name) for name in (*(parts[-1] for parts in statement.names), *statement.details[:1])]
    everything = statement.verb in (Verb.DROP_SCHEMA, Verb.COPY_DATABASE)
    recorder.mark_busy(session.id, [EVERYTHING] if everything else names)
    try:
        capture = session.capture(call.con, statement)
        capture.look_before()
        result = call.run()
        with shielded("record a statement"):
            recorder.epoch += 1
            capture.catalog.in_transaction = session.check_transaction(call.con)
            session.origin = _current_origin(session)
            if statement.verb is Verb.ROUTINE:
                session.has_private_routines |= statement.temporary or session.transaction is not None
            if statement.verb is not Verb.CREATE:  # triggers go with their table, macros with their schema
                recorder.facts.triggers = None
            if statement.verb is Verb.ROUTINE or everything:
                recorder.facts.functions = None
            planned = capture.describe(call.parameters)
            session.note_targets(planned)
            session.note(planned, statement.kind, statement.text)
        return result
    finally:
        if session.transaction is None:
            recorder.release(session.id)


def _begin(call: Call) -> Any:
    result = call.run()
    call.session.began()
    return result


def _commit(call: Call) -> Any:
    session, committed = call.session, False
    doomed = False
    if session.transaction:
        with shielded("tell whether a transaction is aborted"):
            doomed = compat.is_aborted(call.con)
    try:
        result = call.run()
        committed = not doomed
        return result
    finally:
        _end(call, committed)


def _rollback(call: Call) -> Any:
    try:
        return call.run()
    finally:
        _end(call, committed=False)


def _end(call: Call, committed: bool) -> None:
    with shielded("record a transaction"):
        # A COMMIT that DuckDB refused outright, as for its syntax, leaves the transaction open.
        if committed or call.session.transaction is None or not compat.in_transaction(call.con):
            call.session.ended(call.con, committed=committed)


def _prepare(call: Call) -> Any:
    result = call.run()
    with shielded("read a prepared statement"):
        call.session.prepared[fold(call.statement.name[-1])] = classify(call.statement.details[0])
    return result


def _execute(call: Call) -> Any:
    session = call.session
    prepared = session.prepared.get(fold(call.statement.name[-1]))
    if prepared is None or prepared.verb not in (Verb.WRITE, Verb.CREATE):
        return call.run()
    return observe(replace(call, statement=prepared, parameters=_arguments(call.statement.details[0])))


def _arguments(text: str) -> dict[str, Any] | list[Any]:
    """The arguments of EXECUTE. Only plain strings matter, as they may name a file or a table."""
    items: list[list[Any]] = [[]]
    depth = 0
    for token in tokenize(text):
        depth -= token.text in (")", "]", "}")
        if depth == 1 and token.text == ",":
            items.append([])
        elif depth:
            items[-1].append(token)
        depth += token.text in ("(", "[", "{")
    named = {item[0].value: item[3:] for item in items if "".join(t.text for t in item[1:3]) in (":=", "=>")}

    def value(tokens: list[Any]) -> str | None:
        return tokens[0].value if len(tokens) == 1 and tokens[0].kind == "string" else None

    return {name: value(tokens) for name, tokens in named.items()} or [value(item) for item in items if item]


def _attach(call: Call) -> Any:
    session, recorder = call.session, call.session.recorder
    before = recorder.facts.databases or {}
    with recorder.lock:
        result = call.run()
        with shielded("look at an attached database"):
            session.refresh_databases(call.con)
            for key, database in (recorder.facts.databases or {}).items():
                if before.get(key) != database:
                    recorder.reconcile_is_due |= database.type == "duckdb" and database.location is not None
                    if database.type != "duckdb" and recorder.has_history(session.family.keeper):
                        within = Relation(database.alias, "", "", catalog_type=database.type)
                        session.note_actions(
                            "ATTACH", [events.Attached(replace(within, location=database.location))]
                        )
    return result


def _detach(call: Call) -> Any:
    session, recorder = call.session, call.session.recorder
    with recorder.lock:
        database = (recorder.facts.databases or {}).get(fold(call.statement.name[-1]))
        recorder.try_flush(session.family.keeper)  # its views can be derived only while it is attached
        if database and database.location and database.location == recorder.site.path:
            recorder.close_journal()
        result = call.run()
        with shielded("note a detached database"):
            session.refresh_databases(call.con)
            if database and database.type == "duckdb" and not database.location and recorder.has_transients:
                session.note_actions(
                    "DETACH", [events.ContainerDropped(Relation(database.alias, "", "", transient=True))]
                )
    return result


def _checkpoint(call: Call) -> Any:
    with call.session.recorder.lock:
        return call.run()


def _export(call: Call) -> Any:
    with call.session.recorder.lock:
        call.session.recorder.try_flush(call.session.family.keeper)
        return call.run()


def _transfer(call: Call) -> Any:
    """IMPORT DATABASE and COPY FROM DATABASE."""
    from lineage_db.recording.transfer import making_room

    session, recorder, statement = call.session, call.session.recorder, call.statement
    in_transaction = session.transaction is not None

    def run() -> Any:
        with ExitStack() as stack:
            with shielded("make room for an import"):
                compat.drop_pending_result(call.con)
                alias = (
                    statement.name[0] if statement.name else compat.evaluate(call.con, "current_database()")
                )
                database = recorder.databases(call.con).get(fold(alias))
                if database and database.type == "duckdb" and not database.read_only:
                    rows_only = "DATA" in statement.details
                    room = making_room(
                        call.con, database.alias, in_transaction=in_transaction, rows_only=rows_only
                    )
                    stack.enter_context(room)
            try:
                return call.run()
            finally:
                recorder.close_journal()
                recorder.reconcile_is_due = True
                recorder.facts.functions = recorder.facts.triggers = None
                recorder.epoch += 1
                recorder.generation += 1
                session.suspends_recorder = recorder.suspended = in_transaction

    with recorder.lock:
        recorder.try_flush(session.family.keeper)
        return _define(replace(call, run=run)) if statement.verb is Verb.COPY_DATABASE else run()


def _call(call: Call) -> Any:
    result = _other(call)
    call.session.recorder.reconcile_is_due = True
    return result


def _other(call: Call) -> Any:
    call.session.plans.clear()
    return call.run()


_OBSERVERS: dict[Verb, Callable[[Call], Any]] = {
    Verb.READ: _read,
    Verb.WRITE: _write,
    Verb.CREATE: _define,
    Verb.DROP: _define,
    Verb.DROP_SCHEMA: _define,
    Verb.RENAME: _define,
    Verb.RENAME_COLUMN: _define,
    Verb.ALTER: _define,
    Verb.ROUTINE: _define,
    Verb.BEGIN: _begin,
    Verb.COMMIT: _commit,
    Verb.ROLLBACK: _rollback,
    Verb.PREPARE: _prepare,
    Verb.EXECUTE: _execute,
    Verb.ATTACH: _attach,
    Verb.DETACH: _detach,
    Verb.CHECKPOINT: _checkpoint,
    Verb.EXPORT: _export,
    Verb.IMPORT: _transfer,
    Verb.COPY_DATABASE: _transfer,
    Verb.CALL: _call,
    Verb.OTHER: _other,
}
