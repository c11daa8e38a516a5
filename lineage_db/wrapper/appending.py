"""`append` and the appenders, which write rows from Python with no SQL that we could see."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

from lineage_db.capture.reading import read_statements
from lineage_db.capture.session import SESSIONS, Session
from lineage_db.engine import compat, compat_api
from lineage_db.engine.compat import Connection, named_like
from lineage_db.errors import log_errors
from lineage_db.text.names import quote, split_name
from lineage_db.wrapper import pending_write, trampoline
from lineage_db.wrapper.frames import note_frame
from lineage_db.wrapper.registry import Method, hook
from lineage_db.wrapper.scripts import run_statement

_APPENDED = f"{compat.PYTHON_SOURCE_PREFIX}appended"
#: Each appender's connection, and the statement that its flush amounts to.
_appenders: weakref.WeakKeyDictionary[Any, tuple[weakref.ref[Connection], str]] = weakref.WeakKeyDictionary()


@hook("append")
def _append(plain: Method, session: Session, con: Connection, table_name: Any, df: Any, **kwargs: Any) -> Any:
    pending_write.replace_result(session, con)
    run, dml = partial(plain, con, table_name, df, **kwargs), None
    if isinstance(table_name, str) and hasattr(df, "columns"):  # or else DuckDB is about to refuse it
        with log_errors("record a statement"):
            table = session.catalog(con).locate((table_name,))
            listed = ", ".join(quote(str(name)) for name in df.columns) if kwargs.get("by_name") else ""
            name = quote(*(table.parts if table else split_name(table_name)))
            dml = f"INSERT INTO {name} {listed and f'({listed})'} FROM {_APPENDED}"
            note_frame(session, _APPENDED, df)
    return run_statement(session, con, read_statements(dml)[0], None, run) if dml else run()


@hook("appender")
def _appender(plain: Method, session: Session, con: Connection, table: Any, **options: Any) -> Any:
    appender = plain(con, table, **options)
    with log_errors("follow an appender"):
        target = session.catalog(con).relation(split_name(table))
        if target is not None:
            columns = options.get("columns") or [column.name for column in target.columns or ()]
            _follow(appender, con, _dml(quote(*target.parts), columns, options.get("action", "insert")))
    return appender


@hook("query_appender")
def _query_appender(
    plain: Method, session: Session, con: Connection, dml: Any, columns: Any, *, source: Any = None
) -> Any:
    appender = trampoline.call(plain, con, dml, columns, source=source)
    with log_errors("follow an appender"):
        _follow(appender, con, _with_buffer(dml, columns, source))
    return appender


def _dml(table: str, columns: list[str], action: str) -> str:
    """The rows are like parameters: they come from no table."""
    names = list(map(quote, columns))
    if action == "delete":
        return f"DELETE FROM {table}"
    if action == "update":
        return f"UPDATE {table} SET {', '.join(f'{name} = ?' for name in names)}"
    verb = "INSERT OR REPLACE" if action == "upsert" else "INSERT"
    return f"{verb} INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})"


def _with_buffer(dml: str, columns: Mapping[str, object], source: str | None) -> str:
    from lineage_db.text.tokens import tokenize

    buffer, data = compat_api.APPENDER_BUFFER, compat_api.APPENDER_DATA
    row = ", ".join(f"? AS {quote(name)}" for name in columns)
    query = (source or f"FROM {buffer}").rstrip().removesuffix(";")
    ctes = f"{buffer} AS (SELECT {row}), {data} AS ({query}\n)"
    opening = [token for token, word in zip(tokenize(dml), ("WITH", "RECURSIVE")) if token.keyword == word]  # noqa: B905
    end = opening[-1].end if opening else 0
    return f"{dml[:end]} {ctes}, {dml[end:]}" if opening else f"WITH {ctes} {dml}"


def _follow(appender: Any, con: Connection, dml: str) -> None:
    _appenders[appender] = (weakref.ref(con), dml)
    appender.__class__ = _unused_class(appender.__class__)


@cache
def _unused_class(plain: type) -> type:
    """An appender with no row yet writes nothing. Its first row gives it a class that leaves rows alone."""
    used = compat_api.subclass(plain, _replaced(plain, _flush, "flush", "__exit__"))

    def first_rows(method: Method, appender: Any, *args: Any, **kwargs: Any) -> Any:
        appender.__class__ = used
        return method(appender, *args, **kwargs)

    def flush(method: Method, appender: Any, *args: Any) -> Any:
        # A method that was looked up before the first row stays this class's.
        return (_flush if type(appender) is used else trampoline.call)(method, appender, *args)

    methods = _replaced(plain, first_rows, "append_row", "append_rows")
    return compat_api.subclass(plain, methods | _replaced(plain, flush, "flush", "__exit__"))


def _replaced(plain: type, function: Method, *names: str) -> dict[str, Method]:
    def replacement(call: Callable[..., Any]) -> Method:
        return lambda *args, **kwargs: call(*args, **kwargs)

    return {
        name: named_like(getattr(plain, name))(replacement(partial(function, getattr(plain, name))))
        for name in names
    }


def _flush(plain: Method, appender: Any, *exception: Any) -> Any:
    """Leaving a `with` block by an exception does not flush."""
    run = partial(trampoline.call, plain, appender, *exception)
    reference, dml = _appenders[appender]
    con = reference()
    session = SESSIONS.get(id(con))
    if con is None or session is None or session.group.is_closed or (exception and exception[0]):
        return run()
    return run_statement(session, con, replace(read_statements(dml)[0], takes_rows=True), None, run)
