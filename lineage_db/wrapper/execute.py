"""The DB-API: `execute`, `executemany`, and the methods that stand for one statement."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import duckdb

from lineage_db.capture.fetches import takes_names
from lineage_db.capture.jobs import DBT_COMMENT
from lineage_db.capture.reading import is_plain_query, read_statements
from lineage_db.capture.session import Session
from lineage_db.engine import compat, compat_api
from lineage_db.engine.compat import Connection
from lineage_db.errors import log_errors
from lineage_db.wrapper import pending_write, trampoline
from lineage_db.wrapper.registry import Method, hook
from lineage_db.wrapper.scripts import as_one_script, run_leading, run_statement, run_text
from lineage_db.wrapper.statement_objects import statements_of

if TYPE_CHECKING:
    from lineage_db.text.statements import Statement

_RUN_TIME_ERRORS = (
    duckdb.DataError,
    duckdb.IntegrityError,
    duckdb.OperationalError,
    duckdb.InvalidInputException,
    duckdb.InterruptException,
    duckdb.NotSupportedError,
)


@hook("execute")
def _execute(plain: Method, session: Session, con: Connection, query: Any, parameters: Any = None) -> Any:
    if session.pending_write:
        pending_write.replace_result(session, con)
    # The commonest statement needs no more than a note, and none of the modules behind a write.
    if type(query) is str and is_plain_query(query) and not session.group.watches_reads:
        result = trampoline.call(plain, con, query, parameters)
        session.note_fetch(query, parameters)
        session.result = session.latest_fetch
        return result
    session.result = session.latest_fetch = None
    statements = statements_of(session, query)
    result = _run_script(plain, session, con, query, statements, parameters, parameters)
    if len(statements) == 1 or (statements and statements[-1].is_read):
        session.result = session.latest_fetch
    if session.pending_write:
        pending_write.watch(con)
    return result


def _run_script(
    plain: Method,
    session: Session,
    con: Connection,
    query: Any,
    statements: Sequence[Statement],
    argument: Any,
    parameters: Any,
) -> Any:
    """Run a script through `execute` or `executemany`, whose `argument` is for the last statement."""
    if not statements or (len(statements) > 1 and compat_api.is_refused_whole(con, query)):
        result = trampoline.call(plain, con, query, argument)
        if statements:
            session.note_unseen("OUTSIDE_CHANGE", "a script ran that we took DuckDB to refuse")
        return result
    last, job = statements[-1], None

    def run(text: str) -> Any:
        return trampoline.call(plain, con, query if text == last.sent else text, argument)

    if isinstance(query, str) and DBT_COMMENT in query:
        with log_errors("read dbt's comment"):
            if job := session.jobs.of_dbt_comment(query):
                session.jobs.named.append(job)
    try:
        if len(statements) == 1:
            return run_text(session, con, last, parameters, run)
        return _run_several(plain, session, con, query, statements, argument, parameters)
    finally:
        if job:
            session.jobs.named.remove(job)


def _run_several(
    plain: Method,
    session: Session,
    con: Connection,
    script: str,
    statements: Sequence[Statement],
    argument: Any,
    parameters: Any,
) -> Any:
    if not compat_api.CAN_STEP:
        return run_unseen(session, statements, partial(trampoline.call, plain, con, script, argument))
    compat.PLAIN["execute"](con, "")  # ends the previous result, as the script would even if it failed
    last, prefix, _handle = statements[-1], "", None
    with as_one_script(con, script):
        kept = run_leading(session, con, statements)
        if kept is not None and not last.is_read:
            with log_errors("keep a script's result"):
                again, _handle = compat.keep_rows(con, kept)
                prefix = f"{again};"
        return run_text(
            session, con, last, parameters, lambda text: trampoline.call(plain, con, prefix + text, argument)
        )


def run_unseen(session: Session, statements: Sequence[Statement], run: Method) -> Any:
    try:
        return run()
    finally:
        if not all(statement.is_read for statement in statements):
            session.note_unseen(
                "OUTSIDE_CHANGE", "this DuckDB cannot run a script in steps that we can follow"
            )


class _Row(list[Any]):
    """DuckDB goes through a row of parameters when it is about to run it: after those before it succeeded."""

    was_reached = False

    def __iter__(self) -> Iterator[Any]:
        self.was_reached = True
        return super().__iter__()


@hook("executemany")
def _executemany(plain: Method, session: Session, con: Connection, query: Any, parameters: Any = None) -> Any:
    from lineage_db.text.statements import Verb

    pending_write.replace_result(session, con)
    session.result = None
    statements = statements_of(session, query)
    if hasattr(parameters, "__next__") and len(statements) == 1:
        parameters = list(parameters)  # as DuckDB does, before it runs anything
    if not statements or statements[-1].verb not in (Verb.WRITE, Verb.EXECUTE):
        return _run_script(plain, session, con, query, statements, parameters, None)
    statement = replace(statements[-1], takes_rows=True)
    statements = (*statements[:-1], statement)
    if not isinstance(parameters, list | tuple):
        return _run_script(plain, session, con, query, statements, parameters, None)
    # Unless rows may name a table or a file, all that matters is whether any went in.
    has_names = takes_names(statement.text) or statement.kind == "COPY"
    count = len(parameters) if has_names else 2
    rows = [_Row(row) if type(row) in (list, tuple) else row for row in parameters[:count]]
    try:
        argument, first = [*rows, *parameters[count:]], next(iter(parameters), None)
        result = _run_script(plain, session, con, query, statements, argument, first)
    except Exception as error:
        with log_errors("record a statement"):
            _note_failure(session, con, statement, rows, error)
        raise
    _note_rows(session, con, statement, rows[1:] if has_names else [])
    return result


def _note_rows(session: Session, con: Connection, statement: Statement, rows: list[Any]) -> None:
    """Record a statement that has run for each of some rows, once for each set of names among them."""
    seen = set()
    for row in rows:
        values = row.values() if isinstance(row, dict) else row if isinstance(row, list) else ()
        names = repr([value for value in values if isinstance(value, str | list)])
        if names not in seen:
            seen.add(names)
            run_statement(session, con, statement, row, lambda: None)


def _note_failure(
    session: Session, con: Connection, statement: Statement, rows: list[Any], error: Exception
) -> None:
    """The rows before the one that failed stay, unless their transaction is doomed."""
    from lineage_db.history.events import Missed
    from lineage_db.model import Gap

    if len(rows) < 2 or (session.transaction is not None and compat.is_aborted(con)):
        return
    if all(isinstance(row, _Row) for row in rows):
        _note_rows(session, con, statement, rows[: max(0, sum(row.was_reached for row in rows) - 1)])
    elif isinstance(error, _RUN_TIME_ERRORS):
        message = "executemany failed part of the way; what it wrote until then is not recorded"
        gap = Gap("PARTIAL_WRITE", message, session.catalog(con).locate(statement.name or ("",)))
        session.note_actions(statement.kind, [Missed(gap)])


def _statement_method(sql: str) -> Method:
    def method(plain: Method, session: Session, con: Connection) -> Any:
        if session.transaction is not None or sql in ("BEGIN", "CHECKPOINT"):
            pending_write.replace_result(session, con)
        return run_statement(session, con, read_statements(sql)[0], None, partial(plain, con))

    return method


for _sql in ("BEGIN", "COMMIT", "ROLLBACK", "CHECKPOINT"):
    hook(_sql.lower())(_statement_method(_sql))
