"""The replica as a delivery reads it: its tables, under the server's newer records, which wait in memory.

Writing records to the tables costs more than all the rest of a delivery, however few they are. So they wait
until there are many, or until a query needs the tables. Looking records up does not need that.

It also notes what a delivery reads, to tell whether the records that come later would have changed that.
"""

from __future__ import annotations

import dataclasses
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain
from typing import Any

from lineage_db.engine import compat
from lineage_db.history.store import LogRow, R, Store
from lineage_db.history.tables import record_tables
from lineage_db.recording.postgres.replica import SETTINGS
from lineage_db.text.files import render
from lineage_db.text.isolation import EXACT
from lineage_db.text.names import literal, quote

#: In characters of JSON: what is worth writing before a delivery, and the most that one fetch leaves waiting.
_FULL, _MAX_RECEIVED = 2_000_000, 8_000_000


@dataclasses.dataclass
class _Waiting:
    row: LogRow

    @property
    def text(self) -> str:
        """Empty for a tombstone."""
        return self.row[3]

    @cached_property
    def fields(self) -> dict[str, Any]:
        return dict(json.loads(self.text))


@dataclasses.dataclass
class Reads:
    """What one delivery has read."""

    #: By table: the conditions of its lookups, and the keys that they found.
    conditions: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    keys: set[tuple[str, str]] = dataclasses.field(default_factory=set)
    #: It has run other SQL too, which may depend on any record.
    has_queries: bool = False
    #: Records have gone to the tables since, where they can no longer be told from the older ones.
    is_outdated: bool = False


class Overlay(Store):
    """A store that is only read. `select` finds the waiting records, and any other query has them written."""

    def __init__(self, tables: Store, write: Callable[[Iterable[LogRow], int], None]) -> None:
        """`write` brings the tables to a version of the server, given the records that they lack."""
        super().__init__(tables.cursor, tables.alias)
        self.tables = tables
        self._write = write
        self._is_in_transaction = False
        self.reads = Reads()
        self.clear()

    def clear(self) -> None:
        self.reads.is_outdated = True
        #: The server's version that the waiting records lead to; None if there are none.
        self.version: int | None = None
        #: By table and key.
        self._waiting: dict[str, dict[str, _Waiting]] = {}

    @property
    def is_full(self) -> bool:
        return sum(len(row[3]) + len(row[2]) for row in self._rows()) > _FULL

    def receive(self, rows: Iterator[LogRow], version: int) -> None:
        """Take in all that changed on the server up to `version`."""
        received, size = [], 0
        for row in rows:
            received.append(row)
            size += len(row[3]) + len(row[2])
            if size > _MAX_RECEIVED or row[1] == SETTINGS:
                self._write_with(chain(received, rows), version)
                return
        for row in received:
            self._waiting.setdefault(row[1], {})[row[2]] = _Waiting(row)
        self.version = version

    def write_waiting(self) -> None:
        if self.version is not None:
            self._write_with((), self.version)

    def forget_reads(self) -> None:
        self.reads = Reads()

    def still_gives_reads(self, version: int) -> bool:
        """Whether all that was read at `version` would be the same with the records received since."""
        reads = self.reads
        if reads.has_queries or reads.is_outdated:
            return False
        for table, conditions in reads.conditions.items():
            newer = {key: each for key, each in self._waiting.get(table, {}).items() if each.row[0] > version}
            if any((table, key) in reads.keys for key in newer):
                return False
            if self._matching(table, " OR ".join(f"({each})" for each in conditions), newer):
                return False
        return True

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self.tables.transaction():
            try:
                self._is_in_transaction = True
                yield
            finally:
                self._is_in_transaction = False

    def run(self, statement: str, parameters: Sequence[Any] | None = None) -> list[compat.Row]:
        self.reads.has_queries = True
        self.write_waiting()
        return self.tables.run(statement, parameters)

    def settings(self, *, of_any_format: bool = False) -> dict[str, str]:
        """A setting never waits."""
        return self.tables.settings(of_any_format=of_any_format)

    def select(self, record_type: type[R], condition: str) -> list[R]:
        if self.schema in condition:  # a subquery reads the tables
            self.reads.has_queries = True
            self.write_waiting()
        waiting = self._waiting.get(record_type.TABLE, {})
        stored = [r for r in self.tables.select(record_type, condition) if r.record_key not in waiting]
        keys = self._matching(record_type.TABLE, condition, waiting)
        found = stored + (self._as_records(record_type, keys) if keys else [])
        self.reads.conditions.setdefault(record_type.TABLE, []).append(condition)
        self.reads.keys.update((record_type.TABLE, record.record_key) for record in found)
        return found

    def _matching(self, table: str, condition: str, records: Mapping[str, _Waiting]) -> list[str]:
        """The keys of the records that meet a condition. DuckDB gets only the fields that it may name."""
        words = set(re.findall(r"\w+", condition))
        types = {name: type_ for name, type_ in record_tables()[table].items() if name in words}
        listed = [
            {"record_key": key, **{name: record.fields.get(name) for name in types}}
            for key, record in records.items()
            if record.text
        ]
        if not listed:
            return []
        types["record_key"] = "UUID"
        columns = (f"r.{quote(n)} {EXACT * (type_ == 'VARCHAR')} AS {quote(n)}" for n, type_ in types.items())
        fields = {"columns": ", ".join(columns), "condition": condition}
        return [key for (key,) in self._over_json("waiting_keys", json.dumps(listed), types, **fields)]

    def _as_records(self, record_type: type[R], keys: Sequence[str]) -> list[R]:
        declared, waiting = record_tables()[record_type.TABLE], self._waiting[record_type.TABLE]
        types = {f.name: declared[f.name] for f in dataclasses.fields(record_type) if f.name != "record_key"}
        listed = f"[{','.join(waiting[key].text for key in keys)}]"
        [(text,)] = self._over_json("waiting_records", listed, types)
        found = zip(keys, json.loads(text), strict=True)
        return [record_type(**{"record_key": key, **fields}) for key, fields in found]

    def _over_json(
        self, query: str, listed: str, types: Mapping[str, str], **fields: str
    ) -> list[compat.Row]:
        given = {"records": literal(listed), "structure": literal(json.dumps([types]))}
        return self.tables.run(render(f"recording/postgres/sql/{query}", **given, **fields))

    def _rows(self) -> list[LogRow]:
        return [record.row for records in self._waiting.values() for record in records.values()]

    def _write_with(self, newer: Iterable[LogRow], version: int) -> None:
        with self._outside_transaction():
            self._write(chain(self._rows(), newer), version)
            self.clear()

    @contextmanager
    def _outside_transaction(self) -> Iterator[None]:
        """The writing must last even if the delivery fails, whose transaction has only read."""
        if not self._is_in_transaction:
            yield
            return
        self.tables.run("ROLLBACK")
        try:
            yield
        finally:
            self.tables.run("BEGIN")
