"""EXPORT, IMPORT and COPY FROM DATABASE, when both sides have a history."""

import duckdb
import pytest
from support import gaps, up

import lineage_db


@pytest.fixture
def theirs(folder):
    with lineage_db.connect("theirs.duckdb") as con:
        con.execute("CREATE TABLE raw(k INT); CREATE TABLE mart AS FROM raw; CREATE VIEW shown AS FROM mart")
    with lineage_db.connect("theirs.duckdb") as con:  # a reopen changes the order of the dump
        con.execute("EXPORT DATABASE 'dump'")


@pytest.mark.parametrize("wrapper", ["{}", "BEGIN; {}; COMMIT"])
def test_import_merges_the_two_histories(theirs, con, warnings, wrapper):
    con.execute("CREATE TABLE t AS FROM src")
    con.execute(wrapper.format("IMPORT DATABASE 'dump'"))
    con.execute("CREATE TABLE both_sides AS FROM t, shown").close()
    with duckdb.connect("shop.duckdb") as plain:
        assert up(plain, "both_sides") == [
            "mart>shown",
            "raw>mart",
            "shown>both_sides",
            "src>t",
            "t>both_sides",
        ]
        assert gaps(plain) == []
    assert warnings() == []


@pytest.mark.parametrize(
    "script", ["CREATE TABLE raw(k INT); IMPORT DATABASE 'dump'", "IMPORT DATABASE 'nowhere'"]
)
@pytest.mark.parametrize("in_transaction", [False, True])
def test_a_failed_import_leaves_the_history_as_it_was(theirs, con, script, in_transaction):
    con.execute("CREATE TABLE t AS FROM src" + "; BEGIN" * in_transaction)
    with pytest.raises(duckdb.Error, match=r"raw|nowhere"):
        con.execute(script)
    if in_transaction:
        con.rollback()
    assert up(con, "t") == ["src>t"]
    assert con.execute("FROM duckdb_schemas() WHERE schema_name LIKE '%aside'").fetchall() == []


@pytest.mark.parametrize("steps", [[""], ["(SCHEMA)", "(DATA)"]])
def test_copying_a_database_in(theirs, con, warnings, steps):
    con.execute("CREATE TABLE t AS FROM src; ATTACH 'theirs.duckdb' (READ_ONLY)")
    for step in steps:
        con.execute(f"COPY FROM DATABASE theirs TO shop {step}")
    sql = "SELECT source_object_name FROM get_lineage('mart.k', 'COLUMN', 'UPSTREAM', 1)"
    came_along = [("shop.main.raw",)] if steps == [""] else []
    assert con.execute(sql).fetchall() == [*came_along, ("theirs.main.mart",)]
    assert up(con, "t") == ["src>t"] and warnings() == []


def test_copying_a_database_out(theirs, con):
    con.execute("CREATE TABLE t AS FROM src; ATTACH 'theirs.duckdb'; COPY FROM DATABASE shop TO theirs")
    assert up(con, "theirs.t.a", "COLUMN") == ["src.a>t.a", "t.a>t.a"]
    con.close()
    with lineage_db.connect("theirs.duckdb") as con:
        assert up(con, "t") + up(con, "mart") == ["src>t", "raw>mart"]
