"""A history on PostgreSQL against one in the file: a statement's cost, a walk's, and how far it scales.

It starts its own PostgreSQL on loopback, with fsync on.

usage: shared.py [statements] [walk] [push] [writers] [--tables N] [--against REVISION]
"""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from pathlib import Path

import big_history
import psycopg
from harness import compare, scratch_folder
from revisions import environment_of

import lineage_db

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from postgres_server import PostgresServer

STATEMENTS: dict[str, tuple[int, Callable[[int], str]]] = {
    "a repeated tiny INSERT": (5000, lambda number: "INSERT INTO t SELECT a, b FROM src"),
    "a new tiny CTAS": (500, lambda number: f"CREATE TABLE t{number} AS SELECT a, a + b AS c FROM src"),
}
WRITER = """
import sys, time, lineage_db
url, name = sys.argv[1:]
with lineage_db.connect(name, history=url) as con:
    con.execute("CREATE TABLE src(a INT, b INT); CREATE TABLE t AS FROM src")
    con.lineage.flush()
    print(flush=True)
    for order in sys.stdin:
        batch, seconds = map(int, order.split())
        deliveries, deadline, started = 0, time.monotonic() + seconds, time.process_time()
        while time.monotonic() < deadline:
            for number in range(batch):
                con.execute(f"CREATE OR REPLACE TABLE t{number} AS SELECT a, a + b AS c FROM src")
            con.lineage.flush()
            deliveries += 1
        print(deliveries, time.process_time() - started, flush=True)
"""
PUSH = """
import sys, pathlib
from lineage_db.cli import main
main(["push", sys.argv[1], "--history", sys.argv[2]], standalone_mode=False)
if (status := pathlib.Path("/proc/self/status")).exists():
    print(f"its peak memory: {int(status.read_text().split('VmHWM:')[1].split()[0]) / 1e3:.0f} MB")
"""
WRITERS = 16
_numbers = count()


def run_statements(history: str | None, times: int, statement: Callable[[int], str], *, whole: bool) -> float:
    """Deliveries in the background count. With `whole`, so do connecting and closing."""
    started = time.perf_counter()
    with lineage_db.connect(f"db{next(_numbers)}.duckdb", history=history) as con:
        con.execute("CREATE TABLE src AS SELECT 1 AS a, 2 AS b; CREATE TABLE t AS FROM src")
        if not whole:
            con.lineage.flush()
            started = time.perf_counter()
        for number in range(times):
            con.execute(statement(number))
        if not whole:
            con.lineage.flush()
        ran = time.perf_counter()
    return (time.perf_counter() if whole else ran) - started


def statements(server: PostgresServer) -> None:
    for name, (times, statement) in STATEMENTS.items():
        for whole in (False, True):
            run = partial(run_statements, times=times, statement=statement, whole=whole)
            compare(
                f"{times} x {name}, {'connect to close' if whole else 'and a flush'}",
                partial(run, server.url(server.create_database())),
                partial(run, None),
                rounds=9,
                target=None if whole else 1.05,
            )
    name, (times, statement) = next(iter(STATEMENTS.items()))
    url = server.url(server.create_database())
    server.stop()
    compare(
        f"{times} x {name}, server down, connect to close",
        partial(run_statements, url, times, statement, whole=True),
        partial(run_statements, None, times, statement, whole=True),
    )
    server.start()


@contextmanager
def timed(name: str) -> Iterator[None]:
    started = time.perf_counter()
    yield
    print(f"{name:<58} {time.perf_counter() - started:6.2f} s", flush=True)


def push(server: PostgresServer, tables: int, against: str | None) -> None:
    """Each revision pushes a file that it has built itself."""
    for revision in (None, against) if against else (None,):
        environment, path = environment_of(revision), f"db{next(_numbers)}.duckdb"
        build = Path(environment["PYTHONPATH"], "benchmarks", "big_history.py")
        subprocess.run([sys.executable, build, path, str(tables)], check=True, env=environment)
        url = server.url(server.create_database())
        with timed(f"push of {tables} tables by {revision or 'this tree'}"):
            subprocess.run([sys.executable, "-c", PUSH, path, url], check=True, env=environment)


