"""The answers are pure SQL: they need no wrapper, wherever the history has gone."""

import duckdb
import pytest

import lineage_db

pytestmark = pytest.mark.slow

CALLS = {
    "lineage_impact": ["'t.a'", "1"],
    "lineage_origins": ["'u'"],
    "get_lineage_neighbors": ["'u'", "'TABLE'"],
    "lineage_tags": [],
    "lineage_stale": [],
    "lineage_reads": [],
    "lineage_unused": [],
    "lineage_changes": ["'2001-01-01'"],
}


def test_read_only_under_an_odd_alias_after_export_and_import(folder):
    with lineage_db.connect("d.duckdb", record_reads=True) as con:
        con.execute(
            "CREATE TABLE t(a INT, b INT); CREATE TABLE u AS SELECT a FROM t; INSERT INTO t VALUES (1, 2)"
        )
        con.execute("SELECT count(*) FROM u").fetchall()
        con.lineage.tag("t.a", "pii")
    with duckdb.connect("d.duckdb") as plain:
        plain.execute("EXPORT DATABASE 'dump'")
    with duckdb.connect("new.duckdb") as plain:
        plain.execute("IMPORT DATABASE 'dump'")
    with duckdb.connect() as plain:
        plain.execute("""ATTACH 'new.duckdb' AS "it's $history" (READ_ONLY)""")
        found = {}
        for macro, arguments in CALLS.items():
            call = f""""it's $history".{macro}({", ".join([*arguments, "history := 'it''s $history'"])})"""
            names = plain.execute(f"SELECT DISTINCT object_name[-1] FROM {call} ORDER BY 1").fetchall()
            found[macro] = "".join(name for (name,) in names)
    assert found == dict(zip(CALLS, ["u", "t", "t", "tu", "u", "u", "tu", "tu"], strict=True))


def test_impact_takes_a_parameter_and_a_lateral_name(con):
    con.execute("CREATE TABLE t AS SELECT a, b FROM src; CREATE TABLE u AS SELECT a FROM t")
    con.close()
    with duckdb.connect("shop.duckdb", read_only=True) as plain:
        assert plain.execute("SELECT count(*) FROM lineage_impact(?, ?)", ["src.a", 1]).fetchall() == [(2,)]
        lateral = "SELECT n, count(*) FROM (VALUES ('src.a'), ('src.b')) v(n), lineage_impact(n) GROUP BY n"
        assert sorted(plain.execute(lateral).fetchall()) == [("src.a", 4), ("src.b", 2)]
