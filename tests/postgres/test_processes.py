"""Real processes, which end without closing, or are killed."""

import os
import subprocess
import sys
from collections import Counter

from click.testing import CliRunner
from support import edges, gaps, python, up

from lineage_db.cli import main

#: It builds a table for each number that it is told, and answers once the statement has returned.
WRITER = """
import sys, lineage_db
con = lineage_db.connect(sys.argv[1], history=sys.argv[2])
con.execute("CREATE TABLE src(x INT)")
for line in sys.stdin:
    if line == "flush\\n":
        con.lineage.flush()
    else:
        con.execute(f"CREATE TABLE t{int(line)} AS FROM src")
    print(line, end="", flush=True)
"""


class Writer:
    def __init__(self, name, url, state):
        self.name, self.acknowledged = name, []
        self.process = subprocess.Popen(
            [sys.executable, "-c", WRITER, f"{name}.duckdb", url],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "LINEAGE_DB_HOST": name, "XDG_STATE_HOME": str(state / name)},
        )

    def tell(self, lines):
        self.process.stdin.write("".join(f"{line}\n" for line in lines))
        self.process.stdin.flush()

    def hear(self, count):
        self.acknowledged += [self.process.stdout.readline().strip() for _ in range(count)]


def test_four_writers_a_server_crash_and_a_kill_leave_every_edge_exactly_once(on, url, server, state):
    writers = [Writer(f"w{number}", url, state) for number in range(4)]

    def together(lines):
        for writer in writers:
            writer.tell(lines)
        for writer in writers:
            writer.hear(len(lines))

    try:
        together([*range(10), "flush", *range(10, 20), "flush", *range(20, 25)])
        server.stop("immediate")
        together(range(25, 35))
        victim = writers.pop()
        victim.tell(range(35, 1000))
        victim.hear(5)
        victim.process.kill()
        victim.acknowledged += victim.process.communicate()[0].split()
        server.start()
        together([*range(35, 45), "flush", *range(45, 50)])
        for writer in writers:
            writer.process.communicate(timeout=120)
            assert writer.process.returncode == 0
    finally:
        for writer in writers:
            writer.process.kill()
    on(victim.name).close()

    con = on("reader")
    stored = con.sql("""
        SELECT t.catalog_name, t.object_name, t.build, len(e.periods)
        FROM system_history.lineage_unresolved e
        JOIN system_history.lineage_nodes t ON t.record_key = e.target_lineage_key
    """).fetchall()
    acknowledged = Counter(
        (writer.name, f"t{line}", 1, 1)
        for writer in (*writers, victim)
        for line in writer.acknowledged
        if line != "flush"
    )
    assert acknowledged.total() >= 3 * 50 + 40
    assert acknowledged - Counter(stored) == Counter()
    # The victim may have recorded one more than it lived to acknowledge.
    last = (victim.name, f"t{int(victim.acknowledged[-1]) + 1}", 1, 1)
    assert list((Counter(stored) - acknowledged).elements()) in ([], [last])
    assert con.sql("SELECT count(*) FROM system_history.lineage_runs").fetchall() == [(len(stored),)]
    assert gaps(con) == []


def test_a_column_is_followed_from_one_process_through_parquet_to_another(on, url):
    run = "import sys, lineage_db; lineage_db.connect(sys.argv[1], history=sys.argv[2]).execute(sys.argv[3])"
    extract = """
        CREATE TABLE orders AS SELECT 1 AS id, 5 AS cents;
        COPY (SELECT id, cents / 100 AS amount FROM orders) TO 'o.parquet'
    """
    load = "CREATE TABLE revenue AS SELECT sum(amount) AS total FROM 'o.parquet'"
    for database, sql in (("shop.duckdb", extract), ("mart.duckdb", load)):
        result = python(run, database, url, sql)
        assert (result.returncode, result.stderr) == (0, "")

    con = on("laptop")
    expected = ["o.parquet.amount>revenue.total", "orders.cents>o.parquet.amount"]
    assert edges(con, "trace_lineage('mart.revenue.total', 'UPSTREAM')") == expected
    assert edges(con, "trace_lineage('shop.orders.cents', 'DOWNSTREAM')") == expected
    assert up(con, "mart.revenue") == ["o.parquet>revenue", "orders>o.parquet"]
    shown = CliRunner().invoke(main, ["show", "mart.duckdb", "revenue.total", "--history", url])
    assert "shop.main.orders.cents" in shown.output


def test_a_killed_process_s_objects_in_memory_are_dropped_by_the_next(on, url):
    code = """
import os, sys, lineage_db
con = lineage_db.connect(history=sys.argv[1])
con.execute("CREATE TABLE a(x INT); CREATE TEMP TABLE tmp AS FROM a; COPY tmp TO 'a.csv'")
con.lineage.flush()
if os.fork() == 0:
    with lineage_db.connect("child.duckdb", history=sys.argv[1]) as own:
        own.execute("CREATE TABLE t AS FROM 'a.csv'")
else:
    os.wait()
os._exit(0)
"""
    assert python(code, url).returncode == 0
    nodes = """
        SELECT object_name, dropped_us IS NOT NULL FROM system_history.lineage_nodes
        WHERE domain = 'TABLE' ORDER BY 1
    """
    assert on("elsewhere").sql(nodes).fetchall() == [("a", False), ("t", False), ("tmp", False)]
    assert on("here").sql(nodes).fetchall() == [("a", True), ("t", False)]
