"""Where frames begin and end. Unchanged columns are exact on every Python; the steps need `watching`."""

import gc
import inspect
import warnings
import weakref

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from support import IS_DUCKDB_2, edges, gaps, python, up

import lineage_db

pytestmark = pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy", "ignore:Arrow output")
QUERY = "SELECT a + b AS x, c FROM src WHERE b > 0"
STARTS = {
    "relation.df": lambda con: con.sql(QUERY).df(),
    "relation.pl": lambda con: con.sql(QUERY).pl(),
    "relation.pl lazy": lambda con: con.sql(QUERY).pl(lazy=True),
    "relation.to_arrow_table": lambda con: con.sql(QUERY).to_arrow_table(),
    "relation's steps": lambda con: con.table("src").filter("b > 0").select("a + b AS x, c").to_df(),
    "relation with parameters": lambda con: con.sql(QUERY + " AND a > ?", params=[0]).df(),
    "df": lambda con: con.execute(QUERY).df(),
    "fetchdf after a script": lambda con: con.execute(f"SELECT 1; {QUERY}").fetchdf(),
    "fetch_df_chunk": lambda con: con.execute(QUERY).fetch_df_chunk(),
    "to_arrow_table": lambda con: con.execute(QUERY).to_arrow_table(),
    "a cursor": lambda con: con.cursor().execute(QUERY + " AND a > ?", [0]).df(),
    "a reader": lambda con: con.cursor().execute(QUERY).to_arrow_reader().read_all(),
    "read_sql": lambda con: pd.read_sql(QUERY, con),
    "read_sql with an index": lambda con: pd.read_sql(QUERY, con, index_col="c").reset_index(),
    "read_database": lambda con: pl.read_database(QUERY, con),
}
ENDS = {
    "a name in SQL": lambda con, frame: con.execute("INSERT INTO t SELECT * FROM frame"),
    "a relation over the name": lambda con, frame: con.sql("SELECT * FROM frame").insert_into("t"),
    "register": lambda con, frame: con.register("v", frame).execute("INSERT INTO t FROM v"),
    "append": lambda con, frame: con.append("t", frame),
    "from_df": lambda con, frame: con.from_df(frame).insert_into("t"),
    "merge": lambda con, frame: con.execute(
        "MERGE INTO t USING frame USING (c) WHEN NOT MATCHED THEN INSERT"
    ),
    "to_sql": lambda con, frame: frame.to_sql("t", con, if_exists="append", index=False),
    "to_sql multi": lambda con, frame: frame.to_sql(
        "t", con, if_exists="append", index=False, method="multi"
    ),
}
EXPECTED = ["src.a>t.x", "src.b>t.x"]


def traced(con, name):
    return edges(con, "trace_lineage(?, 'UPSTREAM')", name)


@pytest.mark.parametrize("start", STARTS)
def test_a_frame_begins_at_any_result(con, start, request):
    if "read" in start:
        request.getfixturevalue("watching")
    frame = STARTS[start](con)  # noqa: F841
    if "lazy" in start:
        con = con.cursor()  # the frame reads through the first connection
    con.execute("CREATE TABLE t AS FROM frame")
    assert (up(con, "t.x", "COLUMN"), up(con, "t.c", "COLUMN"), gaps(con)) == (EXPECTED, ["src.c>t.c"], [])
    assert "src.b>t.c" in traced(con, "t.c")


@pytest.mark.parametrize("end", ENDS)
def test_a_frame_ends_at_any_write(con, end, request):
    if "to_sql" in end:
        request.getfixturevalue("watching")
    con.execute("CREATE TABLE t(x INT, c INT)")
    ENDS[end](con, con.sql(QUERY).df())
    assert (up(con, "t.x", "COLUMN"), gaps(con)) == (EXPECTED, [])


def test_one_statement_takes_each_frame_as_it_is(con):
    con.execute("CREATE TABLE t(x INT)")
    for column in "ab":
        frame = con.sql(f"SELECT {column} AS x FROM src").df()
        con.execute("INSERT INTO t FROM frame")
    assert (up(con, "t.x", "COLUMN"), gaps(con)) == (EXPECTED, [])
    frame = pd.DataFrame({"x": [1]})  # noqa: F841
    con.execute("INSERT INTO t FROM frame")
    assert gaps(con) == [("IN_MEMORY_SOURCE", "t")]


