"""Wrote format_1_secrets.duckdb.xz, with release 0.1.0 under DuckDB 1.5: made-up secrets that it stored."""

import json
import lzma
import tempfile
from contextlib import chdir
from pathlib import Path

import lineage_db
from lineage_db.cli import main

SCRIPT = """
CREATE TABLE people(email VARCHAR, token VARCHAR);
CREATE TABLE logins AS SELECT email || 'hunter2' AS password FROM people WHERE token IN ('hunter2');
CREATE TABLE unnamed AS SELECT email || 'Bearer hunter2', email || 'pepper' FROM people;
"""
FACETS = {"documentation": {"description": "Bearer hunter2"}, "sourceCode": {"sourceCode": 'pwd = "hunter2"'}}
EVENT = {
    "eventTime": "2025-03-01T12:00:00Z",
    "run": {"runId": "1", "facets": {"airflow": {"secrets": {"db": "hunter2"}}}},
    "job": {"namespace": "n", "name": "j", "facets": FACETS},
}

if __name__ == "__main__":
    fixture = Path(__file__).resolve().with_name("format_1_secrets.duckdb.xz")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        with lineage_db.connect("shop.duckdb") as con:
            con.execute(SCRIPT)
        Path("event.json").write_text(json.dumps(EVENT))
        main(["ingest", "shop.duckdb", "event.json"], standalone_mode=False)
        fixture.write_bytes(lzma.compress(Path("shop.duckdb").read_bytes()))
