"""Each case runs on plain DuckDB and on a wrapped connection. All that the caller can see must be equal."""

import re
import threading
import weakref

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import IS_DUCKDB_2, only_duckdb_2, python, up

import lineage_db

SETUP = "CREATE TABLE src(a INT PRIMARY KEY, b INT); INSERT INTO src VALUES (1, 2); CREATE TABLE t(x INT)"
shadowed = pa.table({"k": ["global"]})


def attempt(action):
    try:
        return action()
    except Exception as error:
        return type(error), re.sub(r"0x[0-9a-f]+|_[0-9a-f]{12,}", "", str(error))


def without_excerpt(action):
    """Past a script's first statement DuckDB's pointer is off, or missing. Ours is right."""
    try:
        return action()
    except (duckdb.BinderException, duckdb.CatalogException) as error:
        raise type(error)(str(error).partition("\n\nLINE ")[0]) from None


def pending(con):
    return [attempt(lambda: str(con.description)), attempt(lambda: con.rowcount), attempt(con.fetchall)]


def contents(con):
    attempt(con.commit)
    names = con.execute("SELECT table_name FROM duckdb_tables() WHERE schema_name = 'main' ORDER BY 1")
    return {name: con.execute(f"FROM {name} ORDER BY ALL").fetchall() for (name,) in names.fetchall()}


@pytest.fixture
def same(folder, warnings):
    """Gives what both saw. The history is never read, so these cases cost no flush."""

    def compare(action):
        seen = []
        for connect in (duckdb.connect, lineage_db.connect):
            with connect() as con:
                con.execute(SETUP)
                seen.append((attempt(lambda con=con: action(con)), contents(con)))
        assert seen[1] == seen[0]
        assert [message for message in warnings() if "could not" in message] == []
        return seen[0][0]

    return compare


TEXTS = [
    "",
    "; -- nothing",
    "SELECT a, b AS a FROM src",
    "INSERT INTO t SELECT a FROM src RETURNING x + 1",
    "UPDATE src SET b = a",
    "CREATE TABLE u AS FROM src",
    "CREATE TABLE IF NOT EXISTS t AS FROM src",
    "CREATE TABLE p AS PIVOT src ON a USING sum(b)",
    "DROP TABLE nope",
    "CREATE TABLE u AS SELECT nope FROM src",
    "WITH w AS (INSERT INTO t FROM range(3) RETURNING x) FROM w",
    "SELECT 42 AS n, 'é;' AS n; INSERT INTO t SELECT a FROM src",
    "SELECT 1 WHERE false; DROP TABLE t",
    "INSERT INTO t VALUES (1) RETURNING x; CREATE TABLE u(y INT); -- the end",
    "INSERT INTO t VALUES (1); SET threads = 1",
    "INSERT INTO t VALUES (1);;\nSELECT count(*) FROM t;",
    "INSERT INTO t VALUES (1); SELECT nope FROM src",
    "INSERT INTO t VALUES (1);\n\nSELECT\n  nope FROM src",
    "INSERT INTO t VALUES (1);\nSELECT nope FROM src; DROP TABLE t",
    "INSERT INTO t VALUES (1); SELEC 2",
    "INSERT INTO t VALUES (1);\nSELECT (;\nDROP TABLE t",
    "INSERT INTO t VALUES (1); SELECT 'open; DROP TABLE t",
    "SELECT error('late') FROM range(300000) r(i) WHERE i = 299999; DROP TABLE t",
    'INSERT INTO t VALUES (1); SELECT 1 AS ""',
    "INSERT INTO t VALUES (1); SELECT 1 /* open",
    "INSERT INTO t VALUES (1); SELECT '\ud800'",
    "INSERT INTO t VALUES (1); SELECT 1\0; DROP TABLE t",
    "SELECT ?; DROP TABLE t",
    "BEGIN; INSERT INTO t FROM range(2); INSERT INTO src VALUES (1, 1); COMMIT",
    "BEGIN; CREATE TABLE u AS FROM src; ROLLBACK; FROM u",
    "PREPARE p AS INSERT INTO t SELECT a + $1 FROM src; EXECUTE p(1); EXECUTE p(2)",
]


@pytest.mark.parametrize("text", TEXTS)
def test_execute_and_sql(same, text):
    def through_sql(con):
        relation = con.sql(text)
        return relation if relation is None else (relation.columns, relation.fetchall())

    def outcome(action):
        return attempt(lambda: without_excerpt(action) if ";" in text else action())

    same(
        lambda con: [
            outcome(lambda: con.execute(text) is con),
            pending(con),
            contents(con),
            outcome(lambda: through_sql(con)),
        ]
    )