def test_a_result_is_not_taken_for_an_earlier_querys(con):
    con.execute("CREATE TABLE other(a INT); SELECT a FROM src")
    frame = con.execute("INSERT INTO other VALUES (1) RETURNING a").df()  # noqa: F841
    con.execute("CREATE TABLE t AS FROM frame")
    assert (up(con, "t.a", "COLUMN"), gaps(con)) == ([], [("IN_MEMORY_SOURCE", "t")])


@pytest.mark.parametrize("fetch", ["execute", "sql"])
def test_a_query_over_a_frame_goes_on_with_it(con, fetch):
    first = con.sql("SELECT a, b, count(*) AS n FROM src GROUP BY ALL").df()
    second = getattr(con, fetch)("SELECT a * b AS x, n FROM first").to_arrow_table()  # noqa: F841
    del first
    con.execute("CREATE TABLE t AS FROM second")
    assert (up(con, "t.x", "COLUMN"), up(con, "t.n", "COLUMN"), gaps(con)) == (EXPECTED, [], [])
    assert "src>t.n" in traced(con, "t.n")


def test_a_table_that_is_made_later_does_not_stand_for_a_frame_of_its_name(con):
    t = con.sql(QUERY).df()  # noqa: F841
    second = con.execute("FROM t").df()  # noqa: F841
    con.execute("CREATE TABLE t AS FROM second")
    assert (up(con, "t.x", "COLUMN"), gaps(con)) == (EXPECTED, [])


def test_columns_of_one_name_are_told_apart(con):
    frame = con.sql("SELECT a AS x, b AS x, c + 1 FROM src").df()  # noqa: F841
    con.execute("CREATE TABLE t(p, q, r) AS FROM frame")
    assert [up(con, f"t.{name}", "COLUMN") for name in "pqr"] == [["src.a>t.p"], ["src.b>t.q"], ["src.c>t.r"]]


def test_a_frame_may_replace_the_table_that_it_came_from(con):
    con.execute("CREATE TABLE t AS SELECT a + b AS y FROM src")
    frame = con.sql("SELECT y AS x FROM t").df()  # noqa: F841
    con.execute("CREATE OR REPLACE TABLE t AS FROM frame")
    assert (up(con, "t.x", "COLUMN"), gaps(con)) == (EXPECTED, [])


def test_a_frame_outlives_its_connection(folder):
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE src AS SELECT 1 AS a, 2 AS b, 3 AS c")
        frame = con.sql(QUERY).df()  # noqa: F841
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE t AS FROM frame")
        assert (up(con, "t.x", "COLUMN"), gaps(con)) == (EXPECTED, [])
    with lineage_db.connect("other.duckdb") as con:
        con.execute("CREATE TABLE src AS SELECT 1 AS a, 2 AS b, 3 AS c; CREATE TABLE t AS FROM frame")
        assert (up(con, "t"), gaps(con)) == ([], [("UNFOLLOWED_FRAME", "t")])


def test_a_frame_goes_from_one_open_database_to_another(con):
    frame = con.sql(QUERY).df()  # noqa: F841
    with lineage_db.connect("other.duckdb") as other:
        other.execute("CREATE TABLE t AS FROM frame")
        found = other.sql("SELECT DISTINCT source_object_name FROM trace_lineage('t.x', 'UPSTREAM')")
        assert found.fetchall() == [("shop.main.src",)]


def test_frames_can_be_switched_off(folder):
    with lineage_db.connect(frames=False) as con:
        con.execute("CREATE TABLE src AS SELECT 1 AS a, 2 AS b, 3 AS c")
        frame = con.sql(QUERY).df()  # noqa: F841
        con.execute("CREATE TABLE t AS FROM frame")
        assert (up(con, "t"), traced(con, "t"), gaps(con)) == ([], ["src>t"], [("IN_MEMORY_SOURCE", "t")])


@pytest.mark.parametrize("fetch", ["df", "pl", "to_arrow_table"])
def test_no_frame_is_kept_alive(con, fetch):
    gc.disable()
    try:
        frame = getattr(con.sql(QUERY), fetch)()
        part = frame["x"]
        with pytest.raises(Exception, match="nothing"):
            frame["nothing"]
        held = [weakref.ref(frame), weakref.ref(part)]
        del frame, part
        assert [each() for each in held] == [None, None]
    finally:
        gc.enable()


def test_a_reader_imports_no_parser_and_no_other_library(con, folder):
    con.close()
    code = """
import sys, lineage_db
con = lineage_db.connect("shop.duckdb")
con.sql("FROM src").fetchall()
print([name for name in ("pandas", "polars", "lineage_db.frames.watch") if name in sys.modules])
con.sql("FROM src").df()["a"].sum()
con.close()
print([name for name in ("sqlglot", "polars") if name in sys.modules])
"""
    assert python(code).stdout.split() == ["[]", "[]"]


