"""Writes the fixture of the current format. Run it under DuckDB 1.5, once, when a format is released."""

import lzma
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import lineage_db
from lineage_db.history.tables import FORMAT_VERSION

SCRIPT = """
CREATE TABLE raw(id INT, amount INT, note VARCHAR);
CREATE TABLE mid AS SELECT id, amount FROM raw WHERE note <> '';
CREATE VIEW shown AS SELECT amount * 2 AS doubled FROM mid;
CREATE TABLE mart AS SELECT sum(doubled) AS total FROM shown;
CREATE TABLE old_reader AS FROM mid;
CREATE OR REPLACE TABLE mid AS SELECT id, amount FROM raw WHERE note <> '';
ALTER TABLE raw RENAME amount TO cents;
"""

if __name__ == "__main__":
    fixture = Path(__file__).resolve().with_name(f"format_{FORMAT_VERSION}.duckdb.xz")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        with lineage_db.connect("shop.duckdb") as con:
            con.execute(SCRIPT)
        with open("shop.duckdb", "rb") as plain, lzma.open(fixture, "wb") as packed:
            shutil.copyfileobj(plain, packed)
