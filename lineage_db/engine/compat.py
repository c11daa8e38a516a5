"""All that differs between DuckDB 1.5 and 2.0, and every use of a private DuckDB name.

Our own queries never go through `execute()` on a user's connection: that would replace their result.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, TypeAlias

import duckdb

from lineage_db.errors import warn
from lineage_db.model import Column, ObjectKind
from lineage_db.text.files import read_sql
from lineage_db.text.names import fold, quote

Connection: TypeAlias = duckdb.DuckDBPyConnection
Method: TypeAlias = Callable[..., Any]
Row: TypeAlias = tuple[Any, ...]

#: From 2.0 a connection's class can be swapped, relations run their SQL through the connection's
#: methods, a script runs up to its first syntax error, and its result is the last that has rows.
IS_2 = int(duckdb.__version__.partition(".")[0]) >= 2

#: The hooks of the relational API: one statement, all but the last of a script, and a view.
SUBMIT, PREPARE_SCRIPT, CREATE_VIEW = "_submit", "_prepare_script", "_create_view"
#: The name that 2.0 gives a Python object in SQL text.
PYTHON_SOURCE_PREFIX = "__duckdb_source_"
#: polars picks its driver by the module of a connection's class.
CLASS_MODULE = Connection.__module__
#: Frames of these files pass a call on; variables are looked up in the frame above them.
RELAY_FILES = frozenset(
    os.path.join(os.path.dirname(duckdb.__file__), name) for name in ("_relation.py", "_seam.py")
)

#: Raised by 2.0 for a query beside a half-read result.
ResultPending: type[Exception] = getattr(duckdb, "ResourceInUseException", type("Never", (Exception,), {}))

#: DuckDB's own methods, taken before anything is patched.
PLAIN: dict[str, Any] = dict(vars(Connection))
connect: Callable[..., Connection] = duckdb.connect

_PRIVATE = (SUBMIT, PREPARE_SCRIPT, CREATE_VIEW, "_bind", "_table_kind", "_register_collection")
_intercepting: type[Connection] | None = None


def warn_of_missing_names() -> None:
    if missing := [name for name in _PRIVATE if IS_2 and name not in PLAIN]:
        warn(f"DuckDB {duckdb.__version__} has no {', '.join(missing)}: some writes may not be recorded")


def cursor(con: Connection) -> Connection:
    """A plain second connection to the same database."""
    side: Connection = PLAIN["cursor"](con)
    return side


def run(side: Connection, sql: str, parameters: Sequence[Any] | None = None) -> list[Row]:
    """Run SQL on a cursor of our own. All rows are fetched: a half-read result would block CHECKPOINT."""
    found: list[Row] = PLAIN["execute"](side, sql, parameters).fetchall()
    return found


def peek(con: Connection, sql: str, parameters: Sequence[Any] | None = None) -> list[Row]:
    """Run a query on the user's connection, after a write. It must not fail: that aborts a transaction."""
    if SUBMIT in PLAIN:
        result = PLAIN[SUBMIT](con, sql, parameters)
    else:
        result = PLAIN["sql"](con, sql, params=parameters)
    found: list[Row] = result.fetchall()
    return found


def bind(con: Connection, query: str) -> tuple[Column, ...]:
    """A query's columns. Nothing runs, so it is safe beside a pending result."""
    if "_bind" in PLAIN:
        names, types = PLAIN["_bind"](con, query)[:2]
    else:
        relation = PLAIN["sql"](con, query)
        names, types = relation.columns, relation.types
    return tuple(Column(name, type=str(type_)) for name, type_ in zip(names, types, strict=True))


def evaluate(con: Connection, expression: str) -> str:
    """The text of a constant expression, which the binder hands back as a column name."""
    query = f"""FROM query('SELECT 1 AS "=' || replace(({expression})::VARCHAR, '"', '""') || '"')"""
    return bind(con, query)[0].name[1:]


def in_transaction(con: Connection) -> bool:
    """Not by `txid_current()`: that is an internal error while another kind of catalog is in use."""
    try:
        return evaluate(con, "current_transaction_id()") == evaluate(con, "current_transaction_id()")
    except duckdb.TransactionException:
        return True


