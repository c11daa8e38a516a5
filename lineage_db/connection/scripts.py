"""Runs SQL text one statement at a time, with the result and the errors of running it whole."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import duckdb

from lineage_db.connection import trampoline
from lineage_db.connection.lineage_queries import Mention, find_mentions
from lineage_db.connection.observers import Call, observe
from lineage_db.connection.session import Session, shielded
from lineage_db.engine import compat
from lineage_db.engine.catalog import HISTORY_SCHEMA
from lineage_db.errors import warn
from lineage_db.sqltext.names import fold
from lineage_db.sqltext.scripts import split_script
from lineage_db.sqltext.statements import Statement, Verb, classify

_CACHED_LENGTH = 4000
_LINE = re.compile(r"\nLINE (\d+): (.*)\n")


class Step(NamedTuple):
    text: str
    start: int
    statement: Statement
    mentions: tuple[Mention, ...]


def read_steps(script: str) -> tuple[Step, ...]:
    return (_read_cached if len(script) <= _CACHED_LENGTH else _read)(script)


def _read(script: str) -> tuple[Step, ...]:
    try:
        return tuple(
            Step(text, start, classify(text), find_mentions(text)) for text, start in split_script(script)
        )
    except Exception as error:
        warn("could not read a statement", error)
        return (Step(script, 0, Statement(Verb.CALL, script), ()),)


_read_cached = lru_cache(maxsize=512)(_read)


def aimed(session: Session, con: compat.Connection, step: Step) -> str:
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
    session: Session, con: compat.Connection, step: Step, parameters: Any, run: Callable[[str], Any]
) -> Any:
    text = step.text
    if step.mentions or session.recorder.readers or session.prepared:
        text = aimed(session, con, step)
    if step.statement.verb is Verb.READ:
        result = run(text)
        for watcher in session.recorder.read_watchers:
            with shielded("record a read"):
                watcher.on_read(step.text, parameters, session.catalog(con), session.job)
        return result
    statement = step.statement if text is step.text else classify(text)
    return observe(Call(session, con, statement, parameters, partial(run, text)))


def run_leading(session: Session, con: compat.Connection, script: str, steps: tuple[Step, ...]) -> Any:
    """Run all steps but the last. Returns the last result with rows, which on 2.0 outranks later ones without."""
    if not compat.IS_2:
        compat.PLAIN["extract_statements"](con, script)  # 1.5 runs nothing of a script with a syntax error

    def run(text: str) -> Any:
        if not compat.IS_2:
            relation = trampoline.call(compat.PLAIN["sql"], con, text)
            if relation is not None and relation.type == "QUERY_RELATION":
                trampoline.call(relation.execute)
            return None
        return trampoline.call(compat.PLAIN[compat.PREPARE_SCRIPT], con, f"{text}SELECT 1")[0]

    kept = None
    for step in steps[:-1]:
        rows = at_its_line(script, step, partial(run_step, session, con, step, None, run))
        kept = kept if rows is None else rows
    return kept


def at_its_line(script: str, step: Step, run: Callable[[], Any]) -> Any:
    """Let an error count lines from the start of the script."""
    try:
        return run()
    except duckdb.Error as error:
        lines_before = script.count("\n", 0, step.start)

        def moved(match: re.Match[str]) -> str:
            number = str(int(match[1]) + lines_before)
            return f"\nLINE {number}: {match[2]}\n{' ' * (len(number) - len(match[1]))}"

        if lines_before and len(error.args) == 1:
            error.args = (_LINE.sub(moved, str(error.args[0]), count=1),)
        raise
