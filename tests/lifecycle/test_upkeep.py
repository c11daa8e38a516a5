"""History elsewhere, time travel, vacuum, retention and growth."""

import os
import time
from datetime import UTC, datetime, timedelta

import duckdb
import pytest
from support import down, edges, up

import lineage_db

pytestmark = pytest.mark.slow


def count(con, table):
    return con.execute(f"SELECT count(*) FROM system_history.{table}").fetchall()[0][0]


def then(con, name, moment):
    return edges(con, "trace_lineage(?, 'UPSTREAM', as_of := ?)", name, moment.isoformat())


def test_a_history_elsewhere_keeps_the_database_free_of_ours(folder):
    with lineage_db.connect("shop.duckdb", history="h.duckdb") as con:
        con.execute("CREATE TABLE src(a INT); CREATE TABLE t AS FROM src")
        assert up(con.cursor(), "t") == ["src>t"] and count(con, "lineage") == 1
        assert [row[2] for row in con.execute("SHOW ALL TABLES").fetchall()] == ["src", "t"]
    with lineage_db.connect("shop.duckdb", read_only=True, history="h.duckdb") as con:
        con.execute("COPY t TO 'out.csv'")
    with duckdb.connect("h.duckdb", read_only=True) as plain:
        plain.execute("ATTACH 'shop.duckdb' AS anything (READ_ONLY)")
        assert down(plain, "anything.src") == ["src>t", "t>out.csv"]


def test_paths_through_a_link_are_the_same_files(folder):
    os.mkdir("real")
    os.symlink("real", "link")
    with lineage_db.connect("link/shop.duckdb", history="link/h.duckdb") as con:
        con.execute("CREATE TABLE src(a INT); CREATE TABLE t AS FROM src")
    with lineage_db.connect("real/shop.duckdb", history="real/h.duckdb") as con:
        assert up(con, "t") == ["src>t"]


@pytest.mark.parametrize("where", ["memory", "read-only"])
def test_durable_work_in_a_history_that_is_not_warns_once(con, warnings, where):
    con.close()
    with lineage_db.connect(*(["shop.duckdb", True] if where == "read-only" else [])) as con:
        con.execute("COPY (SELECT 1 AS a) TO 'one.csv'; COPY (FROM 'one.csv') TO 'two.csv'")
        assert up(con, os.path.abspath("two.csv"), "STAGE") == ["one.csv>two.csv"]
    assert len(warnings()) == 1 and "history=" in warnings()[0]


def test_as_of_follows_a_definition_that_goes_back_and_forth(con):
    moments = []
    for column in "ababab":
        con.execute(f"CREATE OR REPLACE TABLE t AS SELECT {column} AS x FROM src")
        moments.append((datetime.now(UTC), column))
    con.execute("ALTER TABLE src RENAME a TO z; DROP TABLE t")
    dropped = datetime.now(UTC)
    con.execute("CREATE TABLE t AS SELECT z AS x FROM src")
    for moment, column in moments:
        assert then(con, "t.x", moment) == [f"src.{column}>t.x"]
    assert then(con, "t.x", dropped) == []


def test_vacuum_removes_only_what_nothing_needs(con):
    con.execute("CREATE TABLE mid AS FROM src; CREATE TABLE mart AS FROM mid; CREATE TABLE junk AS FROM src")
    con.execute("ATTACH 'lake.duckdb'; CREATE TABLE lake.far AS FROM src; DETACH lake")
    early = datetime.now(UTC)
    con.execute("DROP TABLE mid; DROP TABLE junk")
    assert con.lineage.vacuum(before=early) == 0 and then(con, "junk", early) == ["src>junk"]
    assert con.lineage.vacuum() == 1
    assert edges(con, "trace_lineage('src', 'DOWNSTREAM')") == ["mid>mart", "src>far", "src>mid"]
    assert then(con, "mart", datetime.now(UTC)) == ["mid>mart", "src>mid"]
    with pytest.raises(duckdb.Error, match="vacuumed"):
        then(con, "mart", early)


