"""The TPC's queries and tables, from DuckDB's own extensions.

Those are packaged for DuckDB 1.5.5 only, so they are asked in a process and environment of their own.
"""

from __future__ import annotations

import json
import subprocess
import sys

_ASK = """
import duckdb, glob, importlib, json, sys
name, sql = sys.argv[1:]
[folder] = importlib.import_module(f"duckdb_extension_{name}").__path__
con = duckdb.connect()
con.load_extension(glob.glob(f"{folder}/extensions/*/*")[0])
print(json.dumps([text for (text,) in con.execute(sql).fetchall()]))
"""


def queries(name: str) -> list[str]:
    """`name` is tpch or tpcds."""
    return _ask(name, f"SELECT query FROM {name}_queries()")


def tpcds_tables() -> list[str]:
    return _ask("tpcds", "CALL dsdgen(sf = 0); SELECT sql FROM duckdb_tables()")


def _ask(name: str, sql: str) -> list[str]:
    uv = [sys.executable, "-m", "uv", "run", "-q", "--no-project", "--isolated"]
    packages = ["--with", "duckdb==1.5.5", "--with", f"duckdb-extension-{name}==1.5.5"]
    found: list[str] = json.loads(subprocess.check_output([*uv, *packages, "python", "-c", _ASK, name, sql]))
    return found
