"""What recording costs within one process: plain DuckDB against ours.

Connecting, the last flush and closing are included. `whole_process.py` also counts imports.

usage: overhead.py [NAME...]     (all of them by default)
"""

from __future__ import annotations

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType

import big_history
import duckdb
import pandas
from harness import compare, report, scratch_folder

import lineage_db

#: Runs the statement of that number.
Work = Callable[[duckdb.DuckDBPyConnection, int], object]
SETUP = "CREATE TABLE src AS SELECT 1 AS a, 2 AS b; CREATE TABLE t(a INT, b INT)"
TURNS = 50
FRAME = pandas.DataFrame({"a": [1], "b": [2]})


def prepare(sql: str) -> None:
    for module in (duckdb, lineage_db):
        with module.connect("db.duckdb") as con:
            con.execute(sql)
        os.replace("db.duckdb", f"{module.__name__}.prepared")


def session(module: ModuleType, work: Work, times: int) -> Iterator[None]:
    """From connecting to closing, with pauses in which the other side takes its turn."""
    with module.connect(f"{module.__name__}_file.duckdb") as con:
        for number in range(times):
            if number % max(1, times // TURNS) == 0:
                yield
            work(con, number)
        yield
    yield


def against_plain(name: str, work: Work, times: int, target: float | None, rounds: int = 3) -> None:
    """Each round has a fresh copy of each file. The first is a warm-up."""
    seconds: dict[ModuleType, list[float]] = {lineage_db: [], duckdb: []}
    for _ in range(rounds + 1):
        for module, spent in seconds.items():
            shutil.copy(f"{module.__name__}.prepared", f"{module.__name__}_file.duckdb")
            spent.append(0)
        os.sync()
        running = [(module, session(module, work, times)) for module in seconds]
        while running:
            for module, steps in list(running):
                started = time.perf_counter()
                if next(steps, "done") == "done":
                    running.remove((module, steps))
                seconds[module][-1] += time.perf_counter() - started
            running.reverse()
    report(f"{name}, {times:,} times", seconds[lineage_db][1:], seconds[duckdb][1:], target)


def statements() -> None:
    def fetching(template: str) -> Work:
        return lambda con, number: con.execute(template.format(number)).fetchall()

    def running(template: str) -> Work:
        return lambda con, number: con.execute(template.format(number + 1))

    prepare(f"{SETUP}; COPY src TO 'src.parquet'")
    against_plain("SELECT 1", fetching("SELECT 1"), 5000, 1.10)
    against_plain("a tiny SELECT with a changing literal", fetching("FROM src WHERE a = {}"), 2000, None)
    values = "INSERT INTO t VALUES (?, ?)"
    against_plain("INSERT VALUES (?, ?)", lambda con, number: con.execute(values, [number] * 2), 2000, 1.10)
    against_plain("the same INSERT SELECT", running("INSERT INTO t SELECT a, b FROM src"), 2000, 1.16)
    varied = "INSERT INTO t SELECT a + {0}, b FROM src WHERE b < {0}0"
    against_plain("with changing literals", running(varied), 2000, 1.20)
    rebuild = "CREATE OR REPLACE TABLE made AS SELECT a + b AS c FROM src"
    against_plain("the same CREATE OR REPLACE", running(rebuild), 1000, 1.5)
    against_plain("INSERT from a Parquet file", running("INSERT INTO t FROM 'src.parquet'"), 1000, 1.5)
    against_plain("INSERT from a pandas frame", running("INSERT INTO t FROM FRAME"), 1000, 1.5)
    against_plain("a new tiny CTAS", running("CREATE TABLE t{} AS SELECT a + b AS c FROM src"), 500, 2.5)


def reconnect() -> None:
    prepare(SETUP)

    def once(module: ModuleType) -> None:
        with module.connect(f"{module.__name__}.prepared") as con:
            con.execute("INSERT INTO t SELECT a, b FROM src")

    compare(
        "connect, one INSERT SELECT, close",
        partial(once, lineage_db),
        partial(once, duckdb),
        rounds=41,
        target=1.5,
    )


def scale() -> None:
    """Builds the large history, which takes a minute or two."""
    big_history.build("large.duckdb", 10_000)
    big_history.build("small.duckdb", 100)
    with lineage_db.connect("large.duckdb") as large, lineage_db.connect("small.duckdb") as small:
        writes(large, small)
        walks(large)


def writes(large: lineage_db.Connection, small: lineage_db.Connection) -> None:
    def write(con: lineage_db.Connection, times: int) -> None:
        for number in range(times):
            con.execute(f"CREATE OR REPLACE TABLE w{number} AS SELECT c1 + c2 AS x FROM t5_{number % 10}")
        con.lineage.flush()

    for times in (100, 1):
        name = f"{times} CTAS and a flush, among 10,000 tables against 100"
        compare(name, partial(write, large, times), partial(write, small, times), target=1.5)


def walks(con: lineage_db.Connection) -> None:
    folder = Path(__file__).parent / "sql"
    con.execute((folder / "resolved_edges.sql").read_text())
    bare = (folder / "bare_walk.sql").read_text()
    ours = "SELECT * FROM get_lineage('t9_0.c0', 'COLUMN', 'UPSTREAM', 5)"
    assert len(con.execute(ours).fetchall()) == len(con.execute(bare).fetchall()) > 100

    def run(*queries: str) -> None:
        for query in queries:
            con.execute(query).fetchall()

    scan = (folder / "catalog_scan.sql").read_text()
    compare(
        "depth-5 column walk, 1 M column edges",
        partial(run, ours),
        partial(run, bare, scan),
        rounds=11,
        target=1.5,
    )


def memory() -> None:
    """Resident memory, on Linux, over a million statements in one process."""

    def resident_mb() -> float:
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    sizes = []
    with lineage_db.connect("db.duckdb") as con:
        con.execute(SETUP)
        for number in range(1_000_000):
            if number % 1000 == 0:
                con.execute(f"CREATE OR REPLACE TABLE made AS SELECT a + {number} AS x FROM src")
            elif number % 2:
                con.execute(f"INSERT INTO t SELECT a + {number}, b FROM src WHERE false")
            else:
                con.execute(f"SELECT {number}").fetchall()
            if number % 200_000 == 199_999:
                sizes.append(f"{resident_mb():.0f}")
    print(f"resident MB after each 200,000 of 1 M statements: {', '.join(sizes)}")


BENCHMARKS = {function.__name__: function for function in (statements, reconnect, scale, memory)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or BENCHMARKS:
        with scratch_folder():
            BENCHMARKS[chosen]()
