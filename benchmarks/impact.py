"""`lineage_impact` against `get_lineage` at equal depth, on a million column edges; and counting reads.

usage: impact.py [FILE]     FILE is one that big_history.py made; without it, one is built
"""

from __future__ import annotations

import os
import sys
from functools import partial

import big_history
import duckdb
from harness import compare, scratch_folder

import lineage_db

TARGET = 3.0


def measure(path: str) -> bool:
    with lineage_db.connect(path) as con:
        con.lineage.flush()  # the file gets this release's macros
    met = True
    with duckdb.connect(path, read_only=True) as con:

        def run(call: str) -> None:
            con.execute(f"FROM {call}").fetchall()

        table = big_history.table_name(0, 1)
        for depth in (1, 3, 5):
            # From a table, lineage_impact also lists every column downstream; get_lineage lists only objects.
            for domain, name in (("COLUMN", f"{table}.c0"), ("TABLE", table)):
                ours = partial(run, f"lineage_impact('{name}', {depth})")
                baseline = partial(run, f"get_lineage('{name}', '{domain}', 'DOWNSTREAM', {depth})")
                title = f"lineage_impact / get_lineage, {domain.lower()}, depth {depth}"
                met &= compare(title, ours, baseline, target=TARGET).ratio <= TARGET
    return met


def measure_reads() -> None:
    """What `record_reads` adds to a SELECT that does next to nothing."""

    def select(con: duckdb.DuckDBPyConnection) -> None:
        for number in range(1000):
            con.execute("SELECT a FROM t WHERE a = ?", [number]).fetchall()

    with lineage_db.connect(record_reads=True) as counting, lineage_db.connect() as other:
        for con in (counting, other):
            con.execute("CREATE TABLE t AS SELECT 1 AS a")
        compare(
            "1,000 tiny SELECTs, with / without record_reads",
            partial(select, counting),
            partial(select, other),
        )


def main(arguments: list[str]) -> bool:
    measure_reads()
    if arguments:
        return measure(os.path.abspath(arguments[0]))
    with scratch_folder():
        big_history.build("big.duckdb")
        return measure("big.duckdb")


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1:]))
