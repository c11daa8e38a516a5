"""The flush after a glob over many recorded files: its time per file, against that for 1,000 files.

usage: globs.py [FILES...]

The writes are reported as events rather than run, since it is the history's work that is measured.
"""

from __future__ import annotations

import os
import sys
import time

from harness import report, scratch_folder

import lineage_db
from lineage_db.capture import access
from lineage_db.history.events import Wrote
from lineage_db.model import (
    Column,
    ColumnEdge,
    LineageKind,
    ObjectKind,
    QueryLineage,
    Relation,
    Source,
    Target,
)

BASELINE = 1000
COLUMNS = tuple(Column(name, type="INTEGER") for name in "abc")


def file(path: str) -> Relation:
    return Relation("", "", os.path.abspath(path), ObjectKind.STAGE, "file", columns=COLUMNS)


def copy(source: Relation, target: Relation) -> Wrote:
    flows = tuple(ColumnEdge(column, column) for column in COLUMNS)
    written = Target(target, (Source(source, flows),), written=COLUMNS, replaces=True)
    return Wrote(QueryLineage(LineageKind.DML, (written,)))


def seconds_per_thousand(files: int) -> float:
    with scratch_folder(), lineage_db.connect("globs.duckdb") as con:
        parts = [copy(file("raw.csv"), file(f"lake/part_{number}.parquet")) for number in range(files)]
        access.report(con, "COPY", parts)
        con.lineage.flush()
        access.report(con, "COPY", [copy(file("lake/*.parquet"), file("all.parquet"))])
        started = time.perf_counter()
        con.lineage.flush()
        seconds = time.perf_counter() - started
        [(edges,)] = con.execute("SELECT count(*) FROM system_history.lineage_unresolved").fetchall()
        assert edges == 2 * files + 1, edges
    return seconds * BASELINE / files


if __name__ == "__main__":
    seconds_per_thousand(10)  # imports
    baseline = seconds_per_thousand(BASELINE)
    for count in map(int, sys.argv[1:] or ("2000", "20000")):
        name = f"flush after a glob over {count:,} files, per 1,000 files"
        report(name, [seconds_per_thousand(count)], [baseline], 1.5)
