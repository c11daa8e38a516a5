"""What the stored macros cost: to ask on a small history, to keep in a file, and on a very wide table.

usage: answers.py [COLUMNS] [--against REVISION]     COLUMNS is the widest table's width; 0 leaves it out
"""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import big_history
import duckdb
from harness import compare, scratch_folder
from revisions import environment_of

import lineage_db
from lineage_db import functions
from lineage_db.engine.compat import UNBOUND
from lineage_db.resolve import assembly

SQL = Path(__file__).parent / "sql"
MEMORY_TARGET_MB = 1000
WALK = "get_lineage('t9_0.c0', 'COLUMN', 'UPSTREAM', 5)"
TRACE = "trace_lineage('t9_0.c0', 'UPSTREAM', 5)"
#: Run in a process of its own, so that its peak memory is the question's.
ASK = """
import duckdb, sys, time
with duckdb.connect(sys.argv[1], read_only=True) as con:
    started = time.perf_counter()
    rows = con.execute(f"FROM {sys.argv[2]}").fetchall()
    seconds = time.perf_counter() - started
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(len(rows), seconds, int(peak) / 1024)
"""


def small_history() -> bool:
    """Ten tables of 37 columns, in a chain."""
    big_history.build("large.duckdb", 10)
    bare = (SQL / "bare_walk.sql").read_text()
    with duckdb.connect("large.duckdb", read_only=True) as con:
        con.execute((SQL / "resolved_edges.sql").read_text())

        def run(query: str) -> list[tuple[object, ...]]:
            return con.execute(query).fetchall()

        def against_bare(call: str, target: float | None = None) -> float:
            def ask(query: str) -> None:
                run(query)

            title = f"{call.partition('(')[0]} / a bare recursive query, small history"
            return compare(
                title, partial(ask, f"FROM {call}"), partial(ask, bare), rounds=21, target=target
            ).ratio

        assert len(run(f"FROM {WALK}")) == len(run(bare)) == 5
        met = against_bare(WALK, 8) <= 8
        against_bare(TRACE)
        against_bare("lineage_impact('t0_0.c0', 5)")
    return met


def against_revision(revision: str) -> None:
    """The same questions, put to the macros that another revision stores in the same history."""
    environment = environment_of(revision)
    folder = Path(environment["PYTHONPATH"])
    build = [sys.executable, "benchmarks/big_history.py", "large.duckdb", "10"]
    subprocess.run(build, check=True, env=environment, cwd=folder)
    with (
        duckdb.connect("large.duckdb", read_only=True) as ours,
        duckdb.connect(folder / "large.duckdb", read_only=True) as theirs,
    ):

        def ask(con: duckdb.DuckDBPyConnection, call: str) -> None:
            assert con.execute(f"FROM {call}").fetchall()

        for call in (WALK, TRACE):
            title = f"{call.partition('(')[0]} / that of {revision}, small history"
            compare(title, partial(ask, ours, call), partial(ask, theirs, call), rounds=11)


def keeping() -> None:
    """Creating the views and macros, and then opening, changing and closing the file that has them."""
    views, macros = assembly.views(), functions.macros()
    shutil.copy("large.duckdb", "without.duckdb")
    with duckdb.connect("without.duckdb") as con:
        for name in views:
            con.execute(f"DROP VIEW system_history.{name}")
        for name in macros:
            con.execute(f"DROP MACRO TABLE {name}")

    def create() -> float:
        with duckdb.connect("without.duckdb") as con:
            con.begin()
            started = time.perf_counter()
            for name, query in views.items():
                con.execute(f"CREATE VIEW system_history.{name} {UNBOUND} AS {query}")
            for name, body in macros.items():
                con.execute(f"CREATE MACRO {name}{body}")
            return time.perf_counter() - started

    def write(path: str) -> None:
        with duckdb.connect(path) as con:
            con.execute("CREATE OR REPLACE TABLE written AS SELECT 1 AS a")

    without = partial(write, "without.duckdb")
    compare("creating views and macros / open, write, close", create, without)
    compare("open, write, close: with them / without", partial(write, "large.duckdb"), without, rounds=11)


def wide_table(columns: int) -> bool:
    """After SELECT DISTINCT *, each column steers every column. One answer must not pair them all."""
    path, met = f"wide{columns}.duckdb", True
    with lineage_db.connect(path) as con:
        con.execute(f"CREATE TABLE raw({', '.join(f'c{number} INT' for number in range(columns))})")
        con.execute("CREATE TABLE clean AS SELECT DISTINCT * FROM raw")
    for call in (
        "trace_lineage('clean.c0', 'UPSTREAM')",
        "trace_lineage('raw.c0', 'DOWNSTREAM')",
        "lineage_impact('raw.c0')",
    ):
        answer = subprocess.run([sys.executable, "-c", ASK, path, call], check=True, capture_output=True)
        rows, seconds, megabytes = map(float, answer.stdout.split()[-3:])
        assert rows == columns + 1, "a row for each column that steers or is steered, and one more"
        met &= megabytes < MEMORY_TARGET_MB
        verdict = f"target {MEMORY_TARGET_MB} MB {'met' if megabytes < MEMORY_TARGET_MB else 'MISSED'}"
        print(f"{f'{call}, {columns:,} columns':<58} {seconds * 1e3:7.0f} ms {megabytes:7.0f} MB  {verdict}")
    return met


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("columns", type=int, nargs="?", default=5000)
    parser.add_argument("--against", metavar="REVISION", help="a git revision to compare the questions with")
    options = parser.parse_args()
    with scratch_folder():
        met = small_history()
        if options.against:
            against_revision(options.against)
        keeping()
        widths = (options.columns // 5, options.columns) if options.columns else ()
        return all([met, *map(wide_table, widths)])


if __name__ == "__main__":
    sys.exit(not main())
