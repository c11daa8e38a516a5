"""Whatever goes wrong in a call of ours, the user's work is as on plain DuckDB, and no write goes unrecorded.

The quick test takes a seeded sample of the calls. The slow one takes every call with one fault after the
other, and LINEAGE_DB_TEST_FAULTS=all with every fault.
"""

import gc
import os
import random
import shutil
import signal
import tempfile
import threading
import time
from contextlib import suppress

import duckdb
import pytest
from lifecycle.faults import FAULTS, Injector
from support import down, gaps, only_duckdb_2, up

import lineage_db
from lineage_db.capture.access import session_of
from lineage_db.engine import compat

pytestmark = pytest.mark.slow

SETUP = """
CREATE TABLE s AS SELECT 1 AS a; CREATE TABLE other AS SELECT 7 AS a; CREATE VIEW v AS FROM s;
CREATE TABLE filled(a INT); CREATE TABLE summed(a INT); CREATE TABLE late(a INT);
CREATE TABLE rebuilt AS FROM other; CREATE TABLE old AS FROM s
"""
#: The user's work: statements that stand or fall together, and the source of each table that they write.
WORK = [
    (["INSERT INTO filled SELECT a + 1 FROM s"], {"filled": "s"}),
    (["CREATE OR REPLACE TABLE rebuilt AS FROM s"], {"rebuilt": "s"}),
    (
        ["BEGIN", "CREATE TABLE made AS FROM v", "INSERT INTO summed SELECT sum(a) FROM made", "COMMIT"],
        {"made": "v", "summed": "made"},
    ),
    (["ALTER TABLE old RENAME TO renamed"], {"renamed": "s"}),
    (["flush"], {}),
    (["INSERT INTO late FROM other"], {"late": "other"}),
    (["close"], {}),
]
TABLES = [table for _, written in WORK for table in written]


def contents(con):
    existing = {name for (name,) in con.execute("SHOW TABLES").fetchall()}
    return {table: con.execute(f"FROM {table}").fetchall() if table in existing else None for table in TABLES}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A prepared file; and on plain DuckDB, each statement's result and the tables before and after."""
    path = tmp_path_factory.mktemp("prepared") / "shop.duckdb"
    with lineage_db.connect(path) as con:
        con.execute(SETUP)
    with duckdb.connect() as con:
        before = contents(con.execute(SETUP))
        statements = [sql for unit, _ in WORK for sql in unit if sql not in ("flush", "close")]
        results = {sql: con.execute(sql).fetchall() for sql in statements}
        return path, results, before, contents(con)


def run_work(plain, injector):
    """Returns, for each unit of work, the exception that ended it."""
    os.chdir(tempfile.mkdtemp(dir=plain[0].parent))  # a new path, so that no earlier trial's fetches count
    con = lineage_db.connect(shutil.copy(plain[0], "."))
    con.execute("FROM rebuilt").fetchall()
    garbage = [con.cursor()]
    garbage.append(garbage)
    del garbage
    raised = []
    with injector.installed():
        for statements, _ in WORK:
            try:
                for sql in statements:
                    if sql in ("flush", "close"):
                        (con.close if sql == "close" else con.lineage.flush)()
                    else:
                        assert con.execute(sql).fetchall() == plain[1][sql]
                raised.append(None)
            except (KeyboardInterrupt, duckdb.Error, OSError) as error:
                raised.append(type(error))
                with suppress(duckdb.Error):
                    con.close() if statements == ["close"] else con.execute("ROLLBACK")
            if statements != ["close"]:
                at, injector.at = injector.at, None
                calls = list(injector.calls)
                assert not compat.in_transaction(con)
                injector.at, injector.calls = at, calls
    return raised


def check(plain, injector):
    _, _, before, after = plain
    raised = run_work(plain, injector)
    if injector.fault.startswith("ctrl-c"):
        assert raised.count(KeyboardInterrupt) == injector.has_fired, "Ctrl-C is heard, once"
    with lineage_db.connect("shop.duckdb") as con:
        now = contents(con)
        recorded = "SELECT source_object_name[11:], target_object_name[11:] FROM system_history.lineage"
        edges, unknown = set(con.execute(recorded).fetchall()), {name for _, name in gaps(con)}
    for (statements, written), error in zip(WORK, raised, strict=True):
        # A failure of ours reaches the user only from `flush()`, or if it has aborted their transaction.
        may_fail = statements == ["flush"] or (
            len(statements) > 1 and injector.fault in ("interrupt", "io error")
        )
        assert error in (None, KeyboardInterrupt) or may_fail, statements
        is_done = all(now[table] == after[table] for table in written)
        assert is_done or (error and all(now[table] == before[table] for table in written)), statements
        for table, source in written.items():
            if is_done:
                assert (source, table) in edges or table in unknown, f"{table} has no edge and no gap"
                assert (source, table) in edges or error or injector.fault in ("interrupt", "io error")
            else:
                assert (source, table) not in edges, f"{table} was not written"
    assert os.listdir() == ["shop.duckdb"] or injector.fault != "collector"
    os.remove("shop.duckdb")


