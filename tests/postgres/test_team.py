"""Several machines, one history: whose objects are whose, and what each sees of the others'."""

import shutil
import threading
import time
from datetime import timedelta

import duckdb
import pytest
from support import down, gaps, up

import lineage_db
from lineage_db.capture import access
from lineage_db.engine.databases import Database
from lineage_db.errors import LineageError
from lineage_db.history.events import Wrote
from lineage_db.model import LineageKind, ObjectKind, QueryLineage, Relation, Source, Target
from lineage_db.recording.postgres import server as protocol


def objects(con):
    return con.sql("SELECT object_name, status FROM system_history.lineage_objects ORDER BY ALL").fetchall()


def on_server(url, sql):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        result = connection.execute(sql)
        return result.fetchall() if result.description else None


def test_one_path_on_two_hosts_is_two_databases(on, folder):
    with on("alpha", "shop.duckdb") as con:
        con.execute("CREATE TABLE a(x INT); CREATE TABLE t AS FROM a")
    (folder / "shop.duckdb").unlink()
    con = on("beta", "shop.duckdb")
    con.execute("CREATE TABLE b(x INT); CREATE TABLE t AS FROM b")

    assert up(con, "shop.main.t") == ["b>t"]
    assert up(con, '"shop@alpha".main.t.x', "COLUMN") == ["a.x>t.x"]
    assert objects(con) == [
        ('"shop@alpha".main.a', "ACTIVE"),
        ('"shop@alpha".main.t', "ACTIVE"),
        ("shop.main.b", "ACTIVE"),
        ("shop.main.t", "ACTIVE"),
    ]
    assert gaps(con) == []
    onlooker = on("gamma")
    assert up(onlooker, '"shop@beta".t') == ["b>t"]
    with pytest.raises(duckdb.Error, match="no table is named"):
        up(onlooker, "shop.main.t")


def test_databases_in_memory_are_their_process_s_own(on):
    first, second = on("alpha"), on("alpha")
    first.execute("CREATE TABLE a(x INT); CREATE TABLE t AS FROM a; COPY t TO 'first.csv'")
    second.execute("CREATE TABLE b(x INT); CREATE TABLE t AS FROM b")
    assert up(first, "t") == ["a>t"]
    assert up(second, "t") == ["b>t"]
    second.close()
    first.close()

    con = on("beta")
    traced = "SELECT source_object_name, source_status FROM trace_lineage('first.csv', 'UPSTREAM')"
    assert [(name.rpartition(".")[2], status) for name, status in con.sql(traced).fetchall()] == [
        ("t", "DROPPED"),
        ("a", "DROPPED"),
    ]
    assert [status for _, status in objects(con)].count("ACTIVE") == 1


def test_a_temporary_table_outlives_other_writers(on, url):
    con = on("alpha", "shop.duckdb")
    con.execute("CREATE TABLE a(x INT); CREATE TEMP TABLE tmp AS FROM a")
    con.lineage.flush()
    with on("alpha", "other.duckdb") as other:
        other.execute("CREATE TABLE b(x INT); CREATE TEMP TABLE tmp AS FROM b")
    con.execute("CREATE TABLE t AS FROM tmp")
    assert up(con, "t.x", "COLUMN") == ["a.x>t.x"]
    con.close()
    transient = """SELECT count(*) FROM lineage_db.records WHERE record LIKE '%"transient":true%'"""
    assert on_server(url, transient) == [(0,)]


def test_each_host_answers_for_its_own_file_only(on):
    with on("alpha", "shop.duckdb") as con:
        con.execute("CREATE TABLE a(x INT); CREATE TABLE t AS FROM a; CREATE VIEW v AS FROM t")
    with duckdb.connect("shop.duckdb") as plain:
        plain.execute("DROP TABLE a; CREATE TABLE unseen(x INT)")
    other = on("beta", "mart.duckdb")
    other.execute("CREATE TABLE t(y INT); DROP TABLE t")
    assert up(other, "shop.v") == ["a>t", "t>v"]

    assert gaps(on("alpha", "shop.duckdb")) == [("OUTSIDE_CHANGE", "a"), ("UNKNOWN_ORIGIN", "unseen")]
    assert up(other, "shop.v") == ["t>v"]


def test_a_view_changed_just_before_detach_is_derived_at_the_next_attach(on, no_worker):
    con = on("alpha", "shop.duckdb")
    con.execute("ATTACH 'lake.duckdb'; CREATE TABLE lake.t(x INT); CREATE VIEW lake.v AS FROM lake.t")
    con.lineage.flush()
    con.execute("ALTER TABLE lake.t ADD y INT")
    con.execute("DETACH lake")
    con.lineage.flush()
    con.execute("ATTACH 'lake.duckdb'")
    assert up(con, "lake.v.y", "COLUMN") == ["t.y>v.y"]


