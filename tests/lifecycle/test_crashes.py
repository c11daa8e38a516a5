"""A process may die at any moment. LINEAGE_DB_TEST_KILLS=200 makes the long run."""

import os
import random
import shutil
import subprocess
import sys
import time

import duckdb
import pytest
from support import down, gaps, python, up

import lineage_db

pytestmark = pytest.mark.slow

WRITER = """
import itertools, os, sys, lineage_db
con = lineage_db.connect('shop.duckdb')
for n in itertools.count():
    table = f't{sys.argv[1]}_{n}'
    if n % 4 == 0:
        con.execute(f'CREATE TABLE {table} AS SELECT a AS x FROM src')
    elif n % 4 == 1:
        con.execute(f'BEGIN; CREATE TABLE {table}(x INT); INSERT INTO {table} SELECT b FROM src; COMMIT')
    elif n % 4 == 2:
        con.execute('CREATE OR REPLACE TEMP TABLE w AS SELECT c FROM src')
        con.lineage.flush()
        con.execute(f'CREATE TABLE {table} AS SELECT c AS x FROM w')
    else:
        con.execute(f'BEGIN; CREATE TABLE {table} AS SELECT a AS x FROM src; ROLLBACK')
    os.write(1, f'{table}\\n'.encode())
"""


def die_after(sql, arguments="'shop.duckdb'"):
    code = (
        f"import lineage_db, os; con = lineage_db.connect({arguments});"
        f"con.execute({sql!r}); os.kill(os.getpid(), 9)"
    )
    assert python(code).returncode == -9


@pytest.fixture
def shop(con):
    con.close()


def test_a_kill_loses_no_acknowledged_statement_and_invents_no_edge(shop, warnings):
    chance = random.Random(4)
    for round_ in range(int(os.environ.get("LINEAGE_DB_TEST_KILLS", 3))):
        with subprocess.Popen(
            [sys.executable, "-c", WRITER, str(round_)], stdout=subprocess.PIPE, text=True
        ) as writer:
            # Some die while they start up and open the history, most in the thick of it.
            first = writer.stdout.readline() if round_ % 5 != 2 else ""
            time.sleep(chance.uniform(0, 0.3 if first else 0.8))
            writer.kill()
            acknowledged = (first + writer.stdout.read()).split()
        with lineage_db.connect("shop.duckdb") as con:
            sql = "SELECT target_object_name[11:], source_column_name FROM system_history.lineage_by_source"
            recorded = dict(con.execute(sql).fetchall())
            exist = {name for (name,) in con.execute("SHOW TABLES").fetchall()} - {"src"}
            true = {table: "abc"[int(table.partition("_")[2]) % 4] for table in exist}
            assert recorded.items() <= true.items()
            lost = exist - set(recorded)
            assert len(lost) <= 1 and lost.isdisjoint(acknowledged)
            assert lost <= {name for _, name in gaps(con)}, "the statement in flight is at least a gap"
            con.execute("".join(f"DROP TABLE {table};" for table in exist))
            con.lineage.vacuum()
        assert os.listdir() == ["shop.duckdb"]
    assert [text for text in warnings() if "damaged" not in text] == []


def test_repeats_and_renames_are_replayed_once(shop):
    swap = "ALTER TABLE t RENAME TO x; ALTER TABLE u RENAME TO t; ALTER TABLE x RENAME TO u"
    inserts = "".join(f"INSERT INTO u SELECT b + {n} FROM src;" for n in range(3))
    die_after(f"CREATE TABLE t AS SELECT a FROM src; CREATE TABLE u(a INT); {inserts} {swap}")
    shutil.copy("shop.duckdb.lineage", "kept")
    for _ in range(2):  # as if the first replay had died just before it removed the log
        shutil.copy("kept", "shop.duckdb.lineage")
        with lineage_db.connect("shop.duckdb") as con:
            assert up(con, "t.a", "COLUMN") + up(con, "u.a", "COLUMN") == ["src.b>t.a", "src.a>u.a"]


def test_a_torn_last_line_costs_a_warning(shop, warnings):
    die_after("CREATE TABLE t AS FROM src; CREATE TABLE u AS FROM src")
    os.truncate("shop.duckdb.lineage", os.path.getsize("shop.duckdb.lineage") - 20)
    with lineage_db.connect("shop.duckdb") as con:
        assert down(con, "src") == ["src>t"]
        assert gaps(con) == [("UNKNOWN_ORIGIN", "u")]
    assert len(warnings()) == 1 and "damaged" in warnings()[0]


@pytest.mark.parametrize("successor", ["new", "restored"])
def test_the_log_of_another_database_is_never_replayed(shop, successor):
    with duckdb.connect("shop.duckdb") as plain:
        plain.execute("CREATE TABLE t(a INT)")
    shutil.copy("shop.duckdb", "backup")
    die_after("INSERT INTO t SELECT a FROM src")
    os.remove("shop.duckdb.wal")
    os.replace("backup", "shop.duckdb")
    if successor == "new":
        os.remove("shop.duckdb")
        with duckdb.connect("shop.duckdb") as plain:
            plain.execute("CREATE TABLE src(a INT); CREATE TABLE t(a INT)")
    with lineage_db.connect("shop.duckdb") as con:
        assert up(con, "t") == []
    assert os.listdir() == ["shop.duckdb"]


def test_a_reader_sees_a_dead_writers_log_and_leaves_it(shop):
    die_after("CREATE TABLE t AS FROM src")
    with lineage_db.connect("shop.duckdb", read_only=True) as con:
        assert up(con, "t") == ["src>t"]
    assert os.path.exists("shop.duckdb.lineage")


def test_a_history_elsewhere_is_replayed_too(shop):
    die_after("CREATE TABLE t AS FROM src", "'shop.duckdb', history='h.duckdb'")
    with lineage_db.connect("shop.duckdb", history="h.duckdb") as con:
        assert up(con, "t") == ["src>t"]
    assert sorted(os.listdir()) == ["h.duckdb", "shop.duckdb"]


@pytest.mark.parametrize("fault", ["cannot be made", "disk full"])
def test_a_log_that_cannot_be_written_costs_a_warning_and_no_lineage(shop, fault):
    if fault == "disk full" and not os.path.exists("/dev/full"):
        pytest.skip("this system has no /dev/full")
    sabotage = "os.mkdir(log)" if fault == "cannot be made" else "os.symlink('/dev/full', log)"
    done = python(
        "import lineage_db, os; log = 'shop.duckdb.lineage';"
        f"con = lineage_db.connect('shop.duckdb'); {sabotage};"
        "print(con.execute('CREATE TABLE t AS FROM src; CREATE TABLE u AS FROM t').fetchall(), flush=True);"
        "os.kill(os.getpid(), 9)"
    )
    assert done.stdout == "[(1,)]\n" and done.stderr.count("crash log cannot be written") == 1
    with duckdb.connect("shop.duckdb") as plain:
        assert down(plain, "src") == ["src>t", "t>u"]
