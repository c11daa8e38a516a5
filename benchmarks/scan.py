"""Times a scan of generated DAG files against parsing their Python and SQL alone, and against a smaller scan.

usage: python benchmarks/scan.py [--files N] [--rounds N] [--against FOLDER]

Each DAG has a templated SQL task, a pandas task and a SQL task, and reads the last table of another.
The files are named in shuffled order, so the scanner has to find the order in which schemas arise.
With --against, the scan is instead compared with that of another checkout, each in a process of its own.
"""

from __future__ import annotations

import argparse
import ast
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import sqlglot
from harness import compare, scratch_folder

from lineage_db.scanner import scan

CHECKOUT = Path(__file__).resolve().parent.parent
BRONZE = """
    INSERT INTO bronze_@ (id, customer, amount, currency, at)
    SELECT g.id, trim(g.customer), CAST(g.amount AS numeric(12, 2)), upper(g.currency), g.at
    FROM gold_# AS g WHERE g.at >= '{{ ds }}' AND g.amount IS NOT NULL
"""
SILVER = "SELECT id, customer, amount, currency, at FROM bronze_@"
GOLD = """
    CREATE TABLE gold_@ AS
    WITH daily AS (SELECT customer, day, sum(euros) AS total, max(id) AS id FROM silver_@ GROUP BY 1, 2)
    SELECT d.id, d.customer, d.total AS amount, c.currency, d.day AS at
    FROM daily AS d LEFT JOIN customers AS c ON c.name = d.customer
"""
DAG = f'''
from datetime import datetime

import pandas as pd
from airflow import DAG
from airflow.operators.python import PythonOperator
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.postgres.hooks.postgres import PostgresHook

RATES = dict(EUR=1.0, GBP=1.17, USD=0.92)


def clean():
    engine = PostgresHook("warehouse").get_sqlalchemy_engine()
    rows = pd.read_sql("{SILVER}", engine)
    rows["euros"] = (rows["amount"] * rows["currency"].map(RATES)).round(2)
    rows["day"] = pd.to_datetime(rows["at"]).dt.date
    rows = rows[rows["euros"] > 0].drop(columns=["amount", "at"])
    rows.to_sql("silver_@", engine, if_exists="replace", index=False)


with DAG("dag_@", start_date=datetime(2026, 1, 1), schedule="@daily") as dag:
    bronze = SQLExecuteQueryOperator(task_id="bronze", conn_id="postgres", sql="""{BRONZE}""")
    silver = PythonOperator(task_id="silver", python_callable=clean)
    gold = SQLExecuteQueryOperator(task_id="gold", conn_id="postgres", sql="""{GOLD}""")
    bronze >> silver >> gold
'''


def numbered(text: str, number: int) -> str:
    return text.replace("_@", f"_{number}").replace("_#", f"_{number - 1}")


def generate(folder: Path, count: int) -> None:
    folder.mkdir()
    for position, number in enumerate(random.Random(0).sample(range(1, count + 1), count)):
        (folder / f"dag_{position:05}.py").write_text(numbered(DAG, number))


def parse(folder: Path) -> None:
    for number, path in enumerate(folder.iterdir(), 1):
        ast.parse(path.read_text())
        for sql in (BRONZE, SILVER, GOLD):
            sqlglot.parse(numbered(sql, number), read="postgres")


def checked_scan(folder: Path, count: int) -> None:
    weave = scan(folder)
    mappings = sum(len(edge.column_lineage) for edge in weave.edges)
    if weave.diagnostics or mappings != 15 * count:
        sys.exit(f"the scan is wrong: {mappings} column mappings, and {weave.diagnostics[:3]}")


def on_cpu(work: Callable[[], None]) -> Callable[[], float]:
    """Both sides compute on one thread, so CPU time leaves out only what else the machine does."""

    def timed() -> float:
        started = time.process_time()
        work()
        return time.process_time() - started

    return timed


def in_checkout(checkout: Path, folder: Path) -> Callable[[], float]:
    """The CPU time of a scan by the code in `checkout`, with its imports left out."""
    program = (
        "import sys, time; from lineage_db.scanner import scan; scan('small'); started = time.process_time();"
        "scan(sys.argv[1]); print(time.process_time() - started)"
    )
    environment = {**os.environ, "PYTHONPATH": str(checkout)}
    return lambda: float(subprocess.check_output([sys.executable, "-c", program, folder], env=environment))


def against(other: Path, count: int, rounds: int) -> int:
    with scratch_folder():
        generate(Path("large"), count)
        generate(Path("small"), 2)
        ours, theirs = (in_checkout(checkout, Path("large")) for checkout in (CHECKOUT, other))
        result = compare(
            f"scan {count} DAG files / the other checkout", ours, theirs, rounds=rounds, target=1
        )
    return int(result.ratio > 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--against", type=Path)
    args = parser.parse_args()
    if args.against:
        return against(args.against.resolve(), args.files, args.rounds)
    count, quarter = args.files, args.files // 4
    with scratch_folder():
        large, small = Path("large"), Path("small")
        generate(large, count)
        generate(small, quarter)

        def four_small_scans() -> None:
            for _ in range(4):
                checked_scan(small, quarter)

        results = [
            compare(
                name,
                on_cpu(lambda: checked_scan(large, count)),
                on_cpu(baseline),
                rounds=args.rounds,
                target=target,
            )
            for name, baseline, target in (
                (f"scan {count} DAG files / parse their Python and SQL", lambda: parse(large), 5),
                (f"scan {count} DAG files / four scans of {quarter}", four_small_scans, 1.25),
            )
        ]
    return int(any(result.ratio > (result.target or 0) for result in results))


if __name__ == "__main__":
    sys.exit(main())