def is_aborted(con: Connection) -> bool:
    """An error has doomed the open transaction: COMMIT will return normally, and roll back."""
    try:
        if "_table_kind" in PLAIN:
            PLAIN["_table_kind"](con, ("system", "main", "duckdb_tables"))
        else:
            bind(con, "FROM system.main.duckdb_types")
    except duckdb.TransactionException:
        return True
    return False


def locate(con: Connection, names: Iterable[tuple[str, ...]]) -> tuple[tuple[str, ...], ObjectKind] | None:
    """The first of some fully qualified names, alike in their last part, that is a table or view.

    No view is bound: one over a missing file would abort the user's transaction.
    """
    listed = None
    for parts in names:
        if "_table_kind" in PLAIN:
            kind = PLAIN["_table_kind"](con, parts).upper()
        else:
            if listed is None:
                rows = peek(con, read_sql("engine/sql/named_relations"), [parts[-1]])
                listed = {tuple(map(fold, row[:3])): row[3] for row in rows}
            kind = listed.get(tuple(map(fold, parts)))
        if kind in ("TABLE", "VIEW"):
            return parts, ObjectKind(kind)
    return None


def columns_of(con: Connection, parts: tuple[str, ...]) -> tuple[Column, ...] | None:
    """None for a view that does not bind."""
    try:
        return bind(con, f"SELECT * FROM {quote(*parts)}")
    except duckdb.Error:
        return None


def schema_parents(side: Connection) -> dict[int, tuple[str, ...]]:
    """For each nested schema's oid, the schemas around it, outermost first."""
    if not IS_2:
        return {}
    parents = {oid: (name, above) for oid, name, above in run(side, read_sql("engine/sql/nested_schemas"))}

    def outer(oid: int) -> tuple[str, ...]:
        return (*outer(parents[oid][1]), parents[oid][0]) if oid in parents else ()

    return {oid: outer(oid) for oid in parents}


def has_pending_result(con: Connection) -> bool:
    """Whether the last `execute()` has rows left to stream. Only 2.0 can tell."""
    try:
        peek(con, "SELECT 1")
    except ResultPending:
        return True
    return False


def keep_rows(con: Connection, result: Any) -> tuple[str, object]:
    """A query that returns a retained result again, and a handle that must outlive it."""
    names = [column[0] for column in result.description]
    handle = PLAIN["_register_collection"](con, result)
    columns = ", ".join(f"#{number} AS {quote(name)}" for number, name in enumerate(names, 1))
    return f"SELECT {columns} FROM {quote(handle.name)}", handle


def perform(con: Connection, statement: str) -> None:
    """Run a statement on the user's connection, and leave their result as it is."""
    if SUBMIT in PLAIN:
        PLAIN[SUBMIT](con, statement).drain()
    else:
        PLAIN["sql"](con, statement)


def drop_pending_result(con: Connection) -> None:
    """End a half-read result as the `execute()` that is about to follow would."""
    if "complete" in PLAIN and has_pending_result(con):
        PLAIN["execute"](con, "SELECT 1").fetchall()


def named_like(plain: Method) -> Callable[[Method], Method]:
    """Gives a replacement the name and the help of DuckDB's own."""
    return wraps(plain, ("__name__", "__doc__"), ())


def subclass(methods: dict[str, Any]) -> type[Connection]:
    """A class that passes for DuckDB's, and that on 2.0 an open connection can be given."""
    return type(Connection.__name__, (Connection,), {**methods, "__slots__": (), "__module__": CLASS_MODULE})


def intercept(con: Connection, methods: dict[str, Any]) -> None:
    """Route a connection's calls through `methods`, in place.

    2.0 lets us swap the class of one connection. On 1.5 the class itself is patched, and `methods` must
    pass on the calls of connections that are not ours.
    """
    global _intercepting
    if _intercepting is None and IS_2:
        _intercepting = subclass(methods)
    elif _intercepting is None:
        for name, method in methods.items():
            setattr(Connection, name, method)
        _intercepting = Connection
    if type(con) is not _intercepting:
        con.__class__ = _intercepting


def has_table(side: Connection, *parts: str) -> bool:
    """Unlike `locate`, it sees into hidden databases, which 1.5 leaves out of its lists."""
    if "_table_kind" in PLAIN:
        return bool(PLAIN["_table_kind"](side, parts) == "table")
    return columns_of(side, parts) is not None
