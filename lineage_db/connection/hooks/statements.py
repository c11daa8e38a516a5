"""The DB-API: `execute`, `executemany`, and the methods that stand for one statement."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import duckdb

from lineage_db.connection import trampoline
from lineage_db.connection.client_session import ClientSession
from lineage_db.connection.hooks import unsettled
from lineage_db.connection.hooks.registry import HOOKS, SESSIONS, Method, hook
from lineage_db.connection.hooks.statement_objects import steps_of
from lineage_db.connection.job_scope import DBT_COMMENT
from lineage_db.connection.observers import Call, note_write, observe
from lineage_db.connection.scripts import as_one_script, note_unseen, run_leading, run_step
from lineage_db.connection.session import shielded
from lineage_db.connection.steps import Route, Step, read_steps
from lineage_db.engine import compat, compat_api
from lineage_db.engine.compat import Connection, named_like
from lineage_db.history import events
from lineage_db.model import Gap
from lineage_db.text.statements import Statement, Verb

_PLAIN_EXECUTE = compat.PLAIN["execute"]
_CONSTANT, _READ, _WRITE = Route.CONSTANT, Route.READ, Route.WRITE  # an enum is slow to look into
_RUN_TIME_ERRORS = (
    duckdb.DataError,
    duckdb.IntegrityError,
    duckdb.OperationalError,
    duckdb.InvalidInputException,
    duckdb.InterruptException,
    duckdb.NotSupportedError,
)


@hook("execute")
def _execute(
    plain: Method, session: ClientSession, con: Connection, query: Any, parameters: Any = None
) -> Any:
    if session.unsettled:
        unsettled.replace_result(session, con)
    result = _run_text(plain, session, con, query, parameters, parameters)
    if session.unsettled:
        unsettled.watch(con)
    return result


_execute_anything = HOOKS["execute"]


@named_like(_PLAIN_EXECUTE)
def _execute_by_route(con: Connection, /, *args: Any, **kwargs: Any) -> Any:
    """The commonest statements skip the layers, which would cost a tiny one a fifth of its time."""
    session = SESSIONS.get(id(con))
    if session is not None and args and type(args[0]) is str and not kwargs:
        steps, recorder = read_steps(args[0]), session.recorder
        if len(steps) == 1 and not (session.unsettled or recorder.readers):
            route = steps[0].route
            if route is _CONSTANT and not recorder.read_watchers:
                return _PLAIN_EXECUTE(con, *args)
            if route is _READ and not recorder.read_watchers:
                return trampoline.call(_PLAIN_EXECUTE, con, *args)
            if route is _WRITE and session.profiles is None and not session.family.is_closed:
                result = trampoline.call(_PLAIN_EXECUTE, con, *args)
                note_write(session, con, steps[0].statement, args[1] if len(args) > 1 else None)
                return result
    return _execute_anything(con, *args, **kwargs)


HOOKS["execute"] = _execute_by_route


def _run_text(
    plain: Method, session: ClientSession, con: Connection, query: Any, argument: Any, parameters: Any
) -> Any:
    """Run a script through `execute` or `executemany`, whose second argument is for the last statement."""
    steps = steps_of(session, query)
    if not steps or (len(steps) > 1 and compat_api.is_refused_whole(con, query)):
        result = trampoline.call(plain, con, query, argument)
        if steps:
            note_unseen(session, "OUTSIDE_CHANGE", "a script ran that we took DuckDB to refuse")
        return result
    last = steps[-1]

    def run(text: str) -> Any:
        return trampoline.call(plain, con, query if text is last.text else text, argument)

    job = None
    if isinstance(query, str) and DBT_COMMENT in query:
        with shielded("read dbt's comment"):
            if job := session.jobs.of_dbt_comment(query):
                session.jobs.named.append(job)
    try:
        if len(steps) == 1:
            return run_step(session, con, last, parameters, run)
        return _run_script(plain, session, con, query, steps, argument, parameters)
    finally:
        if job:
            session.jobs.named.remove(job)


def _run_script(
    plain: Method,
    session: ClientSession,
    con: Connection,
    script: str,
    steps: tuple[Step, ...],
    argument: Any,
    parameters: Any,
) -> Any:
    if not compat_api.CAN_STEP:
        return run_unseen(session, steps, partial(trampoline.call, plain, con, script, argument))
    _PLAIN_EXECUTE(con, "")  # ends the previous result, as the script would even if it failed
    last, prefix, _handle = steps[-1], "", None
    with as_one_script(con, script):
        kept = run_leading(session, con, script, steps)
        if kept is not None and last.statement.verb is not Verb.READ:
            with shielded("keep a script's result"):
                again, _handle = compat.keep_rows(con, kept)
                prefix = f"{again};"
        return run_step(
            session, con, last, parameters, lambda text: trampoline.call(plain, con, prefix + text, argument)
        )


def run_unseen(session: ClientSession, steps: tuple[Step, ...], run: Method) -> Any:
    try:
        return run()
    finally:
        if any(step.statement.verb is not Verb.READ for step in steps):
            note_unseen(
                session, "OUTSIDE_CHANGE", "this DuckDB cannot run a script in steps that we can follow"
            )


class _Row(list[Any]):
    """DuckDB goes through a row of parameters when it is about to run it: after those before it succeeded."""

    was_reached = False

    def __iter__(self) -> Iterator[Any]:
        self.was_reached = True
        return super().__iter__()


@hook("executemany")
def _executemany(
    plain: Method, session: ClientSession, con: Connection, query: Any, parameters: Any = None
) -> Any:
    unsettled.replace_result(session, con)
    steps = read_steps(query.query if isinstance(query, duckdb.Statement) else str(query))
    statement = steps[-1].statement if steps else None
    if hasattr(parameters, "__next__") and len(steps) == 1:
        parameters = list(parameters)  # as DuckDB does, before it runs anything
    if statement is None or statement.verb is not Verb.WRITE or not isinstance(parameters, list | tuple):
        return _run_text(plain, session, con, query, parameters, None)
    # Of plain VALUES, all that matters is whether any row went in.
    count = len(parameters) if statement.may_read else 2
    rows = [_Row(row) if type(row) in (list, tuple) else row for row in parameters[:count]]
    try:
        result = _run_text(
            plain, session, con, query, [*rows, *parameters[count:]], next(iter(parameters), None)
        )
    except BaseException as error:
        with shielded("record a statement"):
            _note_failure(session, con, statement, rows, error)
        raise
    _note_rows(session, con, statement, rows[1:])
    return result


def _note_rows(session: ClientSession, con: Connection, statement: Statement, rows: list[Any]) -> None:
    """Further rows matter only where they may name a table or a file. Such a plan is not cached."""
    seen = set()
    for row in rows:
        if session.plans.get(statement.text, session.recorder.epoch):
            break
        values = row.values() if isinstance(row, dict) else row if isinstance(row, list) else ()
        names = repr([value for value in values if isinstance(value, str | list)])
        if names != "[]" and names not in seen:
            seen.add(names)
            note_write(session, con, statement, row)


def _note_failure(
    session: ClientSession, con: Connection, statement: Statement, rows: list[Any], error: BaseException
) -> None:
    """The rows before the one that failed stay, unless their transaction is doomed."""
    if len(rows) < 2 or (session.transaction is not None and compat.is_aborted(con)):
        return
    if all(isinstance(row, _Row) for row in rows):
        if done := rows[: max(0, sum(row.was_reached for row in rows) - 1)]:
            note_write(session, con, statement, done[0])
            _note_rows(session, con, statement, done[1:])
    elif statement.may_read and isinstance(error, _RUN_TIME_ERRORS):
        message = "executemany failed part of the way; what it wrote until then is not recorded"
        gap = Gap("PARTIAL_WRITE", message, session.catalog(con).locate(statement.name or ("",)))
        session.note_actions(statement.kind, [events.Missed(gap)])


def _statement_method(verb: Verb) -> Method:
    def method(plain: Method, session: ClientSession, con: Connection) -> Any:
        if session.transaction is not None or verb in (Verb.BEGIN, Verb.CHECKPOINT):
            unsettled.replace_result(session, con)
        return observe(Call(session, con, Statement(verb, "", verb.name), None, partial(plain, con)))

    return method


for _verb in (Verb.BEGIN, Verb.COMMIT, Verb.ROLLBACK, Verb.CHECKPOINT):
    hook(_verb.name.lower())(_statement_method(_verb))
