"""Reads and writes one history, on a cursor of our own."""

from __future__ import annotations

import dataclasses
import json
import sys
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import accumulate
from typing import Any, TypeVar

import duckdb

from lineage_db.engine import compat
from lineage_db.errors import HistoryFormatError
from lineage_db.history.records import Change, Record
from lineage_db.history.tables import FORMAT_VERSION, SCHEMA, record_tables, sql
from lineage_db.text.names import literal, quote

#: The tables that are bounded: the column that tells a row's age, and how many rows stay.
BOUNDS = {
    "log_history": ("version", 1000),
    "lineage_runs": ("ended_us", 1000),
    "lineage_plans": ("stored_us", 2000),
}
_FEW_ROWS = 500
#: A batch of up to this many characters is written as SQL text: the second while that spares us importing
#: pyarrow, which takes longer.
_MAX_INLINE, _MAX_INLINE_WITHOUT_ARROW = 200_000, 5_000_000

R = TypeVar("R", bound=Record)
#: Version, table, key, and the record as JSON, which is empty for a tombstone.
LogRow = tuple[int, str, str, str]

_encode = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, check_circular=False).encode


class Store:
    def __init__(self, cursor: compat.Connection, alias: str) -> None:
        self.cursor = cursor
        self.alias = alias
        self.schema = f"{quote(alias)}.{SCHEMA}"

    def run(self, statement: str, parameters: Sequence[Any] | None = None) -> list[compat.Row]:
        return compat.run(self.cursor, statement, parameters)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            self.run("BEGIN")  # within the `try`: Ctrl-C just after it must not leave the transaction open
            yield
            self.run("COMMIT")
        except BaseException:
            with suppress(duckdb.Error):
                self.run("ROLLBACK")
            raise

    def run_all(self, statements: Iterable[str]) -> None:
        with self.transaction():
            self.run("\n;\n".join(statements))  # in one call, during which another thread can have the GIL

    def settings(self, *, of_any_format: bool = False) -> dict[str, str]:
        """The rows of `lineage_meta`; none where there is no history."""
        if not compat.has_table(self.cursor, self.alias, SCHEMA, "lineage_meta"):
            return {}
        settings: dict[str, str] = dict(self.run(f"SELECT setting, value FROM {self.schema}.lineage_meta"))
        if int(settings.get("format_version", FORMAT_VERSION)) > FORMAT_VERSION and not of_any_format:
            raise HistoryFormatError(
                f"the history in {self.alias} has format {settings['format_version']}, and this release of "
                f"lineage_db knows formats up to {FORMAT_VERSION}: upgrade lineage-db"
            )
        return settings

    def set(self, settings: Mapping[str, object]) -> None:
        """None removes a setting."""
        table = f"{self.schema}.lineage_meta"
        self.run(f"DELETE FROM {table} WHERE setting IN ({literals(settings)})")
        rows = [f"({literals((name, str(value)))})" for name, value in settings.items() if value is not None]
        if rows:
            self.run(f"INSERT INTO {table} VALUES {', '.join(rows)}")

    def select(self, record_type: type[R], condition: str) -> list[R]:
        """Rows are found first and read second: a filter beside the nested columns would unpack them all.

        So call it inside a transaction, where row ids hold still.
        """
        table = f"{self.schema}.{record_type.TABLE}"
        found = self.run(f"SELECT rowid FROM {table} WHERE {condition} LIMIT {_FEW_ROWS + 1}")
        if not found:
            return []
        if len(found) <= _FEW_ROWS:
            condition = _rows(found)
        return [record_type(**json.loads(text)) for (text,) in self.run(self._query(record_type, condition))]

    def scan(self, record_type: type[R], condition: str) -> Iterator[R]:
        """Like `select`, with few records in memory at a time. Nothing may write the table meanwhile."""
        for page in self.pages(record_type.TABLE, condition):
            yield from (
                record_type(**json.loads(text)) for (text,) in self.run(self._query(record_type, page))
            )

    def pages(self, table: str, condition: str) -> Iterator[str]:
        """Conditions for a few rows each. DuckDB's own streaming takes ten times their memory."""
        found = self.run(f"SELECT rowid FROM {self.schema}.{table} WHERE {condition} ORDER BY rowid")
        for start in range(0, len(found), _FEW_ROWS):
            yield _rows(found[start : start + _FEW_ROWS])

    def _query(self, record_type: type[Record], condition: str) -> str:
        columns = ", ".join(quote(field.name) for field in dataclasses.fields(record_type))
        table = f"{self.schema}.{record_type.TABLE}"
        return sql("select_records", table=table, columns=columns, condition=condition)

    def write(self, version: int, changes: Iterable[Change]) -> None:
        """Log changes that are newer than all stored ones, and put them in their records' place."""
        batch = [log_row(version, change) for change in changes]

        def replace(table: str) -> str:
            keys = [key for _, row_table, key, _ in batch if row_table == table]
            logged = f"SELECT record_key FROM {self.schema}.log_history WHERE version = {version}"
            return self._fold(
                "replace", table, version=version, keys=literals(keys) if len(keys) <= _FEW_ROWS else logged
            )

        self._log_and_fold(batch, replace)

    def write_rows(self, batch: Sequence[LogRow]) -> None:
        """Log changes of any age, and merge them into their tables."""
        versions = ", ".join(map(str, {row[0] for row in batch}))
        self._log_and_fold(batch, lambda table: self._fold("merge", table, versions=versions))

    def _log_and_fold(self, batch: Sequence[LogRow], fold: Callable[[str], str]) -> None:
        if not batch:
            return
        self._append_to_log(batch)
        tables = sorted({row[1] for row in batch})
        for table in tables:
            self.run(fold(table))
        for table, (age, keep) in BOUNDS.items():
            if table == "log_history" or table in tables:
                self.run(sql("trim", schema=self.schema, table=table, age=age, keep=keep))

    def _append_to_log(self, batch: Sequence[LogRow]) -> None:
        limit = _MAX_INLINE if "pyarrow" in sys.modules else _MAX_INLINE_WITHOUT_ARROW
        if sum(len(row[3]) + 500 for row in batch) <= limit:
            listed = ", ".join(f"({version}, {literals(rest)})" for version, *rest in batch)
            rows = f"(VALUES {listed.encode('utf-8', 'replace').decode()})"
            self.run(sql("append_log", schema=self.schema, rows=rows))
            return
        compat.PLAIN["register"](self.cursor, "lineage_batch", _to_arrow(batch))
        self.run(sql("append_log", schema=self.schema, rows="lineage_batch"))
        compat.PLAIN["unregister"](self.cursor, "lineage_batch")

    def _fold(self, script: str, table: str, **fields: object) -> str:
        structure = literal(json.dumps({**record_tables()[table], "attributes": "MAP(VARCHAR, VARCHAR)"}))
        return sql(script, schema=self.schema, table=table, structure=structure, **fields)


