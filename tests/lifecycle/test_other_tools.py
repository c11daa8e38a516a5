"""People also open the file with plain DuckDB."""

import shutil
from pathlib import Path

import duckdb
import pytest
from support import down, gaps, python, up

import lineage_db

CHANGED, UNKNOWN = ("OUTSIDE_CHANGE", "t"), ("UNKNOWN_ORIGIN", "u")


def behind_our_back(con, sql):
    con.close()
    with duckdb.connect("shop.duckdb") as plain:
        plain.execute(sql)
    return lineage_db.connect("shop.duckdb")


def test_plain_duckdb_answers_read_only_and_from_an_attached_file(con):
    con.execute("CREATE TABLE t AS SELECT a + b AS x FROM src").close()
    done = python(
        "import duckdb, sys; con = duckdb.connect('shop.duckdb', read_only=True);"
        'print(con.sql("SELECT source_column_name '
        "FROM get_lineage('t.x', 'COLUMN', 'UPSTREAM')\").fetchall());"
        "assert 'lineage_db' not in sys.modules"
    )
    assert (done.stdout, done.stderr) == ("[('a',), ('b',)]\n", "")
    with duckdb.connect() as plain:
        plain.execute("ATTACH 'shop.duckdb' AS h (READ_ONLY)")
        for relation in (
            "h.get_lineage('t', 'TABLE', 'UPSTREAM', history := 'h')",
            "h.system_history.lineage",
        ):
            assert plain.execute(f"SELECT source_object_name FROM {relation}").fetchall() == [("h.main.src",)]


@pytest.mark.parametrize(
    ("change", "noted", "left"),
    [
        ("DROP TABLE t", [CHANGED], []),
        ("ALTER TABLE t RENAME TO u", [CHANGED, UNKNOWN], []),
        ("ALTER TABLE t RENAME a TO z", [CHANGED], []),
        ("CREATE OR REPLACE TABLE t(z INT)", [CHANGED], []),
        ("ALTER TABLE t ALTER a TYPE TEXT", [CHANGED], ["src.a>t.a"]),
        ("DROP TABLE t; CREATE VIEW t AS SELECT b FROM src", [], []),
        ("CREATE TABLE u AS FROM src", [UNKNOWN], ["src.a>t.a"]),
        ("CREATE VIEW v AS SELECT a FROM t", [], ["src.a>t.a", "t.a>v.a"]),
    ],
)
def test_what_another_tool_changed_is_reconciled_and_noted(con, change, noted, left):
    con.execute("CREATE TABLE t AS SELECT a FROM src")
    with behind_our_back(con, change) as con:
        assert down(con, "src.a", "COLUMN") == left
        assert gaps(con) == noted


def test_a_view_that_another_tool_redefined_is_derived_again(con):
    con.execute("CREATE VIEW v AS SELECT a AS x FROM src")
    with behind_our_back(con, "CREATE OR REPLACE VIEW v AS SELECT b AS x FROM src") as con:
        assert up(con, "v.x", "COLUMN") == ["src.b>v.x"]


def test_existing_views_get_their_lineage_when_the_history_starts(folder):
    with duckdb.connect("old.duckdb") as plain:
        plain.execute(
            "CREATE TABLE Src(a INT); CREATE VIEW v AS FROM src; CREATE VIEW w AS SELECT a + 1 AS b FROM v"
        )
    untouched = Path("old.duckdb").read_bytes()
    with lineage_db.connect("old.duckdb", read_only=True) as con:
        assert up(con, "w.b", "COLUMN") == ["Src.a>v.a", "v.a>w.b"]
    assert Path("old.duckdb").read_bytes() == untouched
    with lineage_db.connect("old.duckdb") as con:
        con.execute("INSERT INTO src VALUES (1)")
    with duckdb.connect("old.duckdb") as plain:
        assert up(plain, "w.b", "COLUMN") == ["Src.a>v.a", "v.a>w.b"]
        assert gaps(plain) == [("UNKNOWN_ORIGIN", "Src")]


def test_backfill_reaches_attached_files_and_reports_progress(con):
    with duckdb.connect("lake.duckdb") as plain:
        plain.execute("CREATE TABLE raw(a INT); CREATE VIEW v AS FROM raw; CREATE VIEW w AS FROM v")
    con.execute("ATTACH 'lake.duckdb' (READ_ONLY)")
    calls = []
    con.lineage.backfill(lambda done, total: calls.append((done, total)))
    assert up(con, "lake.w") == ["raw>v", "v>w"]
    assert calls[:2] == [(1, 2), (2, 2)]


def test_a_copied_file_carries_on_by_itself(con):
    con.execute("CREATE TABLE t AS FROM src").close()
    shutil.copy("shop.duckdb", "my copy.duckdb")
    with lineage_db.connect("my copy.duckdb") as con:
        con.execute("CREATE TABLE u AS FROM t")
        assert up(con, "u") == ["src>t", "t>u"] and gaps(con) == []


def test_remove_leaves_nothing_of_ours(con):
    con.execute("CREATE TABLE t AS FROM src; CREATE MACRO mine() AS 1")
    con.lineage.remove()
    con.close()
    with duckdb.connect("shop.duckdb") as plain:
        sql = """SELECT table_name FROM information_schema.tables UNION ALL
                 SELECT schema_name FROM duckdb_schemas() WHERE NOT internal UNION ALL
                 SELECT function_name FROM duckdb_functions() WHERE NOT internal ORDER BY ALL"""
        assert plain.execute(sql).fetchall() == [("mine",), ("src",), ("t",)]


def test_a_macro_of_the_users_with_one_of_our_names_stays_theirs(folder):
    with duckdb.connect("x.duckdb") as plain:
        plain.execute("CREATE MACRO get_lineage(n) AS TABLE SELECT n")
    with lineage_db.connect("x.duckdb") as con:
        con.execute("CREATE TABLE t(a INT)")
        assert con.execute("FROM get_lineage(7)").fetchall() == [(7,)]
        con.lineage.remove()
        assert con.execute("FROM query('FROM get_' || 'lineage(7)')").fetchall() == [(7,)]


def test_our_own_repeated_writes_between_another_connections_statements_are_no_outside_change(con):
    con.execute("CREATE TABLE t AS FROM src").lineage.flush()
    with duckdb.connect("shop.duckdb") as plain:
        for _ in range(5):
            con.execute("INSERT INTO t FROM src")
            plain.execute("SET threads = 2")
    con.execute("INSERT INTO t FROM src")
    assert gaps(con) == []
