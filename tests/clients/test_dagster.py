"""Dagster, whose default executor runs each step in a process of its own."""

import subprocess
import sys

from support import up

import lineage_db

ASSETS = """
import os

import dagster as dg
import duckdb
from dagster_duckdb import DuckDBResource


@dg.asset
def orders():
    with duckdb.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE raw AS SELECT 5 AS cents")
        con.execute(f"CREATE TABLE orders AS SELECT cents / 100 AS amount, {os.getpid()} AS pid FROM raw")


@dg.asset(key_prefix="marts", deps=[orders])
def revenue(database: DuckDBResource):
    with database.get_connection() as con:
        con.execute(f"CREATE TABLE revenue AS SELECT sum(amount) AS total, {os.getpid()} AS pid FROM orders")


defs = dg.Definitions([orders, revenue], resources={"database": DuckDBResource(database="shop.duckdb")})
"""


def test_each_step_is_recorded_under_the_name_of_its_asset(folder, monkeypatch):
    (folder / "home").mkdir()
    (folder / "home" / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    monkeypatch.setenv("DAGSTER_HOME", str(folder / "home"))
    (folder / "assets.py").write_text(ASSETS)
    dagster = ["-m", "dagster", "asset", "materialize", "-f", "assets.py", "--select", "*"]
    done = subprocess.run(
        [sys.executable, "-m", "lineage_db", "run", *dagster], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0 and "lineage_db:" not in done.stderr, done.stderr

    with lineage_db.connect("shop.duckdb") as con:
        processes = con.execute("SELECT pid FROM orders UNION SELECT pid FROM revenue").fetchall()
        assert len(processes) == 2
        assert up(con, "revenue.total", "COLUMN") == [
            "orders.amount>revenue.total",
            "raw.cents>orders.amount",
        ]
        jobs = """SELECT process->>'job_namespace', process->>'job_name'
            FROM get_lineage('revenue', 'TABLE', 'UPSTREAM') ORDER BY distance"""
        assert con.execute(jobs).fetchall() == [("dagster", "marts/revenue"), ("dagster", "orders")]
