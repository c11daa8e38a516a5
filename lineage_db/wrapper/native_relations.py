"""The relational API of DuckDB 1.5, which is C++ that sends no SQL. Each write is put into words here."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Mapping
from functools import partial
from threading import get_ident
from typing import Any

import duckdb
from duckdb import DuckDBPyRelation

from lineage_db.capture.reading import read_statements
from lineage_db.capture.session import SESSIONS, Session
from lineage_db.engine import compat
from lineage_db.engine.compat import Connection, named_like
from lineage_db.engine.compat_api import belongs_to, holds_rows, is_refused_whole, query_of
from lineage_db.errors import log_errors
from lineage_db.text.names import fold, literal, quote, split_name
from lineage_db.wrapper import trampoline
from lineage_db.wrapper.frames import note_variables
from lineage_db.wrapper.registry import ON_ADOPTION, Method, hook
from lineage_db.wrapper.relations import rebind
from lineage_db.wrapper.scripts import run_leading, run_statement, run_text
from lineage_db.wrapper.statement_objects import statements_of

#: Gets the session, the connection, the relation and the call's arguments; gives the statement.
_Wording = Callable[..., str]

_connections: weakref.WeakValueDictionary[int, Connection] = weakref.WeakValueDictionary()
_patches: dict[str, Method] = {}


@hook("sql", "query", "from_query")
def _sql(plain: Method, session: Session, con: Connection, query: Any, **kwargs: Any) -> Any:
    session.thread = get_ident()
    statements = statements_of(session, query)
    if not statements or (len(statements) > 1 and is_refused_whole(con, query)):
        return trampoline.call(plain, con, query, **kwargs)
    if len(statements) > 1:
        run_leading(session, con, statements)
    last = statements[-1]

    def run(text: str) -> Any:
        return trampoline.call(
            plain, con, query if len(statements) == 1 and text == last.sent else text, **kwargs
        )

    relation = run_text(session, con, last, kwargs.get("params"), run)
    if last.is_read and relation is not None:
        session.python.latest_read = (weakref.ref(relation), last.text)
        with log_errors("follow a frame"):
            note_variables(session, relation, last.text)
    # With parameters the query has run, and the relation's alias, if it is DuckDB's, stands for its rows.
    if last.is_read and relation is not None and not kwargs.get("alias") and holds_rows(relation):
        name = compat.PYTHON_SOURCE_PREFIX + relation.alias
        session.python.keep_result(name, last.text, session.recorder.change_count)
    return relation


@hook("register")
def _register(plain: Method, session: Session, con: Connection, view_name: Any, python_object: Any) -> Any:
    result = rebind(plain, session, con, view_name, python_object)
    with log_errors("follow a relation"):
        _note_view(session, "temp", view_name, python_object)
    return result


@hook("unregister")
def _unregister(plain: Method, session: Session, con: Connection, view_name: Any) -> Any:
    result = rebind(plain, session, con, view_name)
    session.python.views.pop(("temp", fold(str(view_name))), None)
    return result


def _note_view(session: Session, catalog: str, name: str, source: object) -> None:
    query = (
        query_of(source) if isinstance(source, DuckDBPyRelation) else f"FROM {compat.PYTHON_SOURCE_PREFIX}"
    )
    session.python.views[fold(catalog), fold(name)] = query
    session.scope.has_private_objects = True
    session.names_changed()


def _follow(con: Connection, session: Session) -> None:
    while _patches:
        setattr(DuckDBPyRelation, *_patches.popitem())
    _connections[id(con)] = con


ON_ADOPTION.append(_follow)


def owner_of(relation: DuckDBPyRelation) -> tuple[Session, Connection] | None:
    """To ask a connection is to wait for its running query, so those that this thread uses come first."""
    thread = get_ident()
    newest_first = list(SESSIONS.copy().items())[::-1]
    for key, session in sorted(newest_first, key=lambda item: item[1].thread != thread):
        con = _connections.get(key)
        if con and not session.group.is_closed and belongs_to(relation, con):
            return session, con
    return None


def _patch(*names: str) -> Callable[[Method], Method]:
    """Register `function(run, session, con, relation, ...)` for the relations of our connections."""

    def patched(plain: Method, function: Method) -> Method:
        @named_like(plain)
        def method(relation: DuckDBPyRelation, /, *args: Any, **kwargs: Any) -> Any:
            run = partial(trampoline.call, plain, relation, *args, **kwargs)
            owner = None
            with log_errors("find a relation's connection"):
                owner = owner_of(relation)
            return function(run, *owner, relation, *args, **kwargs) if owner else run()

        return method

    def register(function: Method) -> Method:
        _patches.update((name, patched(vars(DuckDBPyRelation)[name], function)) for name in names)
        return function

    return register


def _writes(*names: str) -> Callable[[_Wording], _Wording]:
    """Register `wording(relation, ...)`, which gives the statement that a call amounts to."""

    def register(wording: _Wording) -> _Wording:
        _patch(*names)(partial(_run_as, wording))
        return wording

    return register


def _run_as(
    wording: _Wording, run: Method, session: Session, con: Connection, /, *args: Any, **kwargs: Any
) -> Any:
    from lineage_db.text.statements import classify

    try:
        statement = classify(wording(*args, **kwargs))
    except Exception:
        result = run()  # most likely the arguments are wrong, and DuckDB says so
        session.note_unseen("UNPARSED_SQL", "a relation wrote, and could not be put into SQL")
        return result
    return run_statement(session, con, statement, None, run)


@_writes("create", "to_table")
def _create(relation: DuckDBPyRelation, table_name: str) -> str:
    return f"CREATE TABLE {quote(*split_name(table_name))} AS {query_of(relation)}"


@_writes("insert_into")
def _insert_into(relation: DuckDBPyRelation, table_name: str) -> str:
    return f"INSERT INTO {quote(*split_name(table_name))} SELECT * FROM ({query_of(relation)})"


@_writes("insert")
def _insert(relation: DuckDBPyRelation, values: object) -> str:
    return f"INSERT INTO {_table_of(relation)} VALUES ({', '.join('?' for _ in relation.columns)})"


@_writes("update")
def _update(relation: DuckDBPyRelation, set: Mapping[str, object], *, condition: object = None) -> str:
    def text(value: Any) -> str:
        # DuckDB takes a string for a column, and any other value for a constant.
        if isinstance(value, str):
            return str(duckdb.ColumnExpression(value))
        return str(value) if isinstance(value, duckdb.Expression) else "?"

    assignments = ", ".join(f"{quote(name)} = {text(value)}" for name, value in set.items())
    where = "" if condition is None else f" WHERE {text(condition)}"
    return f"UPDATE {_table_of(relation)} SET {assignments}{where}"


def _table_of(relation: DuckDBPyRelation) -> str:
    return query_of(relation).removeprefix("SELECT * FROM ")


def _copy(file_format: str, relation: DuckDBPyRelation, file_name: str, **options: Any) -> str:
    """With those options that decide which files are written."""
    listed = [f"FORMAT {file_format}"]
    if partitions := options.get("partition_by"):
        listed.append(f"PARTITION_BY ({', '.join(map(quote, partitions))})")
    if size := options.get("file_size_bytes"):
        listed.append(f"FILE_SIZE_BYTES {literal(str(size))}")
    if pattern := options.get("filename_pattern"):
        listed.append(f"FILENAME_PATTERN {literal(pattern)}")
    switches = {
        "append": "APPEND",
        "overwrite": "OVERWRITE_OR_IGNORE",
        "per_thread_output": "PER_THREAD_OUTPUT",
    }
    listed += (f"{word} true" for name, word in switches.items() if options.get(name))
    return f"COPY ({query_of(relation)}) TO {literal(file_name)} ({', '.join(listed)})"


_writes("write_csv", "to_csv")(partial(_copy, "csv"))
_writes("write_parquet", "to_parquet")(partial(_copy, "parquet"))


def _view(relation: DuckDBPyRelation, view_name: str, replace: bool = True) -> str:
    return f"CREATE VIEW {quote(view_name)} AS {query_of(relation)}"


@_patch("create_view", "to_view")
def _create_view(
    run: Method,
    session: Session,
    con: Connection,
    relation: DuckDBPyRelation,
    *args: Any,
    **kwargs: Any,
) -> Any:
    from lineage_db.model import ObjectKind

    result = _run_as(_view, run, session, con, relation, *args, **kwargs)
    with log_errors("follow a relation"):
        view = session.catalog(con).place((args[0] if args else kwargs["view_name"],), ObjectKind.VIEW, False)
        if view.transient:
            _note_view(session, view.catalog, view.name, relation)
    return result


@_patch("query")
def _query(
    run: Method,
    session: Session,
    con: Connection,
    relation: DuckDBPyRelation,
    *args: Any,
    **kwargs: Any,
) -> Any:
    """Leaves a temporary view of the relation behind, and runs one statement."""
    given = dict(zip(("virtual_table_name", "sql_query"), args, strict=False), **kwargs)
    name, sql = given.get("virtual_table_name"), given.get("sql_query")
    statements = read_statements(sql) if isinstance(name, str) and isinstance(sql, str) else ()
    if len(statements) != 1:
        return run()
    with log_errors("follow a relation"):
        _note_view(session, "temp", str(name), relation)
    return run_text(session, con, statements[0], None, lambda _: run())
