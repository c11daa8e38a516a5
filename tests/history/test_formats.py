"""A history of each format, written under DuckDB 1.5, opens whole and carries on."""

import lzma
from pathlib import Path

import duckdb
import pytest
from stored_formats import FORMATS, assert_whole, unpack
from support import edges, gaps, up

import lineage_db

CHAIN = ["mid.amount>shown.doubled", "raw.cents>mid.amount", "shown.doubled>mart.total"]


@pytest.mark.parametrize("version", FORMATS)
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


@pytest.mark.slow
@pytest.mark.parametrize("version", FORMATS)
@pytest.mark.parametrize("store", ["file", "crashed"])
def test_a_closed_file_and_a_left_journal_keep_all_that_they_had(folder, warnings, version, store):
    unpack(version)
    with lineage_db.connect(f"{store}/shop.duckdb") as con:
        assert_whole(con)
    assert warnings() == []
    assert [path.name for path in Path(store).iterdir()] == ["shop.duckdb"]


def test_a_read_only_file_of_format_1_answers_and_stays_untouched(folder):
    unpack(1)
    before = Path("file/shop.duckdb").read_bytes()
    with lineage_db.connect("file/shop.duckdb", read_only=True) as con:
        assert_whole(con, carries_on=False)
    assert Path("file/shop.duckdb").read_bytes() == before
