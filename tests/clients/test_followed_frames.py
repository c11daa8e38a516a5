"""Frames followed step by step inside clients. A process of its own keeps 3.11's profile function in."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
from support import ROOT, gaps, python, up

MODEL = """
def model(dbt, session):
    lines = dbt.ref("order_lines").df()
    lines["doubled"] = lines["amount"] * 2
    return lines[lines["doubled"] > 0][["doubled"]]
"""


def test_a_dbt_python_model(folder):
    ignored = shutil.ignore_patterns("target", "logs", "*.duckdb*", "*.parquet")
    shutil.copytree(ROOT / "examples/dbt", folder, ignore=ignored, dirs_exist_ok=True)
    (folder / "models/doubled.py").write_text(MODEL)
    command = [Path(sys.executable).with_name("dbt"), "build", "--select", "+doubled"]
    environment = {**os.environ, "LINEAGE_DB_FRAMES": "1"}
    done = subprocess.run(command, capture_output=True, text=True, timeout=280, env=environment)
    assert done.returncode == 0 and "lineage_db:" not in done.stdout + done.stderr, done.stdout + done.stderr
    with duckdb.connect("shop.duckdb", read_only=True) as con:
        assert "order_lines.amount>doubled.doubled" in up(con, "doubled.doubled", "COLUMN")
        assert gaps(con) == []


def test_pandas_through_sqlalchemy(folder):
    done = python("""
import lineage_db, pandas as pd, sqlalchemy as sa
lineage_db.install(frames=True)
engine = sa.create_engine("duckdb:///shop.duckdb")
with engine.begin() as connection:
    connection.execute(sa.text("CREATE TABLE src AS SELECT 1 AS a, 2 AS b"))
frame = pd.read_sql("SELECT a, b FROM src", engine)
frame.assign(x=frame.a + frame.b)[["x"]].to_sql("t", engine, index=False)
engine.dispose()
""")
    assert (done.returncode, "lineage_db:" in done.stderr) == (0, False), done.stderr
    with duckdb.connect("shop.duckdb", read_only=True) as con:
        assert (up(con, "t.x", "COLUMN"), gaps(con)) == (["src.a>t.x", "src.b>t.x"], [])
