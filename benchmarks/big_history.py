"""Builds a large history: 10 layers of tables with 37 columns, each made from 3 tables of the layer before.

10,000 tables give 27,000 object edges and 999,000 column edges. The tables are real. Their lineage goes
through the ledger as a statement's does, but skips the planner, which would take minutes.

usage: big_history.py FILE [TABLES]
"""

from __future__ import annotations

import random
import sys
from typing import Any

import duckdb

import lineage_db
from lineage_db.capture.access import report
from lineage_db.history.events import Wrote
from lineage_db.model import Column, ColumnEdge, LineageKind, QueryLineage, Relation, Source, Subtype, Target

LAYERS, WIDTH, FAN_IN = 10, 37, 3
COLUMNS = tuple(Column(f"c{number}", type="INTEGER") for number in range(WIDTH))


def table_name(layer: int, number: int) -> str:
    return f"t{layer}_{number}"


def create_tables(path: str, tables: int) -> None:
    declared = ", ".join(f"{column.name} INTEGER" for column in COLUMNS)
    with duckdb.connect(path) as con:
        con.begin()
        for layer in range(LAYERS):
            for number in range(tables // LAYERS):
                con.execute(f"CREATE TABLE {table_name(layer, number)}({declared})")
        con.commit()


def build(path: str, tables: int = 10_000, **options: Any) -> None:
    """`options` are those of `lineage_db.connect`."""
    create_tables(path, tables)
    per_layer, chooser = tables // LAYERS, random.Random(1)
    flows = tuple(ColumnEdge(column, column, Subtype.TRANSFORMATION) for column in COLUMNS)
    with lineage_db.connect(path, **options) as con:
        [(alias, location)] = con.execute(
            "SELECT database_name, path FROM duckdb_databases() WHERE database_name = current_database()"
        ).fetchall()

        def relation(layer: int, number: int) -> Relation:
            return Relation(alias, "main", table_name(layer, number), location=location, columns=COLUMNS)

        for layer in range(1, LAYERS):
            actions = []
            for number in range(per_layer):
                chosen = chooser.sample(range(per_layer), min(FAN_IN, per_layer))
                sources = tuple(Source(relation(layer - 1, other), flows) for other in chosen)
                target = Target(relation(layer, number), sources, written=COLUMNS)
                actions.append(Wrote(QueryLineage(LineageKind.DML, (target,))))
            report(con, "INSERT", actions)
            con.lineage.flush()


if __name__ == "__main__":
    build(sys.argv[1], *map(int, sys.argv[2:]))