def test_retention_expires_dml_edges_only(con):
    con.execute("CREATE TABLE made AS FROM src; CREATE VIEW v AS FROM src; CREATE TABLE t(a INT)")
    con.execute("INSERT INTO t SELECT a FROM src")
    con.lineage.set_retention(timedelta(days=1))
    assert down(con, "src") == ["src>made", "src>t", "src>v"]
    time.sleep(0.01)
    con.lineage.set_retention(timedelta(milliseconds=5))
    assert down(con, "src") == ["src>made", "src>v"]


def test_a_stage_named_late_takes_in_what_was_recorded(con):
    os.mkdir("in")
    con.execute("COPY src TO 'in/1.csv'; CREATE TABLE t AS FROM 'in/*.csv'; COPY src TO 'inner.csv'")
    con.lineage.define_stage("inbox", "in")
    con.execute("COPY t TO 'in/1.csv'")
    sql = "SELECT source_object_name FROM get_lineage('inbox', 'STAGE', 'UPSTREAM', 1)"
    assert con.execute(sql).fetchall() == [("shop.main.src",), ("shop.main.t",)]
    assert con.execute(
        "SELECT source_object_name FROM get_lineage('t', 'TABLE', 'UPSTREAM', 1)"
    ).fetchall() == [("inbox",)]


def test_history_grows_with_change_not_with_runs(con):
    """Three ways of rebuilding, flushed in the middle of each."""
    con.execute("CREATE TABLE dbt(a INT); CREATE VIEW v AS FROM dbt; CREATE TABLE sink(a INT)")

    def rebuild(run):
        con.execute(f"CREATE OR REPLACE TABLE plain AS FROM src; CREATE TEMP TABLE w{run} AS FROM v")
        con.execute("DROP TABLE IF EXISTS loaded; CREATE TABLE dbt__tmp AS SELECT a FROM plain")
        con.execute("ALTER TABLE dbt RENAME TO dbt__backup").lineage.flush()
        con.execute("ALTER TABLE dbt__tmp RENAME TO dbt; DROP TABLE dbt__backup")
        con.execute("CREATE TABLE loaded(a INT); INSERT INTO loaded FROM dbt")
        con.execute(f"INSERT INTO sink FROM w{run}; DROP TABLE w{run}").lineage.flush()

    def size():
        sql = """SELECT count(*), sum(len(periods)) FROM system_history.lineage_unresolved UNION ALL
                 SELECT count(*), sum(len(names) + len(vacated) + len(columns))
                 FROM system_history.lineage_nodes"""
        return con.execute(sql).fetchall()

    sizes = [(rebuild(run), size())[1] for run in range(9)]
    assert sizes[-1] == sizes[-4]
    assert up(con, "sink") == ["dbt>v", "plain>dbt", "src>plain", "v>sink"]


def test_the_log_and_the_runs_are_bounded(con):
    con.execute("BEGIN;" + "".join(f"CREATE TABLE t{n} AS FROM src;" for n in range(1100)) + "COMMIT")
    assert [count(con, table) for table in ("log_history", "lineage_runs", "lineage_unresolved")] == [
        1000,
        1000,
        1100,
    ]


def test_a_newer_format_is_refused_while_the_users_sql_runs_on(con, warnings):
    con.close()
    with duckdb.connect("shop.duckdb") as plain:
        plain.execute("UPDATE system_history.lineage_meta SET value = '99' WHERE setting = 'format_version'")
    with lineage_db.connect("shop.duckdb") as con:
        assert con.execute("CREATE TABLE t AS FROM src; CREATE TABLE u AS FROM t").fetchall() == [(1,)]
        with pytest.raises(duckdb.Error, match="format 99"):
            up(con, "t")
    assert len(warnings()) == 1 and "upgrade" in warnings()[0]
    with duckdb.connect("shop.duckdb") as plain:
        assert count(plain, "lineage_unresolved") == 0
