"""A delivery works without the server's lock, over records that wait in memory. It must lose nothing."""

import pytest
from support import up

from lineage_db.recording.postgres import overlay
from lineage_db.recording.postgres.replica import Replica
from lineage_db.recording.postgres.server import Server

pytestmark = pytest.mark.usefixtures("no_worker")


def deliver(con, *statements):
    for statement in statements:
        con.execute(statement)
        con.lineage.flush()


def settled(con):
    """A connection's first deliveries compare the whole catalog, under the lock."""
    deliver(con, "CREATE TABLE a(x INT)", "CREATE TABLE b AS FROM a", "COPY a TO 'old.csv'")
    return con


def count_locks(monkeypatch, con, statement, meanwhile):
    """Deliver a statement, with `meanwhile` happening just before it asks for the lock."""
    writing, calls = Server.writing, []

    def overtaken(server, *arguments):
        calls.append(server)
        if len(calls) == 1:
            meanwhile()
        return writing(server, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Server, "writing", overtaken)
        deliver(con, statement)
    return calls.count(calls[0])


def test_a_delivery_starts_again_only_if_another_changed_what_it_looked_up(on, monkeypatch):
    alpha, beta = settled(on("alpha", "shop.duckdb")), settled(on("beta", "mart.duckdb"))

    def race(ours, theirs):
        return count_locks(monkeypatch, alpha, ours, lambda: deliver(beta, theirs))

    assert race("CREATE TABLE c AS FROM b", "CREATE TABLE c AS FROM b") == 1
    # A record that it found, and one that it looked for in vain.
    assert race("CREATE TABLE d AS FROM 'old.csv'", "COPY b TO 'old.csv'") == 2
    assert race("COPY c TO 'new.csv'", "COPY c TO 'new.csv'") == 2

    assert up(beta, "shop.main.c") == up(alpha, "mart.main.c") == ["a>b", "b>c"]
    [(source,)] = alpha.sql(
        "SELECT source_object_name FROM get_lineage('new.csv', 'STAGE', 'UPSTREAM', 1)"
    ).fetchall()
    assert source == "mart.main.c", "the later write stands, though it was delivered first"


def test_a_delivery_starts_again_if_a_record_that_it_found_is_gone(on, monkeypatch):
    alpha, beta = settled(on("alpha", "shop.duckdb")), on("beta")
    deliver(alpha, "CREATE TABLE gone AS FROM a", "DROP TABLE gone")

    assert count_locks(monkeypatch, alpha, "CREATE TABLE gone AS FROM b", beta.lineage.vacuum) == 2
    assert up(alpha, "gone") == ["a>b", "b>gone"]


@pytest.mark.parametrize(("limit", "writes"), [(None, 0), ("_FULL", 3), ("_MAX_RECEIVED", 3)])
def test_records_wait_in_memory_until_they_are_many_or_asked_for(on, monkeypatch, limit, writes):
    con = settled(on("alpha", "shop.duckdb"))
    applied, apply = [], Replica.apply
    monkeypatch.setattr(Replica, "apply", lambda *arguments: applied.append(apply(*arguments)))
    if limit:
        monkeypatch.setattr(overlay, limit, 1)

    deliver(
        con, "CREATE OR REPLACE TABLE b AS FROM a", "ALTER TABLE b RENAME TO c", "CREATE TABLE b AS FROM c"
    )

    assert len(applied) == writes
    assert up(con, "b.x", "COLUMN") == ["a.x>c.x", "c.x>b.x"]
    assert con.sql("SELECT max(build) FROM system_history.lineage_objects").fetchall() == [(2,)]
