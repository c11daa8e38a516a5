"""A plan is kept in the history, and used again only where a fresh one would be the same."""

import os
import tempfile
import time
from contextlib import chdir
from unittest import mock

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import IS_DUCKDB_2, edges, only_duckdb_2, python, up

import lineage_db
from lineage_db import planner
from lineage_db.capture.access import session_of
from lineage_db.capture.plans import storable_lineage
from lineage_db.engine import probes
from lineage_db.engine.cache import CatalogCache
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.history import codec
from lineage_db.recording import plan_store
from lineage_db.recording.extension import Extension
from lineage_db.recording.privacy import Policy

SETUP = """
CREATE TABLE s(a INT, b INT); CREATE TABLE t(a INT, b INT); CREATE SCHEMA x; CREATE TABLE x.s(b INT, a INT);
CREATE MACRO m(p, q) AS p + 1; CREATE VIEW v AS SELECT a, b FROM main.s;
COPY (SELECT 1 AS a, 2 AS b) TO 'day1.parquet'; COPY (SELECT 1 AS b, 2 AS a) TO 'day2.parquet';
COPY (SELECT 1 AS a, 2 AS b) TO 'day3.parquet'
"""
STATEMENTS = [
    "CREATE OR REPLACE TABLE main.o AS SELECT *, a * {0} AS n FROM s WHERE b > {1}",
    "CREATE OR REPLACE TABLE main.o AS SELECT m(a, b) + {0} AS n, abs(b) AS k FROM s",
    "CREATE OR REPLACE TABLE main.o AS SELECT a, b, count(*) AS n FROM v GROUP BY 1, 2 ORDER BY {0}",
    "CREATE OR REPLACE TABLE main.o AS FROM 'day{0}.parquet' WHERE a <> {1}",
    "CREATE OR REPLACE TABLE main.o AS SELECT a || 'x{0}', b + {1} AS n FROM s",
    "INSERT INTO main.t BY NAME SELECT a + {0} AS a, b - {1} AS b FROM s",
    "INSERT INTO main.t (a, b) SELECT #1, #2 FROM v LIMIT {0}",
    "UPDATE main.t SET a = s.b * {0} FROM s WHERE t.b = s.a + {1}",
    "COPY (SELECT a + {1} AS a FROM read_parquet('day{0}.parquet')) TO 'out{1}.csv'",
]
SWAP = "ALTER TABLE {0} RENAME a TO z; ALTER TABLE {0} RENAME b TO a; ALTER TABLE {0} RENAME z TO b"
CHANGES = [
    SWAP.format("main.s"),
    SWAP.format("main.t"),
    "ALTER TABLE main.s ADD COLUMN IF NOT EXISTS c INT",
    "ALTER TABLE main.s DROP COLUMN IF EXISTS c",
    "ALTER TABLE main.s ALTER b TYPE BIGINT",
    "CREATE OR REPLACE MACRO main.m(p, q) AS q * 2",
    "CREATE OR REPLACE MACRO main.m(p, q) AS p + q",
    "CREATE OR REPLACE MACRO main.abs(p) AS 1",
    "DROP MACRO IF EXISTS shop.main.abs",
    "CREATE OR REPLACE VIEW main.v AS SELECT b, a FROM main.s",
    "CREATE OR REPLACE VIEW main.v AS FROM 'day3.parquet'",
    "COPY (SELECT 1 AS b, 2 AS a, 3 AS c) TO 'day1.parquet'",
    "COPY (SELECT 1 AS b, 2 AS a) TO 'day3.parquet'",
]
OWN_CHANGES = [
    "SET search_path = 'x,main'",
    "RESET search_path",
    "CREATE OR REPLACE TEMP TABLE s(b INT, a INT, d INT)",
    "DROP TABLE IF EXISTS temp.s",
]
numbers = st.integers(1, 3)
changes = st.tuples(st.sampled_from(("wrapped", "plain", "between runs")), st.sampled_from(CHANGES))
rounds = st.tuples(
    st.lists(changes | st.tuples(st.just("wrapped"), st.sampled_from(OWN_CHANGES)), max_size=2),
    st.booleans(),
    st.tuples(numbers, numbers),
)


