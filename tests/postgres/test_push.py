"""`lineage-db push` copies a file's history to the server."""

import shutil

import duckdb
from click.testing import CliRunner
from support import copy_examples, down, edges, gaps, up

import lineage_db
from lineage_db.cli import main

EVERYTHING = (
    "FROM system_history.lineage ORDER BY source_id, target_id",
    "FROM system_history.lineage_columns ORDER BY column_id",
    "SELECT * EXCLUDE (namespace) FROM system_history.lineage_objects ORDER BY object_id",
    "FROM system_history.lineage_gaps ORDER BY ALL",
    "SELECT * EXCLUDE (version) FROM system_history.lineage_runs ORDER BY record_key",
)


def push(database, url):
    return CliRunner().invoke(main, ["push", database, "--history", url], catch_exceptions=False)


def everything(con):
    return [con.sql(f"SELECT t::VARCHAR FROM ({sql}) t").fetchall() for sql in EVERYTHING]


def test_the_server_answers_as_the_file_did_however_often_it_is_pushed(on, url, folder):
    copy_examples(folder)
    with lineage_db.connect("shop.duckdb") as con:
        con.execute((folder / "examples/shop/pipeline.sql").read_text())
        con.execute("CREATE TABLE a(x INT); CREATE TABLE b AS FROM a; CREATE OR REPLACE TABLE a(x INT)")
        con.execute("CREATE TABLE gone AS FROM b; DROP TABLE gone; ALTER TABLE b RENAME x TO y")
        expected = everything(con)
    content = (folder / "shop.duckdb").read_bytes()
    for _ in range(2):
        assert push("shop.duckdb", url).output.startswith("Pushed ")
        assert (folder / "shop.duckdb").read_bytes() == content
        assert everything(on("elsewhere")) == expected

    con = on("here", "shop.duckdb")
    assert everything(con) == expected
    con.execute("CREATE TABLE c AS FROM b")
    assert edges(con, "trace_lineage('c.y', 'UPSTREAM')") == ["a.x>b.y", "b.y>c.y"]


def test_it_joins_what_the_server_has_learned_meanwhile(on, url):
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE a AS SELECT 1 AS x; CREATE TABLE kept AS FROM a; CREATE TABLE t AS FROM a")
        con.execute("CREATE TABLE early AS FROM t; COPY kept TO 'f.parquet'")
    with on("here", "shop.duckdb") as con:
        con.execute("CREATE OR REPLACE TABLE t AS FROM kept")
    reader = on("beta", "mart.duckdb")
    reader.execute("CREATE TABLE m AS FROM 'f.parquet'")
    reader.lineage.flush()
    for _ in range(2):
        push("shop.duckdb", url)
        assert edges(reader, "trace_lineage('m.x', 'UPSTREAM')") == [
            "a.x>kept.x",
            "f.parquet.x>m.x",
            "kept.x>f.parquet.x",
        ]
        assert up(reader, "m") == ["a>kept", "f.parquet>m", "kept>f.parquet"]
        assert up(reader, "shop.t.x", "COLUMN") == ["a.x>kept.x", "kept.x>t.x"]
        replaced = "SELECT source_status FROM trace_lineage('shop.early', 'UPSTREAM', 1)"
        assert reader.sql(replaced).fetchall() == [("REPLACED",)]
        assert reader.sql("SELECT count(*) FROM system_history.lineage_objects").fetchall() == [(6,)]
    assert gaps(on("here", "shop.duckdb")) == []


def test_two_copies_of_one_file_stay_two(on, url):
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE a(x INT); CREATE TABLE b AS FROM a")
    shutil.copy("shop.duckdb", "copy.duckdb")
    for database in ("shop.duckdb", "copy.duckdb", "copy.duckdb"):
        push(database, url)
    con = on("beta")
    assert down(con, "shop.a.x", "COLUMN") == down(con, "copy.a.x", "COLUMN") == ["a.x>b.x"]
    assert con.sql("SELECT count(DISTINCT column_id) FROM system_history.lineage_columns").fetchall() == [
        (4,)
    ]


def test_mistakes_are_named(url, server):
    duckdb.connect("plain.duckdb").close()
    assert "holds no lineage" in push("plain.duckdb", url).output
    assert "postgresql://" in push("plain.duckdb", "other.duckdb").output
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE a(x INT)")
    result = push("shop.duckdb", server.url("absent"))
    assert (result.exit_code, 'database "absent" does not exist' in result.output) == (1, True)
    assert server.password not in result.output


def test_a_later_push_brings_only_what_changed_across_pages(on, url, monkeypatch):
    monkeypatch.setattr("lineage_db.recording.postgres.pushing._PAGE", 2)
    with lineage_db.connect("chain.duckdb") as con:
        con.execute("CREATE TABLE t0(x INT)")
        for number in range(1, 7):
            con.execute(f"CREATE TABLE t{number} AS FROM t{number - 1}")
    push("chain.duckdb", url)
    with lineage_db.connect("chain.duckdb") as con:
        con.execute("CREATE OR REPLACE TABLE t3 AS FROM t1; CREATE TABLE t7 AS FROM t5")
        expected = everything(con)
    push("chain.duckdb", url)
    assert everything(on("here", "chain.duckdb")) == expected