def trials(plain):
    """For each place that calls DuckDB or the file system: the numbers of its calls, and its faults."""
    for _ in range(2):  # the first run fills the caches of this process
        injector = Injector()
        assert run_work(plain, injector) == [None] * len(WORK)
    assert {kind for kind, _ in injector.calls} == set(FAULTS)
    return [(at, place, FAULTS[kind]) for at, (kind, place) in enumerate(injector.calls)]


def failures(plain, chosen):
    found = []
    gc.disable()  # or it would run at moments that the test does not choose
    try:
        for at, place, fault in chosen:
            try:
                check(plain, Injector(at, fault))
            except (AssertionError, duckdb.Error, OSError) as error:
                found.append(f"{fault} at call {at}, {place}: {str(error).splitlines()[0]}")
    finally:
        gc.enable()
    return found


def test_a_sample_of_faults(folder, plain):
    chance = random.Random(13)
    chosen = [(at, place, chance.choice(faults)) for at, place, faults in chance.sample(trials(plain), 12)]
    assert not (found := failures(plain, chosen)), "\n".join(found)


@pytest.mark.long
@pytest.mark.parametrize("part", range(4))
def test_a_fault_at_every_call(folder, plain, part):
    is_long = os.environ.get("LINEAGE_DB_TEST_FAULTS") == "all"
    chosen = [
        (at, place, fault)
        for at, place, faults in trials(plain)[part::4]
        for fault in (faults if is_long else [faults[(at + at // 4) % len(faults)]])
    ]
    assert not (found := failures(plain, chosen)), "\n".join(found)


def test_an_interrupt_never_reaches_our_lookups(con, monkeypatch):
    """It is meant for the user's query. Once that has ended, plain DuckDB ignores it too."""
    reached = []
    con.execute("CREATE TABLE t(a INT); BEGIN")
    signature = compat.table_signature

    def interrupted(*arguments):
        session = session_of(con)
        session.interrupts.request(lambda: reached.append(True))
        return signature(*arguments)

    monkeypatch.setattr(compat, "table_signature", interrupted)
    con.execute("INSERT INTO t SELECT a FROM src")
    con.execute("COMMIT")
    assert (reached, con.execute("FROM t").fetchall(), up(con, "t")) == ([], [(1,)], ["src>t"])


def test_a_long_statement_can_be_interrupted(con):
    stop = threading.Event()

    def interrupt():
        while not stop.wait(0.05):
            con.interrupt()

    thread = threading.Thread(target=interrupt)
    thread.start()
    try:
        with pytest.raises(duckdb.InterruptException):
            con.execute("CREATE TABLE t AS SELECT sum(a + range) AS n FROM src, range(100000000000)")
    finally:
        stop.set()
        thread.join()
    assert (down(con, "src"), gaps(con)) == ([], [])


@pytest.mark.skipif(not hasattr(signal, "SIGALRM"), reason="Windows has no alarms")
def test_a_signal_handlers_exception_is_not_taken_for_ours(con, monkeypatch):
    def time_out(*_):
        raise TimeoutError

    from lineage_db import planner

    plan, alarms = planner.plan, [signal.SIGALRM]

    def slow_plan(*arguments):
        while alarms:
            signal.raise_signal(alarms.pop())
            time.sleep(1)
        return plan(*arguments)

    monkeypatch.setattr(planner, "plan", slow_plan)
    previous = signal.signal(signal.SIGALRM, time_out)
    try:
        with pytest.raises(TimeoutError):
            con.execute("CREATE TABLE t AS FROM src")
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert (up(con, "t"), gaps(con)) == (["src>t"], [])


def test_a_copy_over_the_folder_that_its_view_reads_keeps_the_transaction(con):
    con.execute("COPY (SELECT a, 1 AS p FROM src) TO 'd' (FORMAT parquet, PARTITION_BY p)")
    con.execute("CREATE VIEW v AS FROM 'd/*/*.parquet'; BEGIN; CREATE TABLE t AS SELECT a FROM src")
    con.execute("COPY (FROM v WHERE a > 5) TO 'd' (FORMAT parquet, PARTITION_BY p, OVERWRITE); COMMIT")
    assert con.execute("FROM t").fetchall() == [(1,)] and up(con, "t") == ["src>t"]


@only_duckdb_2
def test_a_statement_that_we_do_not_know_is_a_gap(con, monkeypatch):
    from lineage_db.text import statements

    monkeypatch.delitem(statements._READERS, "MERGE")
    con.execute("CREATE TABLE t(a INT)")
    con.execute(
        "MERGE /* a new kind */ INTO t USING src ON false WHEN NOT MATCHED THEN INSERT VALUES (src.a)"
    )
    assert ("UNPARSED_SQL", None) in gaps(con)
