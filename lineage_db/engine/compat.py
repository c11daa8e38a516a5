"""All that differs between DuckDB 1.5 and 2.0, and every use of a private DuckDB name.

Our own queries never go through `execute()` on a user's connection: that would replace their result.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeAlias, TypeVar

import duckdb

from lineage_db.errors import is_interruption, warn
from lineage_db.text.names import quote

Connection: TypeAlias = duckdb.DuckDBPyConnection
Method: TypeAlias = Callable[..., Any]
Row: TypeAlias = tuple[Any, ...]
T = TypeVar("T")

#: From 2.0 a connection's class can be swapped, relations run their SQL through the connection's
#: methods, a script runs up to its first syntax error, and its result is the last that has rows.
IS_2 = int(duckdb.__version__.partition(".")[0]) >= 2

#: The hooks of the relational API: one statement, all but the last of a script, and a view.
SUBMIT, PREPARE_SCRIPT, CREATE_VIEW = "_submit", "_prepare_script", "_create_view"
#: The name that 2.0 gives a Python object in SQL text.
PYTHON_SOURCE_PREFIX = "__duckdb_source_"
#: The option of CREATE VIEW by which 2.0 leaves its query unread until the view is used.
UNBOUND = "WITH (DEFER_BINDING)" if IS_2 else ""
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

#: Whether DuckDB counts the statements of all connections, so that we can tell when one ran unseen.
COUNTS_STATEMENTS = "_catalog_version" in PLAIN

_PRIVATE = (SUBMIT, PREPARE_SCRIPT, CREATE_VIEW, "_bind", "_table_kind", "_register_collection")
_intercepting: type[Connection] | None = None


def warn_of_missing_names() -> None:
    if missing := [name for name in _PRIVATE if IS_2 and name not in PLAIN]:
        warn(f"DuckDB {duckdb.__version__} has no {', '.join(missing)}: some writes may not be recorded")


def cursor(con: Connection) -> Connection:
    """A plain second connection to the same database."""
    side: Connection = PLAIN["cursor"](con)
    return side


def independent_cursor(con: Connection) -> Connection:
    """A cursor that outlives `con.close()`, which closes only the cursors that it can still reach."""
    return cursor(cursor(con))


def statement_count(con: Connection) -> int:
    """How many statements other than SELECT have run on the database, by any connection. 1.5 says 0."""
    try:
        count: int = PLAIN["_catalog_version"](con) if COUNTS_STATEMENTS else 0
    except duckdb.ConnectionException:
        return 0
    return count


def rows_written(result: Any) -> int | None:
    """The count of the statement that gave a result, where that can be read without fetching. 1.5 cannot."""
    count = getattr(result, "rowcount", -1) if IS_2 and isinstance(result, Connection) else -1
    return count if count >= 0 else None


def run(side: Connection, sql: str, parameters: Sequence[Any] | None = None) -> list[Row]:
    """Run SQL on a cursor of our own. All rows are fetched: a half-read result would block CHECKPOINT."""
    return _hearing_signals(lambda: list(PLAIN["execute"](side, sql, parameters).fetchall()))


def peek(con: Connection, sql: str, parameters: Sequence[Any] | None = None) -> list[Row]:
    """Run a query on the user's connection, after a write. It must not fail: that aborts a transaction."""
    if SUBMIT in PLAIN:
        return probe(lambda: list(PLAIN[SUBMIT](con, sql, parameters).fetchall()))
    return probe(lambda: list(PLAIN["sql"](con, sql, params=parameters).fetchall()))


def signature(con: Connection, query: str) -> tuple[list[str], list[object]]:
    """The names and types of a query's columns. Nothing runs, so it is safe beside a pending result."""
    if "_bind" in PLAIN:
        names, types = probe(lambda: PLAIN["_bind"](con, query))[:2]
        return names, types
    relation = probe(lambda: PLAIN["sql"](con, query))
    return relation.columns, relation.types


def table_signature(con: Connection, parts: tuple[str, ...]) -> tuple[list[str], list[object]]:
    """Like `signature`, for a table. 1.5 can read that from its catalog, ten times as fast."""
    if IS_2 or any('"' in part for part in parts):
        return signature(con, f"SELECT * FROM {quote(*parts)}")
    relation = probe(lambda: PLAIN["table"](con, quote(*parts)))
    return relation.columns, relation.types


def table_kind(con: Connection, parts: tuple[str, ...]) -> str | None:
    """TABLE, VIEW or NONE, for a fully qualified name. None where DuckDB cannot be asked."""
    return str(probe(lambda: PLAIN["_table_kind"](con, parts))).upper() if "_table_kind" in PLAIN else None


def probe(call: Callable[[], T]) -> T:
    """Make a call of ours that changes nothing. An interrupt was meant for the user's query, not for this."""
    try:
        return _hearing_signals(call)
    except duckdb.InterruptException as interrupt:
        try:
            return _hearing_signals(call)
        except duckdb.TransactionException:
            raise interrupt from None  # it has aborted the user's transaction, which they must learn


def _hearing_signals(call: Callable[[], T]) -> T:
    """DuckDB reports Ctrl-C as a RuntimeError, which would pass for a failure of ours."""
    try:
        return call()
    except RuntimeError as error:
        if is_interruption(error):
            raise error.__cause__ or error.__context__ or KeyboardInterrupt() from None
        raise


def evaluate(con: Connection, expression: str) -> str:
    """The text of a constant expression, which the binder hands back as a column name."""
    name = f"""system.main.replace(({expression})::VARCHAR, '"', '""')"""
    return signature(con, f"""FROM system.main.query('SELECT 1 AS "=' || {name} || '"')""")[0][0][1:]


def in_transaction(con: Connection) -> bool:
    """Not by `txid_current()`: that is an internal error while another kind of catalog is in use."""
    try:
        first, second = (evaluate(con, "system.main.current_transaction_id()") for _ in range(2))
        return first == second
    except duckdb.TransactionException:
        return True


def is_aborted(con: Connection) -> bool:
    """An error has doomed the open transaction: COMMIT will return normally, and roll back."""
    try:
        if table_kind(con, ("system", "main", "duckdb_tables")) is None:
            signature(con, "FROM system.main.duckdb_types")
    except duckdb.TransactionException:
        return True
    return False


def schema_parents(side: Connection) -> dict[int, tuple[str, ...]]:
    """For each nested schema's oid, the schemas around it, outermost first."""
    if not IS_2:
        return {}
    from lineage_db.text.files import read_sql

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
        _hearing_signals(lambda: PLAIN[SUBMIT](con, statement).drain())
    else:
        _hearing_signals(lambda: PLAIN["sql"](con, statement))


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


def has_table(side: Connection, *parts: str, kinds: tuple[str, ...] = ("TABLE",)) -> bool:
    """Whether a table exists. It sees into hidden databases, which 1.5 leaves out of its lists."""
    if kind := table_kind(side, parts):
        return kind in kinds
    try:
        signature(side, f"SELECT * FROM {quote(*parts)}")
    except (duckdb.CatalogException, duckdb.BinderException):
        return False
    return True