def walk(server: PostgresServer, tables: int) -> None:
    url = server.url(server.create_database())
    big_history.build("big.duckdb", tables)
    with timed(f"push of {tables} tables"):
        subprocess.run([sys.executable, "-c", PUSH, "big.duckdb", url], check=True)
    with psycopg.connect(url) as connection:
        [(size,)] = connection.execute("SELECT pg_total_relation_size('lineage_db.records')")
    state = Path(os.environ["XDG_STATE_HOME"])
    shutil.rmtree(state)
    column = f"big.main.{big_history.table_name(big_history.LAYERS - 1, 0)}.c0"

    def ask(con: lineage_db.Connection) -> list[tuple[object, ...]]:
        return con.execute("FROM get_lineage(?, 'COLUMN', 'UPSTREAM', 5)", [column]).fetchall()

    def timed_ask(con: lineage_db.Connection) -> None:
        ask(con)

    for name in ("a new machine's first walk", "the next process's first walk"):
        with timed(name), lineage_db.connect(history=url) as con:
            ask(con)
    replica = sum(path.stat().st_size for path in state.rglob("*.duckdb"))
    print(f"on the server: {size / 1e6:.0f} MB; a replica: {replica / 1e6:.0f} MB")
    with (
        lineage_db.connect("big.duckdb", read_only=True) as embedded,
        lineage_db.connect("big.duckdb", read_only=True, history=url) as owner,
        lineage_db.connect(history=url) as teammate,
    ):
        expected = ask(embedded)
        for name, con in (("on the file", owner), ("by a teammate", teammate)):
            if not expected or ask(con) != expected:
                raise SystemExit(f"the walk {name} differs from the embedded one")
            compare(
                f"warm depth-5 walk {name}, {len(expected)} rows",
                partial(timed_ask, con),
                partial(timed_ask, embedded),
                rounds=15,
                target=2,
            )

        def deliver() -> None:
            teammate.execute("CREATE OR REPLACE TABLE mine AS SELECT 1 AS a; COPY mine TO 'mine.csv'")
            teammate.lineage.flush()

        deliver()
        with timed("10 deliveries into that history"):
            for _ in range(10):
                deliver()


def delivery_rates(
    server: PostgresServer, revision: str | None, processes: int, batches: list[int], seconds: int
) -> list[float]:
    """For each number of statements in a delivery, how many deliveries all writers make in a second."""
    url, rates = server.url(server.create_database()), []
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": environment_of(revision)}
    running = [
        subprocess.Popen(
            [sys.executable, "-c", WRITER, url, f"db{next(_numbers)}.duckdb"], text=True, **options
        )
        for _ in range(processes)
    ]
    try:
        for process in running:
            process.stdout.readline()
        for batch in batches:
            started = time.perf_counter()
            for process in running:
                print(batch, seconds, file=process.stdin, flush=True)
            answers = [map(float, process.stdout.readline().split()) for process in running]
            deliveries, cpu = map(sum, zip(*answers, strict=True))
            rates.append(deliveries / (time.perf_counter() - started))
            title = f"{processes} writers of {revision or 'this tree'}, {batch} a delivery"
            print(f"{title:<58} {rates[-1]:6.1f} deliveries/s, {cpu / deliveries * 1e3:.0f} ms of CPU each")
    finally:
        for process in running:
            process.stdin.close()
        for process in running:
            process.wait()
    return rates


def writers(server: PostgresServer, against: str | None, batches: list[int], seconds: int) -> None:
    ours = delivery_rates(server, None, WRITERS, batches, seconds)
    theirs = delivery_rates(server, against, WRITERS, batches, seconds) if against else []
    for batch, our_rate, their_rate in zip(batches, ours, theirs, strict=False):
        ratio = our_rate / their_rate
        verdict = f"target 4x {'met' if ratio >= 4 else 'MISSED'}" if batch == 1 else ""
        print(
            f"{f'deliveries a second / those of {against}, {batch} a delivery':<58} {ratio:6.2f}x  {verdict}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["statements", "walk", "writers"])
    parser.add_argument("--tables", type=int, default=10_000)
    parser.add_argument("--against", metavar="REVISION", help="a git revision for push and writers")
    parser.add_argument("--batches", type=int, nargs="+", default=[1], help="statements in a delivery")
    parser.add_argument("--seconds", type=int, default=10, help="how long the writers deliver")
    options = parser.parse_args()
    parts = {
        "statements": statements,
        "walk": partial(walk, tables=options.tables),
        "push": partial(push, tables=options.tables, against=options.against),
        "writers": partial(
            writers, against=options.against, batches=options.batches, seconds=options.seconds
        ),
    }
    with scratch_folder() as folder, PostgresServer(Path(folder, "postgres"), fsync=True) as server:
        os.environ["XDG_STATE_HOME"] = os.path.join(folder, "state")
        for part in options.parts:
            parts[part](server)


if __name__ == "__main__":
    main()
