"""A history of each format, written under DuckDB 1.5, opens whole and carries on."""

import lzma
from pathlib import Path

import duckdb
import pytest
from support import edges, gaps, up

import lineage_db

CHAIN = ["mid.amount>shown.doubled", "raw.cents>mid.amount", "shown.doubled>mart.total"]


@pytest.mark.parametrize("version", [1])
def test_an_older_history_opens(folder, warnings, version):
    fixture = Path(__file__).with_name("formats") / f"format_{version}.duckdb.xz"
    Path("shop.duckdb").write_bytes(lzma.decompress(fixture.read_bytes()))
    with duckdb.connect("shop.duckdb", read_only=True) as plain:
        assert up(plain, "mart.total", "COLUMN") == CHAIN
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE next AS FROM mart")
        assert up(con, "next.total", "COLUMN") == ["mart.total>next.total", *CHAIN]
        assert up(con, "old_reader") == [] and gaps(con) == []
        assert edges(con, "trace_lineage('old_reader.id', 'UPSTREAM')") == [
            "mid.id>old_reader.id",
            "raw.id>mid.id",
            "raw.note>mid.id",
        ]
    assert warnings() == []
