"""A server that is down, silent or wrong costs no statement and no lineage, and the password stays secret."""

import logging
import sys
import threading

import duckdb
import pytest
from support import down, gaps, up

from lineage_db.errors import LineageError
from lineage_db.recording.postgres import backend
from lineage_db.recording.postgres.address import Address


def builds(con):
    return dict(con.sql("SELECT object_name, build FROM system_history.lineage_objects").fetchall())


def test_lineage_waits_for_the_server_across_restarts(on, server, state, caplog, warnings):
    caplog.set_level(logging.DEBUG)
    server.stop()
    with on("alpha", "shop.duckdb") as con:
        con.execute("CREATE TABLE a AS SELECT 1 AS x; CREATE TABLE b AS FROM a; CREATE VIEW v AS FROM b")
        with pytest.raises(LineageError, match=r"not up to date.*127\.0\.0\.1") as refusal:
            up(con, "b")
    with on("alpha", "shop.duckdb") as con:
        con.execute("ALTER TABLE a RENAME TO raw; CREATE TABLE c AS FROM b")
        assert con.sql("FROM c").fetchall() == [(1,)]
    assert all("lineage waits in" in text for text in warnings())
    assert len(list(state.rglob("*.lineage"))) == len(warnings()) == 2
    stored = b"".join(bytes(path) + path.read_bytes() for path in state.rglob("*") if path.is_file())
    assert server.password not in f"{stored}{caplog.text}{refusal.value}"

    server.start()
    on("alpha").close()  # any connection from that machine delivers
    assert list(state.rglob("*.lineage")) == []
    con = on("beta")
    assert down(con, "shop.raw.x", "COLUMN") == ["b.x>c.x", "b.x>v.x", "raw.x>b.x"]
    assert gaps(con) == []


def test_an_old_journal_is_not_held_against_a_catalog_that_has_moved_on(on, url, server, no_worker):
    with on("alpha", "shop.duckdb") as con:
        con.execute("CREATE TABLE a(x INT); CREATE TABLE t AS FROM a; CREATE VIEW v AS FROM t")
    for sql in ("ALTER TABLE t ADD y INT", "ALTER TABLE t RENAME x TO z"):
        with on("alpha", "shop.duckdb", history=url.replace(server.password, "expired")) as con:
            con.execute(sql)
    con = on("alpha", "shop.duckdb")
    assert (up(con, "v.z", "COLUMN"), gaps(con)) == (["a.x>t.z", "t.z>v.z"], [])


def test_statements_do_not_wait_for_a_silent_server(on, url, relay):
    con = on("alpha", "shop.duckdb", history=f"{relay.url(url)}?connect_timeout=600")
    con.execute("CREATE TABLE a(x INT)")
    con.lineage.flush()
    relay.flowing.clear()
    asking = threading.Thread(target=con.cursor().lineage.flush)
    asking.start()
    con.execute("CREATE TABLE b AS FROM a; CHECKPOINT; ATTACH 'lake.duckdb'; CREATE TABLE lake.c AS FROM b")
    con.execute("DETACH lake; EXPORT DATABASE 'dump'")
    assert asking.is_alive()
    relay.flowing.set()
    asking.join()
    assert down(on("beta"), "shop.a") == ["a>b", "b>c"]


def test_a_query_gives_up_on_a_silent_server(on, url, relay, no_worker):
    con = on("alpha", "shop.duckdb", history=f"{relay.url(url)}?connect_timeout=1")
    con.execute("CREATE TABLE a(x INT)")
    con.lineage.flush()
    relay.flowing.clear()
    con.execute("CREATE TABLE b AS FROM a")
    with pytest.raises(duckdb.Error, match="did not answer within 1 s"):
        up(con, "b")
    relay.flowing.set()
    assert up(con, "b") == ["a>b"]


