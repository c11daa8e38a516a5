"""The relational API of DuckDB 2.0, which is Python code that sends its SQL through the connection."""

from __future__ import annotations

import weakref
from functools import partial
from typing import Any

import duckdb

from lineage_db.capture.session import Session
from lineage_db.engine import compat, compat_api
from lineage_db.engine.compat import Connection
from lineage_db.errors import log_errors
from lineage_db.text.names import quote
from lineage_db.wrapper import trampoline
from lineage_db.wrapper.execute import run_unseen
from lineage_db.wrapper.frames import note_frame
from lineage_db.wrapper.registry import Method, hook
from lineage_db.wrapper.scripts import as_one_script, run_leading, run_statement, run_text, text_to_run
from lineage_db.wrapper.statement_objects import statements_of


@hook(compat.SUBMIT)
def _submit(
    plain: Method,
    session: Session,
    con: Connection,
    sql: Any,
    values: Any = None,
    *args: Any,
    **kwargs: Any,
) -> Any:
    def run(text: str) -> Any:
        return trampoline.call(plain, con, text, values, *args, **kwargs)

    session.latest_fetch = None
    statements = statements_of(session, sql)
    if len(statements) != 1:
        return run(sql)
    result = run_text(session, con, statements[0], values, run)
    if statements[0].is_read and not values:
        session.python.latest_read = (weakref.ref(result), sql)
    return result


@hook(compat_api.KEEP_ROWS)
def _keep_rows(plain: Method, session: Session, con: Connection, result: Any) -> Any:
    """`materialize()`, and a PIVOT that must run to learn its columns."""
    handle = plain(con, result)
    latest = session.python.latest_read
    if latest is not None and latest[0]() is result:
        session.python.keep_result(handle.name, latest[1], session.recorder.change_count)
    return handle


@hook(compat_api.BIND)
def _bind(plain: Method, session: Session, con: Connection, *args: Any, **kwargs: Any) -> Any:
    """From here on, a relation that the SQL names by its variable goes by a name of DuckDB's."""
    signature = trampoline.call(plain, con, *args, **kwargs)
    if kwargs.get("capture"):
        with log_errors("follow a relation"):
            for name, handle in compat_api.captured(signature):
                if isinstance(value := trampoline.variable(name), duckdb.DuckDBPyRelation):
                    session.python.capture(handle, compat_api.query_of(value))
                else:
                    note_frame(session, handle.name, value)
    return signature


@hook(compat.PREPARE_SCRIPT)
def _prepare_script(
    plain: Method, session: Session, con: Connection, sql: Any, *args: Any, **kwargs: Any
) -> Any:
    """Behind `sql()`. The last statement is not run here: it comes back through `_submit`."""

    def run(text: str) -> Any:
        return trampoline.call(plain, con, text, *args, **kwargs)

    statements = statements_of(session, sql)
    if len(statements) == 1:
        text = text_to_run(session, con, statements[0])
        return run(sql if text == statements[0].sent else text)
    if not statements or compat_api.is_refused_whole(con, sql) or compat.has_pending_result(con):
        return run(sql)
    if not compat_api.CAN_STEP:
        return run_unseen(session, statements, partial(run, sql))
    with as_one_script(con, sql):
        kept = run_leading(session, con, statements)
        _, *last = run(text_to_run(session, con, statements[-1]))
    return (kept, *last)


@hook(compat.CREATE_VIEW)
def _create_view(plain: Method, session: Session, con: Connection, name: Any, sql: Any, **kwargs: Any) -> Any:
    from lineage_db.text.statements import Statement, Verb

    parts = (name,) if isinstance(name, str) else tuple(name)
    temporary = bool(kwargs.get("temporary"))
    text = f"CREATE {'TEMP ' * temporary}VIEW {quote(*parts)} AS {sql}"
    statement = Statement(Verb.CREATE, text, "CREATE_VIEW", (parts,), temporary=temporary)
    run = partial(trampoline.call, plain, con, name, sql, **kwargs)
    return run_statement(session, con, statement, None, run)