def _rows(found: Iterable[compat.Row]) -> str:
    return f"rowid IN ({', '.join(str(row) for (row,) in found)})"


def literals(values: Iterable[str]) -> str:
    """A SQL list. Unlike a parameter, it lets the scan filter, and does not make 1.5 import pandas."""
    return ", ".join(map(literal, values))


def log_row(version: int, change: Change) -> LogRow:
    table, key, fields = change
    return version, table, key, _encode(fields) if isinstance(fields, dict) else fields or ""


def _to_arrow(batch: Sequence[LogRow]) -> Any:
    # Arrays are made from buffers because `pyarrow.array` imports pandas, which takes 0.3 s.
    import pyarrow

    def strings(values: Iterable[str]) -> Any:
        encoded = [value.encode("utf-8", "replace") for value in values]
        offsets = array("q", accumulate(map(len, encoded), initial=0))
        buffers = [None, pyarrow.py_buffer(offsets), pyarrow.py_buffer(b"".join(encoded))]
        return pyarrow.Array.from_buffers(pyarrow.large_string(), len(encoded), buffers)

    versions = pyarrow.py_buffer(array("q", (row[0] for row in batch)))
    columns = {
        "version": pyarrow.Array.from_buffers(pyarrow.int64(), len(batch), [None, versions]),
        "record_table": strings(row[1] for row in batch),
        "record_key": strings(row[2] for row in batch),
        "record": strings(row[3] for row in batch),
    }
    return pyarrow.Table.from_arrays(list(columns.values()), names=list(columns))
