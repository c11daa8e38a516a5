"""The methods of a wrapped connection. Each does what DuckDB's does, and tells the session."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import duckdb

from lineage_db.connection import trampoline
from lineage_db.connection.observers import Call, note_write, observe
from lineage_db.connection.scripts import Step, aimed, at_its_line, read_steps, run_leading, run_step
from lineage_db.connection.session import Session, shielded
from lineage_db.engine import compat
from lineage_db.engine.compat import PLAIN, Connection
from lineage_db.history import events
from lineage_db.model import Gap
from lineage_db.sqltext.names import quote, split_name
from lineage_db.sqltext.statements import Statement, Verb

#: By `id` of the connection, which has no room for an attribute.
SESSIONS: dict[int, Session] = {}
#: Method name -> replacement.
HOOKS: dict[str, Any] = {}
_finalizers: dict[int, Callable[[], Any]] = {}

_FETCHES = [
    "fetchall",
    "fetchone",
    "fetchmany",
    "fetchnumpy",
    "fetchdf",
    "fetch_df",
    "fetch_df_chunk",
    "df",
    "tf",
    "torch",
]


def hook(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Register `function(plain, session, con, ...)` for those of `names` that this DuckDB has."""

    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        for name in names:
            if name in PLAIN:
                HOOKS[name] = _method(PLAIN[name], function)
        return function

    return register


