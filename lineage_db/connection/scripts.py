"""Runs SQL text one statement at a time, with the result and the errors of running it whole."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import duckdb

from lineage_db.connection import trampoline
from lineage_db.connection.client_session import ClientSession
from lineage_db.connection.lineage_queries import find_mentions
from lineage_db.connection.observers import Call, observe
from lineage_db.connection.profiles import ProfileKeeper
from lineage_db.connection.session import shielded
from lineage_db.connection.steps import Step
from lineage_db.engine import compat
from lineage_db.engine.catalog import HISTORY_SCHEMA
from lineage_db.history import events
from lineage_db.model import Gap
from lineage_db.text.names import fold
from lineage_db.text.statements import Statement, Verb, classify


def aimed(session: ClientSession, con: compat.Connection, step: Step) -> str:
    """The step's text; for a lineage query, once the history is up to date and within its reach."""
    statement, readers = step.statement, session.recorder.readers
    mentions = step.mentions
    if statement.verb is Verb.EXECUTE and (prepared := session.prepared.get(fold(statement.name[-1]))):
        if find_mentions(prepared.text):
            session.aim(con, "", ())
    elif mentions and HISTORY_SCHEMA not in map(fold, statement.name[:-1]):
        if statement.kind in ("CREATE_VIEW", "CREATE_MACRO", "CREATE_FUNCTION"):
            readers.add(fold(statement.name[-1]))
        return session.aim(con, step.text, mentions)
    elif readers and session.names_a_reader(step.text):
        session.aim(con, "", ())
    return step.text


def run_step(
    session: ClientSession, con: compat.Connection, step: Step, parameters: Any, run: Callable[[str], Any]
) -> Any:
    text = step.text
    if step.mentions or session.recorder.readers or session.prepared:
        text = aimed(session, con, step)
    verb = step.statement.verb
    if verb is Verb.READ:
        result = run(text)
        for watcher in session.recorder.read_watchers:
            with shielded("record a read"):
                watcher.on_read(step.text, parameters, session.catalog(con), session.job)
        return result
    if verb is Verb.OTHER or verb is Verb.CALL:
        session.python.results.clear()
        if "profil" in text.lower():
            session.profiles = ProfileKeeper()
    statement = step.statement if text is step.text else classify(text)
    return run_statement(session, con, statement, parameters, partial(run, text))


def run_statement(
    session: ClientSession,
    con: compat.Connection,
    statement: Statement,
    parameters: Any,
    run: Callable[[], Any],
) -> Any:
    if session.profiles is None or statement.streams:
        return observe(Call(session, con, statement, parameters, run))
    return session.profiles.around(
        con, run, lambda run: observe(Call(session, con, statement, parameters, run))
    )


def run_leading(session: ClientSession, con: compat.Connection, script: str, steps: tuple[Step, ...]) -> Any:
    """Run all steps but the last. Returns the last result with rows, which on 2.0 outranks later ones."""

    def run(text: str) -> Any:
        # With a statement behind it that never runs, DuckDB treats it as it does in any script.
        method = compat.PLAIN[compat.PREPARE_SCRIPT if compat.IS_2 else "sql"]
        result = trampoline.call(method, con, f"{text}SELECT 1")
        return result[0] if compat.IS_2 else None

    kept = None
    for step in steps[:-1]:
        rows = run_step(session, con, step, None, run)
        kept = kept if rows is None else rows
    return kept


@contextmanager
def as_one_script(con: compat.Connection, script: str) -> Iterator[None]:
    """A syntax error points into the whole script. DuckDB's other errors point into their statement."""
    try:
        yield
    except duckdb.ParserException as error:
        try:
            compat.PLAIN["extract_statements"](con, script)
        except duckdb.ParserException as whole:
            if str(whole).partition("\n")[0] == str(error).partition("\n")[0]:
                error.args = whole.args
        raise


def note_unseen(session: ClientSession, code: str, message: str) -> None:
    """Something ran that may have written, and we cannot tell what."""
    with shielded("record a gap"):
        session.recorder.epoch += 1
        session.recorder.reconcile_is_due = True
        session.note_actions("UNKNOWN", [events.Missed(Gap(code, message))])
