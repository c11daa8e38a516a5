"""Cursors, threads, several connections, and the ways in which a connection ends."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest
from support import IS_DUCKDB_2, down, gaps, only_duckdb_2, python, up

import lineage_db

pytestmark = pytest.mark.slow


def test_eight_threads_lose_no_write(con, warnings):
    """500 writes each, with flushes, lineage queries and checkpoints going on beside them."""
    con.execute(f"CREATE TABLE wide({', '.join(f'c{n} INT' for n in range(25))})")

    def write(number):
        with con.cursor() as cursor:
            for step in range(500):
                table = f"t{number}_{step // 25}"
                if step % 25 == 0:
                    cursor.execute(f"CREATE TABLE {table} AS SELECT c0 AS x FROM wide")
                else:
                    cursor.execute(f"INSERT INTO {table} SELECT c{step % 25} FROM wide")
                if step % 250 == 20 * number:
                    cursor.lineage.flush()

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    sql = "SELECT count(*) FROM system_history.lineage_by_source WHERE source_column_name IS NOT NULL"
    assert con.execute(sql).fetchall() == [(8 * 500,)]
    assert gaps(con) == [] and warnings() == []


def test_checkpoints_never_fail_for_our_flushes(con):
    con.execute("CREATE TABLE t(a INT)")
    stop = threading.Event()

    def flush(cursor):
        while not stop.is_set():
            cursor.lineage.flush()

    with ThreadPoolExecutor(1) as pool:
        flusher = pool.submit(flush, con.cursor())
        try:
            for _ in range(15):
                con.execute("INSERT INTO t SELECT a FROM src; CHECKPOINT")
                con.execute("UPDATE t SET a = 2").checkpoint()
        finally:
            stop.set()
        flusher.result()
    assert up(con, "t") == ["src>t"]


def test_a_flush_does_not_block_checkpoints_while_an_older_transaction_lives(con):
    con.execute("CREATE TABLE t AS SELECT a FROM src").lineage.flush()
    reader = con.cursor().execute("BEGIN; FROM src")
    con.execute("INSERT INTO t SELECT a FROM src").lineage.flush()
    con.execute("INSERT INTO t SELECT a FROM src").lineage.flush()
    con.execute("CHECKPOINT")
    assert reader.fetchall() == [(1, 2, 3)]


def test_two_connections_to_one_file_share_a_history(con):
    with lineage_db.connect("shop.duckdb") as second:
        con.execute("CREATE TABLE t AS FROM src")
        second.execute("CREATE TABLE u AS FROM t")
        con.close()
        second.execute("CREATE TABLE v AS FROM u")
        assert up(second, "v") == ["src>t", "t>u", "u>v"]
    assert os.listdir() == ["shop.duckdb"]


def test_closing_rolls_back(con):
    con.execute("CREATE TABLE t(a INT); BEGIN; INSERT INTO t SELECT a FROM src").close()
    with lineage_db.connect("shop.duckdb") as con:
        assert up(con, "t") == [] and gaps(con) == []


def test_a_connection_wrapped_inside_a_transaction(folder):
    with duckdb.connect() as con:
        con.execute("CREATE TABLE src(a INT); CREATE TABLE t(a INT); BEGIN")
        assert lineage_db.wrap(con) is con
        con.execute("INSERT INTO t FROM src").rollback()
        assert up(con, "t") == []


@pytest.mark.parametrize("ending", ["close", "del", "del, then the cursor"])
def test_no_thread_or_handle_outlives_the_connection(folder, ending):
    def open_files():
        fds = os.listdir("/proc/self/fd") if os.path.exists("/proc/self/fd") else []
        return [fd for fd in fds if str(folder) in os.path.realpath(f"/proc/self/fd/{fd}")]

    threads = threading.active_count()
    con = lineage_db.connect("x.duckdb")
    con.execute("CREATE TABLE src(a INT); CREATE TEMP TABLE w AS FROM src; CREATE TABLE t AS FROM w")
    cursor = con.cursor() if "cursor" in ending else None
    if ending == "close":
        con.close()
    del con
    if cursor:
        cursor.execute("CREATE OR REPLACE TABLE t AS FROM src")
    del cursor
    assert (os.listdir(), open_files(), threading.active_count()) == (["x.duckdb"], [], threads)
    with duckdb.connect("x.duckdb", read_only=True) as plain:
        assert up(plain, "t") == ["src>t"]
        assert plain.execute("SELECT count(*) FROM system_history.lineage_nodes").fetchall() == [(2,)]


def test_a_script_that_never_closes_keeps_its_lineage(folder):
    done = python(
        "import lineage_db; con = lineage_db.connect('x.duckdb'); cursor = con.cursor();"
        "cursor.execute('CREATE TABLE src(a INT); CREATE TABLE t AS FROM src')"
    )
    assert (done.returncode, done.stderr, os.listdir()) == (0, "", ["x.duckdb"])
    with duckdb.connect("x.duckdb", read_only=True) as plain:
        assert up(plain, "t") == ["src>t"]


@only_duckdb_2
@pytest.mark.parametrize(
    ("then", "writes"),
    [("fetchall", True), ("complete", True), ("begin", True), ("abort", False), ("close", False)],
)
def test_a_select_that_writes_is_recorded_if_it_commits(con, then, writes):
    con.execute("CREATE TABLE t(a INT)")
    cursor = con.cursor().execute("WITH w AS (INSERT INTO t SELECT a FROM src RETURNING a) FROM w")
    getattr(cursor, then)()
    assert con.execute("SELECT count(*) FROM t").fetchall() == [(int(writes),)]
    assert down(con, "src") == ["src>t"] * writes


@only_duckdb_2
def test_a_select_that_writes_is_recorded_in_brackets_too(con):
    con.execute("CREATE TABLE t(a INT)")
    con.execute("((WITH w AS (INSERT INTO t SELECT a FROM src RETURNING a) FROM w)) LIMIT 1").fetchall()
    assert down(con, "src") == ["src>t"]


def test_a_failure_of_ours_is_a_gap_and_one_warning(con, warnings, monkeypatch):
    con.execute("CREATE TABLE t AS FROM src")
    monkeypatch.setattr("lineage_db.planner.plan", lambda *_: 1 / 0)
    assert con.execute("CREATE OR REPLACE TABLE t AS SELECT 1 FROM src").fetchall() == [(1,)]
    assert (up(con, "t"), gaps(con), len(warnings())) == ([], [("INTERNAL_ERROR", "t")], 1)


def test_the_hosts_logging_is_left_alone(folder):
    done = python(
        "import logging, structlog, lineage_db;"
        "structlog.configure(processors=[lambda *_: 1 / 0]); before = structlog.get_config();"
        "lineage_db.connect('x.duckdb').execute('CREATE TABLE t(a INT); CREATE TABLE u AS FROM t').close();"
        "assert structlog.get_config() == before and not logging.root.handlers"
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_repeated_statement_shows_its_latest_literals(con):
    con.execute("CREATE TABLE t(x INT)")
    for number in range(4):
        con.execute(f"INSERT INTO t SELECT a + {number} FROM src")
    sql = "SELECT expression, process->>'query_text' FROM trace_lineage('t.x', 'UPSTREAM')"
    assert con.execute(sql).fetchall() == [("a + 3", "INSERT INTO t SELECT a + 3 FROM src")]


def test_a_cached_plan_does_not_outlive_what_it_assumed(con):
    con.execute(
        "CREATE TABLE t(x INT); CREATE SCHEMA s; CREATE TABLE s.src(a INT); CREATE TABLE other(a INT)"
    )
    insert = "INSERT INTO main.t SELECT a FROM src"
    con.execute(f"{insert}; USE s; {insert}; USE main")
    con.execute("INSERT INTO t SELECT a FROM 'src'; INSERT INTO t SELECT a FROM 'other'")
    assert up(con, "t") == ["other>t", "s.src>t", "src>t"]


def test_a_view_over_our_macros_is_up_to_date(con):
    con.execute(
        "CREATE VIEW readers AS FROM get_lineage('src', 'TABLE', 'DOWNSTREAM'); CREATE TABLE t AS FROM src"
    )
    assert con.execute("SELECT count(*) FROM readers").fetchall() == [(1,)]


def test_a_reader_that_uses_temporary_objects_leaves_the_file_untouched(folder):
    with duckdb.connect("x.duckdb") as plain:
        plain.execute("CREATE TABLE src(a INT)")
    before = (folder / "x.duckdb").read_bytes()
    with lineage_db.connect("x.duckdb") as con:
        con.execute("CREATE TEMP TABLE w AS FROM src; CREATE TEMP MACRO m() AS 1; DROP TABLE w")
        con.cursor().execute("CREATE TEMP VIEW v AS FROM src").close()
    assert (folder / "x.duckdb").read_bytes() == before


def test_a_file_name_may_hold_anything(folder, warnings):
    quoted = '"$1"' if IS_DUCKDB_2 else "$1"  # 1.5's query_table() drops a quote from a name
    with lineage_db.connect(f"it's {{a}}; {quoted}.duckdb") as con:
        con.execute("CREATE TABLE src(a INT); CREATE TABLE t AS FROM src; ATTACH ':memory:' AS m; USE m")
        assert con.lineage.vacuum() == 0
        assert con.execute("SELECT count(*) FROM get_lineage('t', 'TABLE', 'UPSTREAM')").fetchall() == [(1,)]
    assert warnings() == []


def test_events_are_logged_on_request(folder, caplog):
    caplog.set_level("DEBUG", logger="lineage_db.events")
    with lineage_db.connect(statement_text="blank") as con:
        con.execute("CREATE TABLE s(a INT); CREATE TABLE t AS SELECT a + 41 AS b FROM s")
    logged = [json.loads(record.getMessage())["statement"] for record in caplog.records]
    assert [event.get("sql") for event in logged] == [None, "CREATE TABLE t AS SELECT a + ? AS b FROM s"]
