"""A type checker sees DuckDB's hints and ours."""

import pytest
from mypy import api
from support import ROOT

pytestmark = pytest.mark.long

TYPED = """
import lineage_db as duckdb

def count(con: duckdb.DuckDBPyConnection) -> int:
    return len(con.sql("SELECT 1").fetchall())

relation: duckdb.DuckDBPyRelation = duckdb.table("t")
with duckdb.connect("x.duckdb", history="h.duckdb") as con, con.cursor().lineage.job("load") as run:
    count(con)
    wrong: int = run
duckdb.no_such_name
"""


def test_only_the_two_mistakes_are_reported(folder):
    (folder / "typed.py").write_text(TYPED)
    (folder / "mypy.ini").write_text(f"[mypy]\nmypy_path = {ROOT}")
    report = api.run(["--strict", "--follow-imports=silent", "typed.py"])[0]
    assert [line.split(":")[1] for line in report.splitlines() if ": error:" in line] == ["10", "11"], report
