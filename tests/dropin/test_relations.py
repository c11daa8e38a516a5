"""Writes that send no SQL of the user's: the relational API, `append`, appenders, `Statement` objects."""

import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from support import IS_DUCKDB_2, edges, gaps, only_duckdb_2, up

import lineage_db


def flows(con, name):
    """The columns that the values of a table or file come from, one hop up."""
    columns = edges(con, "trace_lineage(?, 'UPSTREAM', 1, indirect := false)", name + ".x")
    return [edge.partition(">")[0] for edge in columns]


@pytest.fixture(autouse=True)
def _nothing_failed(warnings):
    yield
    assert warnings() == []


def test_each_write_of_a_relation_has_its_columns(con):
    con.execute('CREATE SCHEMA s; CREATE TABLE s."o t"(a INT, z INT); CREATE TABLE filled(x INT)')
    src = con.table("src")
    joined = src.join(con.table('s."o t"'), "a").filter("c > 0").project("b + z AS x")
    joined.to_table("s.made")
    joined.create_view("seen")
    src.aggregate("sum(b) AS x", "a").insert_into(table_name="filled")
    src.project("a").union(src.project("c")).query("v", "INSERT INTO filled FROM v")
    src.project("a AS x").query("w", "SELECT x + 1 AS x FROM w").create("queried")
    con.table("filled").insert([1])
    src.project("c AS x").write_parquet("it's.parquet")
    src.project("b AS x, a").to_csv("parts", partition_by=["a"])
    con.read_parquet("it's.parquet").to_table("reread")
    src.project("a AS x").write_csv("x.csv")
    con.read_csv("x.csv").project("x").insert_into("reread")
    src.update({"b": duckdb.ColumnExpression("a") + 1}, condition=duckdb.ColumnExpression("c") > 0)

    assert flows(con, "s.made") == flows(con, "seen") == ['s."o t".z', "src.b"]
    assert flows(con, "filled") == ["src.a", "src.b", "src.c"]
    assert flows(con, "queried") == ["src.a"]
    assert {"src.c>it's.parquet.x", "src.a>x.csv.x", "x.csv.x>reread.x", "it's.parquet.x>reread.x"} == set(
        edges(con, "trace_lineage('reread.x', 'UPSTREAM')")
    )
    assert "src.b>parts.x" in edges(con, "trace_lineage('src.b', 'DOWNSTREAM')")
    assert edges(con, "trace_lineage('src.b', 'UPSTREAM', indirect := false)") == ["src.a>src.b"]
    assert gaps(con) == []


def test_a_relation_named_by_its_variable_is_seen_through(con):
    first = con.table("src").project("a + b AS x")
    second = con.sql("FROM first WHERE x > 0")
    third = con.sql("FROM second")
    del first, second
    con.sql("SELECT x FROM third").to_table("by_relation")
    con.execute("CREATE TABLE by_text AS FROM third")
    con.register("registered", third)
    con.execute("CREATE TABLE by_view AS FROM registered; CREATE TABLE rebound(x INT)")
    for column in "abc":
        step = con.table("src").project(column)  # noqa: F841
        con.execute("INSERT INTO rebound FROM step")

    for table in ("by_relation", "by_text", "by_view"):
        assert flows(con, table) == ["src.a", "src.b"], table
    assert flows(con, "rebound") == ["src.a", "src.b", "src.c"]
    assert gaps(con) == []


def test_kept_rows_are_traced_to_their_query_while_its_names_hold(con):
    def kept():
        relation = con.sql("SELECT b AS x FROM src WHERE a > ?", params=[0])
        return con.sql("SELECT b AS x FROM src").materialize() if IS_DUCKDB_2 else relation

    kept().filter("x > 0").to_table("fresh")
    con.sql("PIVOT src ON a USING sum(b) GROUP BY c").project("c AS x").to_table("pivoted")
    assert (flows(con, "fresh"), flows(con, "pivoted")) == (["src.b"], ["src.c"])
    rows = kept()
    con.execute("ALTER TABLE src RENAME TO earlier; CREATE TABLE src(a INT, b INT)")
    rows.to_table("stale")
    assert up(con, "stale") == []
    assert ("IN_MEMORY_SOURCE", "stale") in gaps(con)


def test_frames_leave_one_gap_however_often_they_are_written_and_none_of_their_rows(con):
    frame = pd.DataFrame({"a": [1], "k": ["hunter2"]})
    con.execute("CREATE TABLE t(a INT, k TEXT); CREATE TABLE u(a INT, k TEXT)")
    counts = []
    for _ in range(2):
        con.from_df(frame).insert_into("t")
        con.from_arrow(pa.table(frame)).insert_into("t")
        con.append("u", frame[["k", "a"]], by_name=True)
        con.sql("INSERT INTO t VALUES (1, ?) RETURNING *", params=["hunter2"]).project("a, k").insert_into(
            "u"
        )
        counts.append(con.execute("SELECT count(*) FROM system_history.lineage_gaps").fetchall())
    con.from_df(frame).join(con.table("src"), "a").project("k, c AS x").to_table("joined")

    assert counts[0] == counts[1]
    assert flows(con, "joined") == ["src.c"]
    assert gaps(con) == [("IN_MEMORY_SOURCE", name) for name in ("joined", "t", "u")]
    assert "hunter2" not in str(con.execute("FROM system_history.log_history").fetchall())


