"""Possible sources and row counts, as the ledger stores them through bridging and rebuilds."""

from dataclasses import replace

import pytest

import lineage_db
from lineage_db.capture.access import report
from lineage_db.history.events import Wrote
from lineage_db.model import Column, Gap, LineageKind, QueryLineage, Source, Target

STORED = """
SELECT s.object_name, e.origin, list_sort([c.name FOR c IN t.columns IF c.column_id IN e.counted_columns]),
       len(e.column_flows)
FROM system_history.lineage_unresolved e
JOIN system_history.lineage_nodes s ON s.record_key = e.source_lineage_key
JOIN system_history.lineage_nodes t ON t.record_key = e.target_lineage_key
WHERE t.object_name = ? AND e.ended_us IS NULL ORDER BY ALL
"""


def stored(con, name):
    return con.execute(STORED, [name]).fetchall()


@pytest.fixture
def relation(con):
    return lambda name: lineage_db.extract(f"INSERT INTO {name} FROM {name}", con).targets[0].relation


def fill(con, target, *, column=None, **fields):
    gap = Gap("IN_MEMORY_SOURCE", "from Python", target, column)
    gaps = (gap,) if "possible" in fields else ()
    report(con, "INSERT", [Wrote(QueryLineage(LineageKind.DML, (Target(target, **fields),), gaps))])


def test_a_possible_edge_stands_beside_an_observed_one_and_ends_with_its_build(con, relation):
    con.execute("CREATE TABLE t AS SELECT 1 AS x FROM src")
    fill(con, relation("t"), possible=(relation("src"), relation("t")))
    assert stored(con, "t") == [("src", "observed", [], 0), ("src", "possible", [], 0)]
    con.execute("CREATE OR REPLACE TABLE t AS FROM t")
    assert [row[1] for row in stored(con, "t")] == ["observed", "possible"]
    con.execute("CREATE OR REPLACE TABLE t AS SELECT 1 AS x")
    assert stored(con, "t") == []


@pytest.mark.parametrize(("read", "expected"), [("x", [("src", "possible", [], 0)]), ("y", [])])
def test_a_possible_edge_is_bridged_where_the_untraced_column_goes(con, relation, read, expected):
    con.execute("CREATE TEMP TABLE tmp(x INT, y INT)")
    fill(con, relation("tmp"), possible=(relation("src"),), column="x")
    con.execute(f"CREATE TABLE t AS SELECT {read} FROM tmp")
    assert stored(con, "t") == expected


def test_a_possible_source_that_is_temporary_stands_for_its_own_sources(con, relation):
    con.execute("CREATE TEMP TABLE tmp AS SELECT a FROM src; CREATE TABLE t(x INT)")
    fill(con, relation("t"), possible=(relation("tmp"),))
    assert stored(con, "t") == [("src", "possible", [], 0)]


def test_a_possible_source_that_was_dropped_stays_dropped(con, relation):
    fetched = relation("src")
    con.execute("CREATE TABLE t(x INT); DROP TABLE src")
    fill(con, relation("t"), possible=(fetched,))
    assert stored(con, "t") == [("src", "possible", [], 0)]
    builds = "SELECT build, status FROM system_history.lineage_objects WHERE object_name LIKE '%src'"
    assert con.execute(builds).fetchall() == [(1, "DROPPED")]


def test_a_row_count_is_followed_through_temporary_tables_and_renames(con, relation):
    con.execute("CREATE TEMP TABLE tmp(n INT, other INT); CREATE TABLE t(total INT)")
    counting = Source(relation("src"), counted=(Column("n"),))
    fill(con, relation("tmp"), sources=(counting,))
    con.execute("CREATE TABLE t__dbt_tmp AS SELECT n + 1 AS total, other FROM tmp")
    con.execute("DROP TABLE t; ALTER TABLE t__dbt_tmp RENAME TO t")
    assert stored(con, "t") == [("src", "observed", ["total"], 0)]

    con.execute("CREATE TEMP TABLE copied AS FROM src; CREATE TABLE u(n INT)")
    fill(con, relation("u"), sources=(replace(counting, relation=relation("copied")),))
    assert stored(con, "u") == [("src", "observed", ["n"], 0)]