class Latest(Extension):
    def on_event(self, event):
        self.lineage = getattr(event.exact().actions[0], "lineage", None)


def connect():
    con = lineage_db.connect("shop.duckdb")
    return con, session_of(con).recorder.extension("latest", Latest)


@pytest.mark.slow
@settings(max_examples=int(os.environ.get("LINEAGE_DB_TEST_RUNS", 6)))
@given(
    st.lists(st.sampled_from(STATEMENTS), min_size=4, max_size=4), st.lists(rounds, min_size=3, max_size=4)
)
def test_a_stored_plan_never_differs_from_a_fresh_one(statements, script):
    plan = planner.plan
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        with duckdb.connect("shop.duckdb") as plain:
            plain.execute(SETUP)
        con, latest = connect()
        for number, (changed, reopens, literals) in enumerate([*script, ([], True, script[-1][2])]):
            for how, sql in changed:
                # DuckDB 1.5 cannot tell that another connection has changed a macro.
                if how == "between runs" or (how == "plain" and not IS_DUCKDB_2 and "MACRO" in sql):
                    con.close()
                    duckdb.connect("shop.duckdb").execute(sql).close()
                    con, latest = connect()
                elif how == "plain":
                    duckdb.connect("shop.duckdb").execute(sql).close()
                else:
                    con.execute(sql)
            if reopens:
                con.close()
                con, latest = connect()
            with mock.patch.object(planner, "plan", wraps=plan) as planned:
                for template in statements:
                    sql = template.format(*literals)
                    con.execute(sql)
                    fresh = plan(sql, LiveCatalog(con, CatalogCache("shop"), private=True)).lineage
                    expected = storable_lineage(fresh, Policy("full"), sql)
                    assert codec.to_json(latest.lineage) == codec.to_json(expected), sql
            is_repeat = number == len(script) and not any(c[1] in OWN_CHANGES for r in script for c in r[0])
            assert not (is_repeat and planned.called), "nothing has changed since the last round"
        con.close()


PIPELINE = """
import sys, lineage_db
day = sys.argv[1]
with lineage_db.connect('shop.duckdb') as con:
    con.execute(f"CREATE OR REPLACE TABLE raw AS SELECT * FROM 'in_{day}.parquet'")
    con.execute("CREATE OR REPLACE VIEW paid AS SELECT id, cents / 100 AS usd, day FROM raw")
    con.execute(f'''CREATE OR REPLACE TABLE mart AS
        SELECT id, sum(usd) * {day} AS n FROM paid WHERE day < {day} GROUP BY 1''')
    con.execute(f"COPY mart TO 'out_{day}.csv'")
print(sorted({'sqlglot', 'pyarrow', 'pandas'} & set(sys.modules)))
"""


def test_another_days_run_needs_neither_the_planner_nor_arrow(folder):
    for day in ("20", "21"):
        duckdb.execute(f"COPY (SELECT 1 AS id, 250 AS cents, 3 AS day) TO 'in_{day}.parquet'")
    assert [python(PIPELINE, day).stdout for day in ("20", "21")] == ["['sqlglot']\n", "[]\n"]
    with duckdb.connect("shop.duckdb") as plain:
        assert up(plain, "out_21.csv", "STAGE") == [
            "in_21.parquet>raw",
            "mart>out_21.csv",
            "paid>mart",
            "raw>paid",
        ]
        ask = "SELECT expression FROM trace_lineage('mart.n', 'UPSTREAM', 1, indirect := false)"
        assert plain.execute(ask).fetchall() == [("sum(usd) * 21",)]


def stored_plans(con):
    return con.execute("SELECT release, plan FROM system_history.lineage_plans").fetchall()