def test_a_relations_write_belongs_to_its_own_cursor(con):
    first, second, plain = con.cursor(), con.cursor(), duckdb.connect()
    plain.sql("SELECT 1 AS a").to_table("src")
    plain.table("src").to_table("kept")
    first.begin()
    first.table("src").to_table("undone")
    second.table("src").to_table("kept")
    first.rollback()
    assert edges(con, "trace_lineage('src', 'DOWNSTREAM')") == ["src>kept"]


def test_a_view_made_from_a_relation_keeps_its_edges_when_the_file_is_opened_again(con, folder):
    con.table("src").project("a AS x").to_view("v")
    con.close()
    with lineage_db.connect(folder / "shop.duckdb") as again:
        again.execute("CREATE OR REPLACE TABLE src AS SELECT 1 AS a; CREATE TABLE t AS FROM v")
        assert up(again, "t.x", "COLUMN") == ["src.a>v.x", "v.x>t.x"]


def test_statement_objects(con):
    script = "CREATE TABLE t AS SELECT a AS x FROM src; INSERT INTO t SELECT b FROM src;"
    create, insert, many = con.extract_statements(f"{script} INSERT INTO t SELECT c + ? FROM src")
    con.execute(create)
    con.sql(insert)
    con.executemany(many, [[1], [2]])
    for statement in con.extract_statements("CREATE TABLE p AS PIVOT src ON a USING sum(b)"):
        con.execute(statement)
    assert flows(con, "t") == ["src.a", "src.b", "src.c"]
    assert (up(con, "p"), gaps(con)) == (["src>p"], [("IN_MEMORY_SOURCE", "t")])


def test_executemany_records_the_rows_before_the_one_that_failed(con):
    con.execute("CREATE TABLE other AS SELECT 2 AS a; CREATE TABLE clash AS SELECT 1 AS a")
    con.execute("CREATE TABLE never AS SELECT 3 AS a")
    for table in ("early", "late", "named"):
        con.execute(f"CREATE TABLE {table}(x INT PRIMARY KEY)")
    failures = {
        "INSERT INTO early SELECT a + ?::INT FROM src": [["no number"], ["1"]],
        "INSERT INTO late SELECT a FROM query_table(?)": [["src"], ("other",), ["clash"], ["never"]],
        "INSERT INTO named SELECT a + $n FROM src": [{"n": 1}, {"n": 1}],
    }
    for sql, rows in failures.items():
        with pytest.raises((duckdb.ConversionException, duckdb.ConstraintException)):
            con.executemany(sql, rows)
    assert up(con, "early") == []
    assert up(con, "late") == ["other>late", "src>late"]
    assert gaps(con) == [("IN_MEMORY_SOURCE", "late"), ("PARTIAL_WRITE", "named")]


@only_duckdb_2
def test_appenders_are_recorded_when_they_flush_rows(con):
    for table in ("joined", "sourced", "idle", "failed", "undone", "fired", "audit"):
        con.execute(f"CREATE TABLE {table}(x INT)")
    con.execute(
        "CREATE TRIGGER g AFTER INSERT ON fired FOR EACH STATEMENT INSERT INTO audit SELECT a FROM src"
    )
    con.execute("CREATE TABLE appender_data(n INT)")  # the appender's rows hide it

    def appender(table):
        dml = f"WITH s AS (FROM src) INSERT INTO {table} SELECT b + n FROM appender_data, s"
        return con.query_appender(dml, {"n": "INT"})

    with appender("joined") as rows:
        rows.append_row(1)
    source = "SELECT c FROM appender_buffer JOIN src ON n = a"
    rows = con.query_appender("INSERT INTO sourced FROM appender_data", {"n": int}, source=source)
    flush = rows.flush
    rows.append_rows([[1]])
    flush()
    appender("idle").flush()
    with pytest.raises(KeyError), appender("failed") as rows:
        rows.append_row(1)
        raise KeyError
    rows.clear()
    con.begin()
    with appender("undone") as rows:
        rows.append_row(1)
    con.rollback()
    with con.appender("fired") as rows:
        rows.append_row(1)

    assert isinstance(rows, duckdb.Appender)
    assert edges(con, "trace_lineage('src', 'DOWNSTREAM')") == ["src>audit", "src>joined", "src>sourced"]
    assert (flows(con, "joined"), flows(con, "sourced")) == (["src.b"], ["src.c"])
    assert gaps(con) == [("IN_MEMORY_SOURCE", name) for name in ("audit", "fired", "joined", "sourced")]
