"""Lists the tables and views that DuckDB has now, and counts their rows.

Nothing here binds a view. That is slow, and fails for a view over a missing file.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import duckdb

from lineage_db import own_objects
from lineage_db.engine import compat
from lineage_db.engine.databases import Database
from lineage_db.history import schema
from lineage_db.history.events import Measured, TableSize
from lineage_db.history.store import literals
from lineage_db.history.tables import SCHEMA
from lineage_db.model import ObjectKind, Relation
from lineage_db.text.files import render
from lineage_db.text.names import quote

#: Counting rows takes time, so it stops at this many tables or rows, smallest tables first.
_MAX_TABLES, _MAX_ROWS = 100, 5_000_000


class LiveRelation(NamedTuple):
    #: Without its columns.
    relation: Relation
    definition_hash: str
    #: The rows that DuckDB stores, deleted ones included. None for a view.
    stored_rows: int | None


def as_container(database: Database) -> Relation:
    """A database as a relation with only a catalog."""
    return Relation(database.alias, "", "", catalog_type=database.type, location=database.location)


def list_relations(
    cursor: compat.Connection, databases: Iterable[Relation], *, views: bool = True
) -> list[LiveRelation]:
    """All but the history's own."""
    by_alias = {within.catalog: within for within in databases if within.catalog_type == "duckdb"}
    if not by_alias:
        return []
    outer = compat.schema_parents(cursor)
    query = "history/sql/live_relations" if views else "history/sql/live_tables"
    rows = compat.run(cursor, render(query, aliases=literals(by_alias)))
    found = []
    for alias, oid, schema_name, name, definition_hash, stored_rows in rows:
        if schema_name in (SCHEMA, schema.ASIDE) and oid not in outer and own_objects.is_own(SCHEMA, name):
            continue
        kind = ObjectKind.VIEW if stored_rows is None else ObjectKind.TABLE
        relation = replace(
            by_alias[alias], outer_schemas=outer.get(oid, ()), schema=schema_name, name=name, kind=kind
        )
        found.append(LiveRelation(relation, definition_hash, stored_rows))
    return found


def count_rows(
    cursor: compat.Connection, tables: Sequence[LiveRelation], *, bounded: bool = True
) -> dict[Relation, int]:
    """The exact row counts of as many tables as is cheap."""
    counts = {table.relation: 0 for table in tables if table.stored_rows == 0}
    chosen: list[Relation] = []
    total = 0
    for table in sorted((t for t in tables if t.stored_rows), key=lambda t: t.stored_rows or 0):
        total += table.stored_rows or 0
        if bounded and (len(chosen) == _MAX_TABLES or total > _MAX_ROWS):
            break
        chosen.append(table.relation)
    for start in range(0, len(chosen), _MAX_TABLES):
        page = chosen[start : start + _MAX_TABLES]
        counting = (
            f"SELECT {number}, system.main.count(*) FROM {quote(*table.parts)}"
            for number, table in enumerate(page)
        )
        try:
            counts.update(
                (page[number], count) for number, count in compat.run(cursor, " UNION ALL ".join(counting))
            )
        except (duckdb.ProgrammingError, duckdb.IOException):
            continue  # one was just dropped by another thread, or is damaged, so these stay uncounted
    return counts


def measure(cursor: compat.Connection, databases: Iterable[Relation], *, bounded: bool = True) -> Measured:
    """The sizes of the tables in some databases. Take it while none of our writes to them is under way."""
    files = [within for within in databases if is_local_file(within)]
    tables = list_relations(cursor, files, views=False)
    counts = count_rows(cursor, tables, bounded=bounded)
    return Measured(tuple(TableSize(t.relation, t.stored_rows or 0, counts.get(t.relation)) for t in tables))


def is_local_file(relation: Relation) -> bool:
    """Whether it is in a database that another tool may write to, and whose rows are cheap to count."""
    return relation.catalog_type == "duckdb" and "://" not in (relation.location or "://")