def test_closing_waits_a_timeout_out_only_once(on, url, relay, no_worker, warnings):
    relay.flowing.clear()
    for table, seconds in (("a(x INT)", 2), ("b AS FROM a", 600)):
        with on("alpha", "shop.duckdb", history=f"{relay.url(url)}?connect_timeout={seconds}") as con:
            con.execute(f"CREATE TABLE {table}")
    assert warnings()[1].endswith("did not answer within 1 s")
    relay.flowing.set()
    assert up(on("alpha", history=relay.url(url)), "shop.b") == ["a>b"]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_commit_whose_answer_is_lost_is_not_applied_again(on, url, relay, no_worker, restarts):
    con = on("alpha", "shop.duckdb", history=relay.url(url))
    con.lineage.flush()
    con.execute("CREATE TABLE a(x INT); CREATE TABLE b AS FROM a; CREATE OR REPLACE TABLE b AS FROM a")
    relay.loses_an_answer = True
    if restarts:
        con.close()
        con = on("alpha", "shop.duckdb", history=relay.url(url))
    else:
        with pytest.raises(LineageError):
            con.lineage.flush()
    assert not relay.loses_an_answer
    assert builds(con) == {"shop.main.a": 1, "shop.main.b": 2}


def test_a_long_outage_is_kept_on_disk_and_not_in_memory(on, url, relay, state, monkeypatch, no_worker):
    monkeypatch.setattr(backend, "_MAX_IN_MEMORY", 4)
    monkeypatch.setattr(backend, "_SEGMENT_STEP", 3)
    con = on("alpha", "shop.duckdb", history=f"{relay.url(url)}?connect_timeout=1")
    con.execute("CREATE TEMP TABLE tmp AS FROM range(1); CREATE TABLE a(x INT); INSERT INTO tmp FROM a")
    con.execute("CREATE OR REPLACE TABLE b AS FROM a;" * 4)
    relay.flowing.clear()
    con.execute("ATTACH ':memory:' AS other; DETACH other")  # which wakes the courier
    for _ in range(600):
        if len(list(state.rglob("*.lineage"))) == 2:
            break
        threading.Event().wait(0.05)
    assert len(list(state.rglob("*.lineage"))) == 2
    con.execute("CREATE TABLE c AS FROM tmp")
    relay.flowing.set()
    assert down(con, "a") == ["a>b", "a>c"]
    assert builds(con)["shop.main.b"] == 4


@pytest.mark.parametrize(
    ("login", "cause"),
    [
        ("lineage:hunter2", "password authentication failed"),
        ("lineage:hun@ter2", "malformed"),
        ("lineage:hun/ter2", "malformed"),
        ("lineage:hun%zzter2", "malformed"),
    ],
)
def test_a_bad_login_is_explained_without_the_password(on, url, server, caplog, login, cause):
    caplog.set_level(logging.DEBUG)
    with on("alpha", history=url.replace(f"lineage:{server.password}", login)) as con:
        assert con.execute("CREATE TABLE a AS SELECT 1; FROM a").fetchall() == [(1,)]
        with pytest.raises(LineageError, match=cause) as refusal:
            con.lineage.flush()
    assert cause in caplog.text
    assert "ter2" not in f"{caplog.text}{refusal.value}"


def test_a_missing_extra_is_named(on, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with on("alpha") as con, pytest.raises(LineageError, match=r"lineage-db\[postgres\]"):
        con.lineage.flush()


def test_a_newer_format_is_refused(on, url):
    import psycopg

    con = on("alpha")
    con.lineage.flush()
    with psycopg.connect(url) as connection:
        connection.execute("UPDATE lineage_db.format SET version = version + 1")
    with pytest.raises(LineageError, match="upgrade lineage-db"):
        con.lineage.flush()


def test_journals_go_only_to_the_database_that_they_were_meant_for(monkeypatch):
    def key(url):
        return Address(url).key

    assert key("postgresql://a:x@db/one") == key("postgres://b:y@db/one?sslmode=require")
    others = ("postgresql://db/two", "postgresql://db:6432/one", "postgresql://db/one?host=other")
    assert len({key("postgresql://db/one"), *map(key, others)}) == 4
    assert key("postgresql://a@db") != key("postgresql://b@db")
    before = key("postgresql://")
    monkeypatch.setenv("PGHOST", "elsewhere")
    assert key("postgresql://") != before