CALLS = {
    "no query": lambda con: con.execute(),
    "bytes": lambda con: con.execute(b"SELECT 1"),
    "unknown keyword": lambda con: con.execute("DROP TABLE t", nope=1),
    "keywords": lambda con: con.execute(query="INSERT INTO t SELECT ?", parameters=[1]),
    "too few parameters": lambda con: con.execute("INSERT INTO t SELECT ? + ?", [1]),
    "a script's parameters": lambda con: con.execute("SELECT 7; INSERT INTO t SELECT $x", {"x": 1}),
    "many": lambda con: con.executemany("INSERT INTO t SELECT a + ? FROM src", [(1,), [2]]),
    "many, generated": lambda con: con.executemany("INSERT INTO t VALUES (?)", ([n] for n in range(4))),
    "many, named": lambda con: con.executemany("INSERT INTO t SELECT $x", [{"x": 1}, {"x": 2}]),
    "many, none": lambda con: con.executemany("INSERT INTO t SELECT ?", []),
    "many, not rows": lambda con: con.executemany("INSERT INTO t SELECT ?", [1, 2]),
    "many, uneven": lambda con: con.executemany("INSERT INTO t SELECT ?", [[1], [2, 3]]),
    "many, failing": lambda con: con.executemany("INSERT INTO src SELECT ?, 0", [[5], [1], [6]]),
    "many, script": lambda con: con.executemany("DELETE FROM src; INSERT INTO t SELECT ?", [[1], [2]]),
    "statement": lambda con: con.execute(con.extract_statements("INSERT INTO t SELECT a FROM src")[0]),
    "append": lambda con: con.append("t", pd.DataFrame({"x": [1]})),
    "append, no table": lambda con: con.append("nope", pd.DataFrame({"x": [1]})),
    "commit": lambda con: con.commit(),
    "rollback": lambda con: con.rollback(),
    "begin twice": lambda con: con.begin().begin(),
    "to_table, taken": lambda con: con.table("src").to_table("t"),
    "to_table, no name": lambda con: con.table("src").to_table(),
    "insert_into, too wide": lambda con: con.table("src").insert_into("t"),
    "update, wrong": lambda con: con.table("src").update(["b"]),
    "relation after a write": lambda con: con.execute("INSERT INTO t VALUES (1)").table("t").to_table("u"),
}


@pytest.mark.parametrize("name", CALLS)
def test_calls(same, name):
    same(lambda con: [attempt(lambda: CALLS[name](con) is con), pending(con)])


def test_replacement_scans_see_the_callers_variables_and_none_of_ours(same):
    def scan(con):
        shadowed = pd.DataFrame({"k": ["local"]})  # noqa: F841
        polar, src = pl.DataFrame({"k": ["polars"]}), pa.table({"a": [99]})  # noqa: F841
        con.execute("CREATE TABLE u AS FROM shadowed; INSERT INTO u FROM polar")
        con.sql("FROM polar").insert_into("u")
        con.executemany("INSERT INTO u SELECT k || ? FROM shadowed", [["!"]])
        names = ("shadowed", "polar", "session", "query", "args", "plain")
        hidden = [attempt(lambda name=name: con.execute(f"FROM {name}").fetchall()) for name in names]
        return con.execute("FROM u ORDER BY 1").fetchall(), con.sql("SELECT a FROM src").fetchall(), hidden

    rows, from_the_table, hidden = same(scan)
    assert rows == [("local",), ("local!",), ("polars",), ("polars",)]
    assert (from_the_table, hidden[0]) == ([(1,)], [("global",)])


def test_a_deleted_variable_is_freed():
    con = lineage_db.connect()
    frame = pd.DataFrame({"k": [1]})
    reference = weakref.ref(frame)
    con.execute("SELECT 1").fetchall()
    del frame
    assert reference() is None


def test_a_connection_lives_as_long_as_it_or_a_relation_is_held(folder):
    con = lineage_db.connect("own.duckdb")
    reference, relation = weakref.ref(con), con.sql("SELECT 1")
    del con
    assert relation.fetchall() == [(1,)]
    del relation
    assert reference() is None
    duckdb.connect("own.duckdb", read_only=True).close()


def test_results_stream_and_a_late_error_comes_with_the_fetch(same):
    def stream(con):
        con.execute("SELECT if(i < 9000000, i, error('late')) FROM range(9000001) r(i)")
        first = con.fetchmany(2)
        con.cursor().execute("CREATE TABLE u AS FROM src")
        return first, con.fetchone()

    assert same(stream) == ([(0,), (1,)], (2,))