@pytest.mark.parametrize("mode", ["blank", "none"])
def test_stored_plans_obey_statement_text(folder, mode):
    with lineage_db.connect("shop.duckdb", statement_text=mode) as con:
        con.execute(
            "CREATE TABLE s(a TEXT); CREATE TABLE t AS SELECT a || 'pepper' AS b FROM s WHERE a > 'salt'"
        )
        con.execute("CREATE TABLE u AS SELECT COLUMNS('a|nutmeg') FROM s")
        ((_, plan),) = stored_plans(con)
    assert "pepper" not in plan and "salt" not in plan and ("a ||" in plan) == (mode == "blank")


def test_a_secret_is_in_no_plan_and_in_no_expression_of_a_reused_one(con):
    for url in ("https://x.example/a", "https://bob:hunter2@x.example/a"):
        con.execute(f"CREATE OR REPLACE TABLE t AS SELECT a || '{url}' AS b FROM src")
    stored = stored_plans(con), con.execute("FROM trace_lineage('t.b', 'UPSTREAM')").fetchall()
    assert "x.example" in str(stored) and "hunter2" not in str(stored)


@pytest.mark.parametrize(("harmless", "secret"), [("''", "'hunter2'"), ("0", "73914628")])
def test_a_plan_for_a_placeholder_does_not_let_a_secret_through(con, harmless, secret):
    con.execute("CREATE TABLE users(a INT, password TEXT)")
    for value in (harmless, secret):
        con.execute(f"INSERT INTO users SELECT a, {value} FROM src")
    stored = str(con.execute("FROM system_history.log_history").fetchall())
    assert "INSERT INTO users" in stored and secret.strip("'") not in stored


def test_another_release_drops_the_plans(con, monkeypatch):
    con.execute("CREATE TABLE t AS FROM src").close()
    monkeypatch.setattr(plan_store, "release", lambda: "a later one")
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE u AS FROM t")
        assert [release for release, _ in stored_plans(con)] == ["a later one"]


def test_a_damaged_plan_is_made_again(con):
    con.execute("CREATE OR REPLACE TABLE t AS SELECT a FROM src").close()
    duckdb.connect("shop.duckdb").execute("UPDATE system_history.lineage_plans SET plan = plan[:40]").close()
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE OR REPLACE TABLE t AS SELECT a FROM src")
        assert edges(con, "get_lineage('t.a', 'COLUMN', 'UPSTREAM')") == ["src.a>t.a"]


def test_a_file_that_is_rewritten_in_place_is_bound_again(con, monkeypatch):
    monkeypatch.setattr(probes, "_SHORT_TICK_NS", 20_000_000)
    con.execute("SET enable_external_file_cache = false")  # DuckDB 1.5's own misses a change within a second
    con.execute("CREATE TABLE t(x INT, y INT)")
    for columns in ("1 AS a, 2 AS b", "1 AS b, 2 AS a", "1 AS c, 2 AS d"):
        duckdb.execute(f"COPY (SELECT {columns}) TO 'f.parquet' (USE_TMP_FILE false)")
        con.execute("INSERT INTO t FROM 'f.parquet'")
        time.sleep(0.03)  # from now on its columns are remembered
        con.execute("INSERT INTO t FROM 'f.parquet'")
    found = edges(con, "trace_lineage('t.x', 'UPSTREAM')")
    assert found == ["f.parquet.a>t.x", "f.parquet.b>t.x", "f.parquet.c>t.x"]


def test_a_name_that_is_a_string_is_not_taken_for_a_value(con):
    con.execute("CREATE TABLE t(a INT); CREATE TABLE u(a INT)")
    for name in "tu":
        con.execute(f"INSERT INTO '{name}' VALUES (1)")
    written = "SELECT object_name FROM system_history.lineage_nodes WHERE written_us > built_us ORDER BY 1"
    assert con.execute(written).fetchall() == [("src",), ("t",), ("u",)]