def _method(plain: Callable[..., Any], function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(plain, ("__name__", "__doc__"), ())
    def method(con: Connection, /, *args: Any, **kwargs: Any) -> Any:
        session = SESSIONS.get(id(con))
        if session is None or session.family.is_closed:
            return trampoline.call(plain, con, *args, **kwargs)
        return function(plain, session, con, *args, **kwargs)

    return method


def adopt(con: Connection, session: Session) -> None:
    """From now on, the connection's calls are seen."""
    key = id(con)
    compat.intercept(con, HOOKS)
    SESSIONS[key] = session
    finalizer = _finalizers[key] = weakref.finalize(con, _forget, key)
    finalizer.atexit = False  # type: ignore[misc]


def _forget(key: int) -> None:
    del _finalizers[key]
    SESSIONS.pop(key).leave()


def _steps(query: object) -> tuple[Step, ...]:
    if isinstance(query, duckdb.Statement):
        return read_steps(query.query)[-1:]
    return read_steps(query) if isinstance(query, str) else ()


def _replace_result(session: Session, con: Connection) -> None:
    """The next `execute()` makes a SELECT that writes commit, read or not."""
    if session.unsettled:
        try:
            compat.drop_pending_result(con)
        except BaseException:
            session.settle(con, committed=False)
            raise
        session.settle(con, committed=True)


@hook("execute")
def _execute(plain: Any, session: Session, con: Connection, query: Any, parameters: Any = None) -> Any:
    if session.unsettled:
        _replace_result(session, con)
    return _run_text(plain, session, con, query, parameters, parameters)


def _run_text(
    plain: Any, session: Session, con: Connection, query: Any, argument: Any, parameters: Any
) -> Any:
    """Run a script through `execute` or `executemany`, whose second argument is for the last statement."""
    steps = _steps(query)
    if not steps:
        return trampoline.call(plain, con, query, argument)
    last = steps[-1]
    if len(steps) == 1:

        def run(text: str) -> Any:
            return trampoline.call(plain, con, query if text is last.text else text, argument)

        return run_step(session, con, last, parameters, run)
    compat.drop_pending_result(con)
    kept = run_leading(session, con, query, steps)
    prefix, _handle = "", None
    if kept is not None and last.statement.verb is not Verb.READ:
        with shielded("keep a script's result"):
            again, _handle = compat.keep_rows(con, kept)
            prefix = f"{again};"

    def run_last(text: str) -> Any:
        return trampoline.call(plain, con, prefix + text, argument)

    return at_its_line(query, last, partial(run_step, session, con, last, parameters, run_last))


@hook("executemany")
def _executemany(plain: Any, session: Session, con: Connection, query: Any, parameters: Any = None) -> Any:
    _replace_result(session, con)
    steps = _steps(query)
    statement = steps[-1].statement if steps else None
    if statement is None or statement.verb is not Verb.WRITE or not statement.may_read:
        return _run_text(plain, session, con, query, parameters, None)
    if hasattr(parameters, "__next__"):
        parameters = list(parameters)  # as DuckDB does, before it runs anything
    rows = parameters if isinstance(parameters, list | tuple) else ()
    try:
        result = _run_text(plain, session, con, query, parameters, rows[0] if rows else None)
    except (duckdb.DataError, duckdb.IntegrityError, duckdb.OperationalError, duckdb.InvalidInputException):
        if len(rows) > 1:
            with shielded("record a statement"):
                message = "executemany failed part of the way; what it wrote until then is not recorded"
                relation = (
                    session.catalog(con).locate(statement.name) if session.transaction is None else None
                )
                session.note_actions(statement.kind, [events.Missed(Gap("PARTIAL_WRITE", message, relation))])
        raise
    for row in rows[1:]:  # only a plan that depends on its parameters is not cached
        if session.plans.get(statement.text, session.recorder.epoch) or not _names_something(row):
            break
        note_write(session, con, statement, row)
    return result


def _names_something(row: Any) -> bool:
    return any(isinstance(value, str | list) for value in (row.values() if isinstance(row, dict) else row))


@hook(compat.SUBMIT)
def _submit(
    plain: Any, session: Session, con: Connection, sql: Any, values: Any = None, *args: Any, **kwargs: Any
) -> Any:
    def run(text: str) -> Any:
        return trampoline.call(plain, con, text, values, *args, **kwargs)

    steps = _steps(sql)
    return run_step(session, con, steps[0], values, run) if len(steps) == 1 else run(sql)


@hook(compat.PREPARE_SCRIPT)
def _prepare_script(
    plain: Any, session: Session, con: Connection, sql: Any, *args: Any, **kwargs: Any
) -> Any:
    """`sql()` on 2.0. The last statement is not run here: it comes back through `_submit`."""
    steps = _steps(sql)
    if not steps or (len(steps) > 1 and compat.has_pending_result(con)):
        return trampoline.call(plain, con, sql, *args, **kwargs)
    kept = run_leading(session, con, sql, steps) if len(steps) > 1 else None
    text = aimed(session, con, steps[-1])
    if len(steps) == 1 and text is steps[-1].text:
        text = sql
    _, *last = at_its_line(sql, steps[-1], partial(trampoline.call, plain, con, text, *args, **kwargs))
    return (kept, *last)


@hook(*(() if compat.IS_2 else ("sql", "query", "from_query")))
def _sql(plain: Any, session: Session, con: Connection, query: Any, **kwargs: Any) -> Any:
    steps = _steps(query)
    if not steps:
        return trampoline.call(plain, con, query, **kwargs)
    if len(steps) > 1:
        run_leading(session, con, query, steps)
    last = steps[-1]

    def run(text: str) -> Any:
        return trampoline.call(plain, con, query if len(steps) == 1 and text is last.text else text, **kwargs)

    return run_step(session, con, last, kwargs.get("params"), run)


@hook(compat.CREATE_VIEW)
def _create_view(plain: Any, session: Session, con: Connection, name: Any, sql: Any, **kwargs: Any) -> Any:
    parts = (name,) if isinstance(name, str) else tuple(name)
    temporary = bool(kwargs.get("temporary"))
    text = f"CREATE {'TEMP ' * temporary}VIEW {quote(*parts)} AS {sql}"
    statement = Statement(Verb.CREATE, text, "CREATE_VIEW", (parts,), temporary=temporary)
    return observe(
        Call(session, con, statement, None, partial(trampoline.call, plain, con, name, sql, **kwargs))
    )


@hook("table", "view")
def _table(plain: Any, session: Session, con: Connection, *args: Any, **kwargs: Any) -> Any:
    if len(args) == 1 and isinstance(args[0], str) and "system_history" in args[0].lower():
        (step,) = read_steps(f"FROM {quote(*split_name(args[0]))}")
        args = (aimed(session, con, step).removeprefix("FROM "),)
    return trampoline.call(plain, con, *args, **kwargs)


@hook("table_function")
def _table_function(plain: Any, session: Session, con: Connection, name: Any, parameters: Any = None) -> Any:
    if isinstance(name, str) and read_steps(f"FROM {quote(name)}()")[0].mentions:
        markers = ", ".join("?" for _ in parameters or ())
        return con.sql(f"FROM {quote(name)}({markers})", params=parameters)
    return trampoline.call(plain, con, name, parameters)


@hook("register", "unregister", "create_function", "remove_function")
def _rebind(plain: Any, session: Session, con: Connection, *args: Any, **kwargs: Any) -> Any:
    session.plans.clear()
    return trampoline.call(plain, con, *args, **kwargs)


@hook("append")
def _append(plain: Any, session: Session, con: Connection, table_name: Any, df: Any, **kwargs: Any) -> Any:
    result = plain(con, table_name, df, **kwargs)
    with shielded("record a statement"):
        catalog = session.catalog(con)
        table = catalog.locate((table_name,)) or catalog.locate(split_name(table_name))
        if table is not None:
            note_write(
                session, con, read_steps(f"INSERT INTO {quote(*table.parts)} VALUES (?)")[0].statement, None
            )
            gap = Gap("IN_MEMORY_SOURCE", "rows were appended from a DataFrame", table)
            session.note_actions("INSERT", [events.Missed(gap)])
    return result


def _statement_method(verb: Verb) -> Callable[..., Any]:
    def method(plain: Any, session: Session, con: Connection) -> Any:
        if session.transaction is not None or verb in (Verb.BEGIN, Verb.CHECKPOINT):
            _replace_result(session, con)
        return observe(Call(session, con, Statement(verb, "", verb.name), None, partial(plain, con)))

    return method


for _verb in (Verb.BEGIN, Verb.COMMIT, Verb.ROLLBACK, Verb.CHECKPOINT):
    hook(_verb.name.lower())(_statement_method(_verb))


@hook(*(("complete", *_FETCHES, "to_arrow_table") if compat.IS_2 else ()))
def _fetch(plain: Any, session: Session, con: Connection, *args: Any, **kwargs: Any) -> Any:
    if session.unsettled is None:
        return plain(con, *args, **kwargs)
    try:
        result = plain(con, *args, **kwargs)
    except BaseException:
        session.settle(con, committed=False)
        raise
    if not compat.has_pending_result(con):
        session.settle(con, committed=True)
    return result


@hook("abort")
def _abort(plain: Any, session: Session, con: Connection) -> Any:
    session.settle(con, committed=False)
    return plain(con)


@hook("cursor", "duplicate")
def _cursor(plain: Any, session: Session, con: Connection) -> Any:
    cursor = plain(con)
    with shielded("follow a cursor"):
        child = Session(session.family, is_root=False)
        child.job = session.job
        adopt(cursor, child)
    return cursor


@hook("close")
def _close(plain: Any, session: Session, con: Connection) -> Any:
    _finalizers[id(con)]()
    if session.is_root:
        with shielded("close the history"):
            session.family.close()
    return plain(con)


@hook("__exit__")
def _exit(plain: Any, session: Session, con: Connection, *exception: Any) -> Any:
    _close(lambda _: None, session, con)
    return plain(con, *exception)