def test_duckdbs_warning_names_the_callers_line(con):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        line = inspect.currentframe().f_lineno + 1
        getattr(con.execute(QUERY), "to_arrow_table" if IS_DUCKDB_2 else "fetch_arrow_table")()
    assert [(each.filename, each.lineno) for each in caught] == [(__file__, line)]


def test_a_fetch_sees_the_callers_variables(con):
    numbers = pd.DataFrame({"n": [7]})  # noqa: F841
    con.execute("CREATE VIEW v AS FROM numbers")
    assert con.view("v").df()["n"].tolist() == [7]


FILES = {
    "pandas csv": ("f.csv", lambda f, p: f.to_csv(p, index=False), pd.read_csv, "df"),
    "pandas chunks": (
        "f.csv",
        lambda f, p: f.to_csv(p, index=False),
        lambda p: pd.concat(pd.read_csv(p, chunksize=1)),
        "df",
    ),
    "pandas parquet": ("f.parquet", lambda f, p: f.to_parquet(p), pd.read_parquet, "df"),
    "pandas json": ("f.json", lambda f, p: f.to_json(p, orient="records"), pd.read_json, "df"),
    "pandas excel": ("f.xlsx", lambda f, p: f.to_excel(p, index=False), pd.read_excel, "df"),
    "polars csv": ("f.csv", lambda f, p: f.write_csv(p), pl.read_csv, "pl"),
    "polars lazy": (
        "f.parquet",
        lambda f, p: f.lazy().sink_parquet(p),
        lambda p: pl.scan_parquet(p).collect(),
        "pl",
    ),
    "arrow parquet": (
        "f.parquet",
        lambda f, p: pq.write_table(f, p),
        lambda p: pq.read_table(p),
        "to_arrow_table",
    ),
    "arrow csv": (
        "f.csv",
        lambda f, p: pa.csv.write_csv(f, p),
        lambda p: pa.csv.read_csv(p),
        "to_arrow_table",
    ),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_path_goes_on_through_a_librarys_file(con, watching, folder, kind):
    name, write, read, fetch = FILES[kind]
    write(getattr(con.sql(QUERY), fetch)(), folder / name)
    frame = read(name)  # noqa: F841
    con.execute("CREATE TABLE t AS SELECT x FROM frame")
    found = traced(con, "t.x")
    assert ({f"src.a>{name}.x", f"{name}.x>t.x"} <= set(found), gaps(con)) == (True, []), found
    assert f"src.c>{name}.x" not in found


def test_a_gap_names_the_call_and_leads_to_what_it_was_given(con, watching):
    con.execute("CREATE TABLE unrelated AS SELECT 1 AS z")
    con.sql("FROM unrelated").df()
    frame = con.sql("FROM src").df().T.T  # noqa: F841
    con.execute("CREATE TABLE t AS FROM frame")
    (message,) = con.execute("SELECT message FROM system_history.lineage_gaps").fetchone()
    assert message.startswith("T is not followed (test_ends.py, line ")
    assert (up(con, "t"), traced(con, "t")) == ([], ["src>t"])


def test_fetched_rows_are_no_constants(con, watching):
    con.execute("CREATE TABLE names AS SELECT 1 AS a, 'one' AS name")
    frame = con.sql("FROM src").df()
    frame["name"] = frame["a"].map(dict(con.execute("FROM names").fetchall()))
    con.execute("CREATE TABLE t AS FROM frame")
    assert (gaps(con), "names>t" in traced(con, "t")) == ([("UNFOLLOWED_FRAME", "t")], True)


def test_subtypes_follow_the_rules_of_sql(con, watching):
    frame = con.sql("FROM src").df()
    frame["total"] = frame.groupby("c")["a"].transform("sum")
    frame.loc[frame["b"] > 0, "a"] = 0
    frame = frame[frame["c"] > 0]
    con.execute("CREATE TABLE t AS SELECT total, a, b FROM frame")
    columns = "source_column_name, target_column_name, subtype"
    rows = {
        row
        for name in ("t.total", "t.a", "t.b")
        for row in con.execute(f"SELECT {columns} FROM trace_lineage(?, 'UPSTREAM')", [name]).fetchall()
    }
    assert rows >= {
        ("a", "total", "AGGREGATION"),
        ("c", "total", "WINDOW"),
        ("b", "a", "CONDITIONAL"),
        ("b", "b", "IDENTITY"),
        ("c", "b", "FILTER"),
    }