@only_duckdb_2
@pytest.mark.parametrize("database", ["shop", "other"])
def test_a_trigger_that_another_tool_made_outdates_the_plan(con, database):
    attach = f"ATTACH 'other.duckdb'; USE {database}"
    con.execute(f"{attach}; CREATE TABLE s(a INT); CREATE TABLE t(a INT); CREATE TABLE audit(a INT)")
    con.execute("INSERT INTO t VALUES (1)").close()
    trigger = "CREATE TRIGGER g AFTER INSERT ON t FOR EACH STATEMENT INSERT INTO audit FROM s"
    duckdb.connect("shop.duckdb").execute(f"{attach}; {trigger}").close()
    with lineage_db.connect("shop.duckdb") as con:
        con.execute(f"{attach}; INSERT INTO t VALUES (1)")
        assert up(con, f"{database}.audit") == ["s>audit"]


FIRST_WRITE = """
import threading, duckdb, lineage_db, sys
with lineage_db.connect('shop.duckdb') as con:
    try:
        con.execute(sys.argv[1])
    except duckdb.CatalogException:
        pass
    print(threading.active_count(), 'sqlglot' in sys.modules)
"""


@pytest.mark.parametrize(
    ("sql", "has_history"),
    [
        ("CREATE TABLE t AS FROM s", True),
        ("CREATE TEMP TABLE t AS FROM s", False),
        ("CREATE TABLE t AS FROM missing", False),
    ],
)
def test_importing_the_planner_beside_a_write_leaves_no_thread_and_no_needless_history(
    folder, sql, has_history
):
    duckdb.connect("shop.duckdb").execute("CREATE TABLE s(a INT)").close()
    done = python(FIRST_WRITE, sql)
    assert (done.stdout, done.stderr) == ("1 True\n", "")
    with duckdb.connect("shop.duckdb") as plain:
        assert ("system_history" in str(plain.execute("SHOW ALL TABLES").fetchall())) == has_history
        assert not has_history or up(plain, "t") == ["s>t"]


def test_names_that_each_run_generates_need_no_new_plan(con):
    def run(con, moment, column):
        scratch = f"t__dbt_tmp{moment:020}"
        con.execute(f"CREATE TEMP TABLE {scratch} AS SELECT {column} + 1 AS x FROM src")
        con.execute(f"CREATE OR REPLACE TABLE t AS SELECT {scratch}.x FROM {scratch}")
        con.register("r", con.table("src").aggregate(f"sum({column}) AS x"))
        con.execute("CREATE OR REPLACE TABLE u AS FROM r")
        con.table("src").filter("c > 0").select(f"{column} AS x").insert_into("v")
        return [up(con, f"{table}.x", "COLUMN") for table in "tuv"]

    con.execute("CREATE TABLE v(x INT)")
    first = run(con, 1, "a")
    con.close()
    with lineage_db.connect("shop.duckdb") as con:
        with mock.patch.object(planner, "plan", wraps=planner.plan) as planned:
            assert run(con, 2, "a") == first == [["src.a>t.x"], ["src.a>u.x"], ["src.a>v.x"]]
        assert not [call.args[0] for call in planned.call_args_list if "VIEW" not in call.args[0]]
        assert run(con, 3, "b") == [["src.b>t.x"], ["src.b>u.x"], ["src.a>v.x", "src.b>v.x"]]


def test_a_script_that_runs_in_many_schemas_is_planned_once_for_each(con, monkeypatch):
    monkeypatch.setattr(plan_store, "_FEW", 20)

    def run(con):
        for number in range(25):
            con.execute(f"CREATE SCHEMA IF NOT EXISTS s{number}; USE s{number}")
            con.execute("CREATE OR REPLACE TABLE t AS SELECT a FROM main.src")

    run(con)
    con.close()
    with lineage_db.connect("shop.duckdb") as con, mock.patch.object(planner, "plan") as planned:
        run(con)
        assert (planned.called, up(con, "s24.t.a", "COLUMN")) == (False, ["src.a>s24.t.a"])
