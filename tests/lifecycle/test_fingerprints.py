"""A table's origin and its row count: what other tools did shows, and what we did raises no alarm."""

import duckdb
import pytest
from support import gaps, only_duckdb_2, python

import lineage_db
from lineage_db.capture.access import report
from lineage_db.history import live_relations
from lineage_db.history.events import Reported, Retracted

pytestmark = pytest.mark.slow
CHANGED = [("OUTSIDE_CHANGE", "t")]


def plainly(sql):
    with duckdb.connect("w.duckdb") as plain:
        plain.execute(sql)


def wrapped(sql=""):
    """The gaps after some statements."""
    with lineage_db.connect("w.duckdb") as con:
        con.execute(sql or "SELECT 1")
        return gaps(con)


@pytest.fixture
def built(folder):
    with lineage_db.connect("w.duckdb") as con:
        con.execute("CREATE TABLE s AS SELECT range AS a FROM range(250000); CREATE TABLE t AS FROM s")


@pytest.fixture
def too_large_to_count(monkeypatch):
    monkeypatch.setattr(live_relations, "_MAX_ROWS", 10)


@pytest.mark.parametrize(
    ("outside", "ours", "expected"),
    [
        ("DELETE FROM t WHERE a = 5", "", CHANGED),
        ("INSERT INTO t VALUES (1)", "INSERT INTO t FROM s LIMIT 1", CHANGED),
        ("INSERT INTO t VALUES (1)", "CREATE OR REPLACE TABLE t AS FROM t", CHANGED),
        ("INSERT INTO t VALUES (1)", "CREATE OR REPLACE TABLE t AS FROM s", []),
    ],
)
def test_rows_of_another_tool_show_even_if_we_write_first(built, outside, ours, expected):
    plainly(outside)
    assert wrapped(ours) == expected


def test_a_large_table_shows_added_rows_and_after_a_backfill_deleted_ones(built, too_large_to_count):
    plainly("INSERT INTO t VALUES (1); DELETE FROM s WHERE a = 5")
    with lineage_db.connect("w.duckdb") as con:
        assert gaps(con) == CHANGED
        con.lineage.backfill()
        assert gaps(con) == [("OUTSIDE_CHANGE", "s"), *CHANGED]


@only_duckdb_2
def test_a_plain_connection_in_the_same_process_is_another_tool(built):
    with lineage_db.connect("w.duckdb") as con:
        assert gaps(con) == []
        plainly("INSERT INTO t VALUES (1)")
        assert gaps(con) == CHANGED


@pytest.mark.parametrize("is_large", [False, True])
def test_our_own_work_raises_no_alarm(built, request, is_large):
    if is_large:
        request.getfixturevalue("too_large_to_count")
    with lineage_db.connect("w.duckdb") as con:
        con.execute("DELETE FROM t WHERE a < 200000; INSERT INTO t VALUES (1); ALTER TABLE s ADD b INT")
        con.lineage.flush()
        con.execute("BEGIN; INSERT INTO t SELECT a FROM s; TRUNCATE s; ROLLBACK; CHECKPOINT")
        con.executemany("INSERT INTO s VALUES (?, 0)", [[1], [2]])
    plainly("CHECKPOINT")
    crash = python(
        "import lineage_db, os; con = lineage_db.connect('w.duckdb');"
        "con.execute('INSERT INTO t VALUES (7); DELETE FROM s WHERE a > 9; ALTER TABLE t RENAME TO u');"
        "os._exit(0)"
    )
    assert crash.stderr == ""
    assert "OUTSIDE_CHANGE" not in dict(wrapped("INSERT INTO u VALUES (8)")) | dict(wrapped())


def test_a_source_may_be_loaded_by_others_which_makes_its_readers_stale(built):
    with lineage_db.connect("w.duckdb") as con:
        con.lineage.mark_source("s")
    plainly("INSERT INTO s VALUES (1); ALTER TABLE s ADD b INT")
    with lineage_db.connect("w.duckdb") as con:
        assert gaps(con) == []
        assert con.execute("SELECT object_name FROM lineage_stale()").fetchall() == [("w.main.t",)]


def test_an_unknown_origin_ends_by_a_mark_a_report_or_a_rebuild_and_no_other_way(folder):
    plainly("CREATE TABLE a(x INT); CREATE TABLE b(x INT); CREATE TABLE unused(x INT)")
    both = [("UNKNOWN_ORIGIN", "a"), ("UNKNOWN_ORIGIN", "b")]
    with lineage_db.connect("w.duckdb") as con:
        con.execute("INSERT INTO b FROM a; CREATE OR REPLACE TABLE b AS FROM b; DROP TABLE unused")
        assert gaps(con) == both
        con.execute("CREATE OR REPLACE TABLE b AS FROM a")
        con.lineage.mark_source("a")
        assert gaps(con) == []
        con.lineage.mark_source("a", False)
        assert gaps(con) == both[:1]
        report(con, "SCAN", [Reported(lineage_db.extract("INSERT INTO a FROM b", con), "scan", "declared")])
        assert gaps(con) == []
        report(con, "SCAN", [Retracted("scan")])
        assert gaps(con) == both[:1]


def test_an_adopted_view_that_is_defined_alike_stays_its_build(folder):
    plainly("CREATE TABLE a(x INT); CREATE VIEW v AS SELECT x + 1 AS y FROM a")
    with lineage_db.connect("w.duckdb") as con:
        con.execute("CREATE TABLE t AS FROM v").lineage.flush()
        con.execute("CREATE OR REPLACE VIEW v AS SELECT x + 1 AS y FROM a")
        assert con.execute("FROM lineage_stale()").fetchall() == []
        assert con.execute("SELECT count(*) FROM lineage_logic('v')").fetchall() == [(1,)]