def test_an_external_table_is_one_node_under_each_host_s_own_alias(on, monkeypatch):
    def attach(con, alias):
        """As ATTACH would, for which DuckDB needs an extension that is not bundled."""
        database = Database(alias, "postgres", "postgres://dw:5432/sales")
        databases = access.session_of(con).catalog(con).databases()
        monkeypatch.setitem(databases, alias, database)
        return Relation(alias, "public", "orders", catalog_type="postgres", location=database.location)

    def copy(con, source, target):
        lineage = QueryLineage(LineageKind.DML, (Target(target, (Source(source),)),))
        access.report(con, "INSERT", [Wrote(lineage)])
        con.lineage.flush()

    writer, reader = on("alpha"), on("beta")
    copy(writer, Relation("", "", "/in.csv", ObjectKind.STAGE), attach(writer, "dw"))
    copy(reader, attach(reader, "pg"), Relation("", "", "/out.csv", ObjectKind.STAGE))
    for con, name in ((writer, "dw.public.orders"), (reader, "pg.public.orders")):
        assert objects(con) == [("/in.csv", "ACTIVE"), ("/out.csv", "ACTIVE"), (name, "ACTIVE")]
        assert up(con, name) == ["/in.csv>public.orders"]
    assert up(on("gamma"), "/out.csv", "STAGE") == ["/in.csv>public.orders", "public.orders>/out.csv"]


def test_a_connection_without_external_access_records_too(on):
    with on("alpha", "shop.duckdb", config={"enable_external_access": False}) as con:
        con.execute("CREATE TABLE a(x INT); CREATE TABLE t AS FROM a")
    with on("alpha", "shop.duckdb") as con:
        con.execute("SET enable_external_access = false; CREATE TABLE u AS FROM t")
    assert up(on("beta"), "shop.u") == ["a>t", "t>u"]


def test_a_delivery_in_the_middle_of_a_migration_changes_nothing(on, monkeypatch, no_worker):
    con = on("alpha", "shop.duckdb")
    con.execute("CREATE TABLE a(x INT); CREATE TABLE t AS FROM a; CREATE VIEW v AS FROM t")
    con.lineage.flush()
    recorder = access.session_of(con).recorder
    take_events, taken, renamed = recorder._queue.take, threading.Event(), threading.Event()

    def take_and_linger():
        events = take_events()
        taken.set()
        renamed.wait(60)
        return events

    monkeypatch.setattr(recorder._queue, "take", take_and_linger)
    con.execute("ALTER TABLE t ADD y INT")
    recorder.request_flush()
    assert taken.wait(60)
    con.execute("ALTER TABLE t RENAME x TO z")
    renamed.set()
    assert (up(con, "v.z", "COLUMN"), gaps(con)) == (["a.x>t.z", "t.z>v.z"], [])


def test_lineage_reaches_the_team_while_its_writer_is_idle(on):
    writer, reader = on("alpha", "shop.duckdb"), on("beta")
    writer.execute("CREATE TABLE a(x INT); CREATE TABLE t AS FROM a")
    deadline = time.monotonic() + 60
    while not objects(reader) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert up(reader, "shop.t") == ["a>t"]


def test_a_reader_fetches_only_what_is_new_even_after_a_restart(on, url, relay):
    writer = on("alpha", "shop.duckdb")
    writer.execute("CREATE TABLE a(x INT);" + "".join(f"CREATE TABLE t{n} AS FROM a;" for n in range(100)))
    writer.lineage.flush()
    with on("beta", history=relay.url(url)) as reader:
        assert len(down(reader, "shop.a")) == 100
    everything, relay.bytes_from_server = relay.bytes_from_server, 0
    writer.execute("DROP TABLE t0; CREATE TABLE last AS FROM t1")
    writer.lineage.vacuum()

    found = down(on("beta", history=relay.url(url)), "shop.a")
    assert ("t1>last" in found, "a>t0" in found, len(found)) == (True, False, 100)
    assert relay.bytes_from_server < everything / 10


def test_a_replica_too_old_to_catch_up_starts_afresh(on, url, monkeypatch):
    writer, reader = on("alpha", "shop.duckdb"), on("beta")
    writer.execute("CREATE TABLE a(x INT); CREATE TABLE t AS FROM a")
    writer.lineage.flush()
    assert len(objects(reader)) == 2
    monkeypatch.setattr(protocol, "_CATCH_UP_US", 0)
    writer.execute("DROP TABLE t")
    writer.lineage.vacuum()
    writer.execute("CREATE TABLE u AS FROM a")
    writer.lineage.flush()

    assert on_server(url, "SELECT count(*) FROM lineage_db.records WHERE record IS NULL") == [(0,)]
    assert objects(reader) == [("shop.main.a", "ACTIVE"), ("shop.main.u", "ACTIVE")]


