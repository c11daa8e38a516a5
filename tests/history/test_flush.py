"""No object or event blocks a flush, and a flush does no more than it must."""

import os

import duckdb
import pytest
from support import down, gaps, up

import lineage_db
from lineage_db import planner
from lineage_db.capture.access import report
from lineage_db.history.events import Wrote
from lineage_db.history.ledger import edges, reconcile
from lineage_db.model import LineageKind, ObjectKind, QueryLineage, Relation, Source, Target


def test_a_view_over_a_missing_file_has_a_gap_until_the_file_is_back(folder):
    with duckdb.connect("w.duckdb") as plain:
        plain.execute("COPY (SELECT 1 a) TO 'f.csv'; CREATE VIEW v AS FROM 'f.csv'; CREATE VIEW w AS FROM v")
    os.rename("f.csv", "away.csv")
    with lineage_db.connect("w.duckdb") as con:
        con.execute("CREATE TABLE s(a INT); CREATE TABLE t AS FROM s")
        assert up(con, "t") == ["s>t"]
        assert {("BROKEN_VIEW", "v"), ("BROKEN_VIEW", "w")} <= set(gaps(con))
    os.rename("away.csv", "f.csv")
    with lineage_db.connect("w.duckdb") as con:
        assert up(con, "w") == ["f.csv>v", "v>w"] and gaps(con) == []


@pytest.mark.parametrize(
    ("breaking", "mending"),
    [
        ("ALTER TABLE src RENAME a TO z", "ALTER TABLE src RENAME z TO a"),
        ("ALTER TABLE src DROP a", "ALTER TABLE src ADD a INT"),
        ("ALTER TABLE src RENAME TO gone", "CREATE TABLE src(a INT)"),
        ("DROP TABLE src", "CREATE OR REPLACE VIEW v AS SELECT 1 AS a"),
    ],
)
def test_a_broken_view_and_its_readers_have_a_gap_until_it_binds_again(con, breaking, mending):
    con.execute("CREATE VIEW v AS SELECT a FROM src; CREATE VIEW w AS FROM v").execute(breaking)
    assert gaps(con) == [("BROKEN_VIEW", "v"), ("BROKEN_VIEW", "w")]
    con.execute(mending)
    assert gaps(con) == []


def failing_once_b_is_reached(monkeypatch, error):
    """The statement's first edge is added, and its second fails."""
    add = edges.add

    def fail(workspace, edge, *times):
        if workspace.node(edge.source_lineage_key).object_name == "b":
            raise error
        add(workspace, edge, *times)

    monkeypatch.setattr(edges, "add", fail)


@pytest.mark.parametrize("error", [KeyError("x"), duckdb.ConversionException("x")])
def test_an_action_that_fails_half_way_leaves_a_gap_and_nothing_else(con, monkeypatch, error):
    con.execute("CREATE TABLE a(x INT); CREATE TABLE b(y INT); CREATE TABLE t AS FROM src").lineage.flush()
    failing_once_b_is_reached(monkeypatch, error)
    con.execute("CREATE TABLE u AS FROM a; CREATE OR REPLACE TABLE t AS FROM a, b; CREATE TABLE w AS FROM t")
    assert (up(con, "w"), down(con, "a")) == (["t>w"], ["a>u"])
    assert gaps(con) == [("INTERNAL_ERROR", "t")]


@pytest.mark.parametrize("error", [KeyboardInterrupt(), duckdb.InterruptException("stop")])
def test_an_interrupt_ends_the_flush_and_loses_nothing(con, monkeypatch, error):
    con.execute("CREATE TABLE a(x INT); CREATE TABLE b(y INT); CREATE TABLE t AS FROM a, b")
    with monkeypatch.context() as patch:
        failing_once_b_is_reached(patch, error)
        with pytest.raises(type(error)):
            con.lineage.flush()
    assert up(con, "t") == ["a>t", "b>t"] and gaps(con) == []


def test_a_fault_in_comparing_one_table_with_the_catalog_blocks_no_other(con, monkeypatch):
    con.execute("CREATE TABLE t AS FROM src").close()
    with duckdb.connect("shop.duckdb") as plain:
        plain.execute("ALTER TABLE t ADD d INT; CREATE TABLE u(a INT)")
    monkeypatch.setattr(reconcile, "_has_columns", None)
    with lineage_db.connect("shop.duckdb") as con:
        assert gaps(con) == [("INTERNAL_ERROR", "t"), ("UNKNOWN_ORIGIN", "u")]


def test_a_name_that_sql_cannot_hold_blocks_no_other_event(con):
    odd = Relation("", "", "/data/a\0b.csv", ObjectKind.STAGE, "file")
    report(con, "COPY", [Wrote(QueryLineage(LineageKind.DML, (Target(odd, (Source(odd),)),)))])
    con.execute("CREATE TABLE t AS FROM src")
    assert up(con, "t") == ["src>t"]


@pytest.mark.parametrize("slash", ["/", "\\"])
def test_a_glob_takes_in_the_files_of_an_earlier_flush(con, slash):
    def file(path):
        return Relation("", "", f"C:/lake/{path}".replace("/", slash), ObjectKind.STAGE, "file")

    def copy(source, target):
        return Wrote(QueryLineage(LineageKind.DML, (Target(file(target), (Source(file(source)),)),)))

    report(con, "COPY", [copy("raw.csv", f"{day}/part.csv") for day in (*range(30), "deep/er")])
    con.lineage.flush()
    report(con, "COPY", [copy("*/part.csv", "all.csv")])
    reached = "SELECT count(*) FROM trace_lineage(?, 'UPSTREAM', 1)"
    assert con.execute(reached, [file("*/part.csv").name]).fetchall() == [(30,)]


def test_a_users_table_in_our_schema_is_an_ordinary_one(con):
    con.lineage.flush()
    con.close()
    with duckdb.connect("shop.duckdb") as plain:
        plain.execute("CREATE TABLE system_history.logins(id INT)")
    with lineage_db.connect("shop.duckdb") as con:
        assert gaps(con) == [("UNKNOWN_ORIGIN", "logins")]


@pytest.mark.parametrize(
    "rebuild",
    [
        "CREATE OR REPLACE TABLE t AS FROM src",
        "DROP TABLE t; CREATE TABLE t AS FROM src",
        "CREATE TABLE n AS FROM src; ALTER TABLE t RENAME TO old; ALTER TABLE n RENAME TO t; DROP TABLE old",
    ],
)
def test_an_identical_rebuild_plans_no_view_and_writes_no_record_of_one(con, monkeypatch, rebuild):
    con.execute("CREATE TABLE t AS FROM src").lineage.flush()
    con.execute("CREATE VIEW v AS SELECT a FROM t").close()
    monkeypatch.delattr(planner, "plan_view")
    version = (
        "SELECT version FROM system_history.lineage_nodes WHERE object_name IN ('v', 'src') ORDER BY ALL"
    )
    with lineage_db.connect("shop.duckdb") as con:
        before = con.execute(version).fetchall()
        con.execute(rebuild)
        assert up(con, "v.a", "COLUMN") == ["src.a>t.a", "t.a>v.a"] and gaps(con) == []
        assert con.execute(version).fetchall() == before