def test_a_function_runs_once_a_row(same):
    def count_calls(con):
        calls = []
        con.create_function("f", lambda n: calls.append(n) or n, ["INT"], "INT", side_effects=True)
        con.execute("CREATE TABLE u AS SELECT f(a) AS a FROM src; INSERT INTO u SELECT f(7)")
        con.sql("SELECT f(b) FROM src").insert_into("u")
        return calls

    assert same(count_calls) == [1, 7, 2]


def test_interrupt_stops_a_script(same):
    def interrupted(con):
        done = threading.Event()
        con.execute("CREATE TABLE u(x HUGEINT)")
        running = threading.Event()
        con.create_function("started", lambda: running.set() or 1, [], "INT", side_effects=True)

        def interrupt():
            running.wait(10)
            while not done.wait(0.01):
                con.interrupt()

        thread = threading.Thread(target=interrupt)
        thread.start()
        try:
            con.execute("INSERT INTO u SELECT sum(i + started()) FROM range(10000000000) r(i); DROP TABLE t")
        finally:
            done.set()
            thread.join()

    assert same(interrupted)[0] is duckdb.InterruptException


@pytest.mark.parametrize("opening", ["SELECT 1", "BEGIN"])
def test_the_profile_is_that_of_the_users_statement(same, folder, capfd, opening):
    statements = ["CREATE TABLE u AS FROM src", "INSERT INTO t SELECT a FROM u", "DROP TABLE u"]

    def named_in(profile):
        return re.findall(r'"(?:query_name|sql)": "(.*)"', profile)

    def profiled(con):
        con.execute(opening).fetchall()
        con.execute("SET enable_profiling = 'json'; SET profiling_coverage = 'ALL'")
        capfd.readouterr()
        seen = [named_in(con.execute(sql).get_profiling_information()) for sql in statements]
        printed = named_in(capfd.readouterr().err)
        con.execute("SET profiling_output = 'profile.json'")
        for sql in statements:
            con.execute(sql)
            seen.append(named_in((folder / "profile.json").read_text()))
        # Our own catalog queries are printed too, where only the user's connection can answer them.
        alone = IS_DUCKDB_2 and opening != "BEGIN"
        return seen, [sql for sql in printed if alone or sql in statements]

    assert same(profiled) == ([[sql] for sql in statements] * 2, statements)


@only_duckdb_2
@pytest.mark.parametrize("ending", ["fetchall", "fetchone", "df", "complete", "abort", "close", "begin"])
def test_a_select_that_writes_is_recorded_if_it_commits(con, ending):
    con.execute("CREATE TABLE t(x INT)")
    cursor = con.cursor()
    cursor.execute("WITH w AS (INSERT INTO t SELECT a FROM src RETURNING x) FROM w")
    getattr(cursor, ending)()
    cursor.close()
    recorded = con.execute("SELECT count(*) FROM get_lineage('t', 'TABLE', 'UPSTREAM')").fetchall()
    assert recorded == con.execute("SELECT count(*) FROM t").fetchall()


def test_connections_and_cursors_are_duckdbs_own(con):
    for connection in (con, con.cursor(), con.duplicate()):
        assert isinstance(connection, duckdb.DuckDBPyConnection)
        assert duckdb.execute("SELECT 1", connection=connection).fetchall() == [(1,)]
        assert connection.lineage is not None
    assert not hasattr(duckdb.connect(), "lineage")


MISSING_NAMES = """
import sys
for name in sys.argv[1:]:
    for module in [module for module in sys.modules if module.startswith("lineage_db")]:
        del sys.modules[module]
    from lineage_db.engine import compat
    del compat.PLAIN[name]
    import lineage_db
    with lineage_db.connect() as con:
        print(con.execute("CREATE TABLE s AS SELECT 1 AS a; SELECT 42; CREATE TABLE t AS FROM s").fetchall())
        relation = con.sql("DROP TABLE t; FROM s")
        con.sql("FROM relation").to_view("v").to_table("t")
        print(con.table("t").fetchall())
"""


@only_duckdb_2
def test_without_a_private_name_there_is_a_warning_and_the_sql_runs():
    names = ["_submit", "_prepare_script", "_create_view", "_bind", "_table_kind", "_register_collection"]
    done = python(MISSING_NAMES, *names)
    assert done.stdout.split() == ["[(42,)]", "[(1,)]"] * len(names), done.stderr
    assert [name for name in names if f"has no {name}" not in done.stderr] == []


def test_statements_that_differ_only_in_a_string_that_names_their_target(con):
    con.execute("CREATE TABLE x(a INT); CREATE TABLE y(a INT); CREATE TABLE z(a INT)")
    for name in "xy":
        con.execute(f"INSERT INTO '{name}' SELECT a FROM src")
        con.execute(f"INSERT INTO z SELECT a FROM '{name}'")
    assert up(con, "z") == ["src>x", "src>y", "x>z", "y>z"]