def test_a_history_removed_on_the_server_is_gone_from_replicas(on, url):
    con = on("alpha", "shop.duckdb")
    con.execute("CREATE TABLE a(x INT); CREATE TABLE t AS FROM a")
    assert up(con, "t") == ["a>t"]
    with pytest.raises(LineageError, match="DROP SCHEMA lineage_db CASCADE"):
        con.lineage.remove()
    on_server(url, "DROP SCHEMA lineage_db CASCADE")
    con.execute("CREATE TABLE u AS FROM t")
    assert up(con, "u") == ["t>u"]


def test_a_damaged_or_missing_replica_is_loaded_again(on, state):
    with on("alpha", "shop.duckdb") as con:
        con.execute("CREATE TABLE a(x INT); CREATE TABLE t AS FROM a")
    (replica,) = state.rglob("*.duckdb")
    replica.write_bytes(b"not a database" * 1000)
    with on("alpha", "shop.duckdb") as con:
        assert up(con, "t") == ["a>t"]
    shutil.rmtree(state / "alpha")
    (state / "alpha").write_text("a file, where the folder should be")
    con = on("alpha", "shop.duckdb")
    con.execute("CREATE TABLE u AS FROM t")
    assert up(con, "u") == ["a>t", "t>u"]


def test_settings_and_named_stages_are_the_team_s(on, folder):
    first, second = on("alpha"), on("beta", "shop.duckdb")
    first.lineage.define_stage("landing", folder / "in")
    first.lineage.set_retention(timedelta(microseconds=1))
    (folder / "in").mkdir()
    second.execute("CREATE TABLE a AS SELECT 1 x; COPY a TO 'in/a.csv'; CREATE TABLE t AS FROM 'in/a.csv'")
    assert up(second, "t") == ["landing>t"], "the team's retention has expired the COPY"


def test_the_server_keeps_no_more_runs_than_a_file_does(on, url, monkeypatch):
    monkeypatch.setitem(protocol.BOUNDS, "lineage_runs", ("ended_us", 3))
    con = on("alpha")
    con.execute("CREATE TABLE a(x INT);" + "".join(f"CREATE TABLE t{n} AS FROM a;" for n in range(6)))
    con.lineage.flush()
    stored = on_server(url, "SELECT record_key FROM lineage_db.records WHERE record_table = 'lineage_runs'")
    assert len(stored) == 3
    assert (
        sorted(stored)
        == con.sql("SELECT record_key::TEXT FROM system_history.lineage_runs ORDER BY 1").fetchall()
    )


def test_a_role_that_may_only_read_can_ask(on, url, server):
    with on("alpha", "shop.duckdb") as con:
        con.execute("CREATE TABLE a(x INT); CREATE TABLE t AS FROM a")
    on_server(url, "CREATE ROLE analyst LOGIN PASSWORD 'p@ss/word' IN ROLE pg_read_all_data")
    reader = on("beta", history=url.replace(f"lineage:{server.password}", "analyst:p%40ss%2Fword"))
    assert up(reader, "shop.t") == ["a>t"]


def test_threads_write_ask_and_checkpoint_at_once(on, warnings):
    con = on("alpha", "shop.duckdb")
    con.execute("CREATE TABLE a(x INT)")
    answers = {}

    def work(number):
        with con.cursor() as cursor:
            cursor.execute(f"CREATE TABLE t{number} AS FROM a")
            answers[number] = up(cursor, f"t{number}")

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    con.execute("CHECKPOINT")
    assert answers == {number: [f"a>t{number}"] for number in range(4)}
    assert (gaps(con), warnings()) == ([], [])


def test_the_variable_is_enough_and_closing_leaves_nothing_behind(url, state, monkeypatch):
    monkeypatch.setenv("LINEAGE_DB_HISTORY", url)
    threads = set(threading.enumerate())
    with lineage_db.connect("shop.duckdb") as con:
        con.execute('CREATE TABLE a(x INT); CREATE TABLE "it\'s 100% é" AS FROM a')
        assert con.sql("SHOW DATABASES").fetchall() == [("shop",)]
    assert set(threading.enumerate()) <= threads
    assert list(state.rglob("*.lineage")) == []
    with duckdb.connect("shop.duckdb") as plain:
        assert plain.sql("SELECT count(*) FROM duckdb_tables()").fetchall() == [(2,)]
    with lineage_db.connect() as con:
        assert down(con, "shop.a") == ['a>"it\'s 100% é"']
