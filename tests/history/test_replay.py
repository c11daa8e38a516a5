"""Any batching, order or repetition gives the same history."""

import json

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lineage_db
from lineage_db.history import schema
from lineage_db.history.ids import derive
from lineage_db.history.records import Change, Edge
from lineage_db.history.store import Store, log_row

pytestmark = pytest.mark.slow


def edge_change(number, text):
    """A tombstone if `text` is None."""
    key = derive(number)
    flow = {"source_id": derive("s"), "target_id": derive(text), "subtype": "IDENTITY", "masking": False}
    edge = Edge(key, derive("a"), derive("b", number), "DML", column_flows=[flow], query_text=text)
    return Change(Edge.TABLE, key, None if text is None else edge.fields())


@pytest.fixture(scope="module")
def store():
    with duckdb.connect() as con:
        for statement in schema.create_tables("memory"):
            con.execute(statement)
        yield Store(con, "memory")


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.none() | st.text(max_size=5)), min_size=1, max_size=10),
    st.data(),
)
def test_the_newest_version_wins_however_the_log_arrives(store, writes, data):
    log = [(version, edge_change(*write)) for version, write in enumerate(writes)]
    arriving = data.draw(st.permutations(log + data.draw(st.lists(st.sampled_from(log), max_size=5))))
    store.run("DELETE FROM system_history.log_history; DELETE FROM system_history.lineage_unresolved")
    while arriving:
        size = data.draw(st.integers(1, len(arriving)))
        store.write_rows([log_row(*each) for each in arriving[:size]])
        arriving = arriving[size:]
    stored = store.run(
        "SELECT record_key::VARCHAR, query_text, map_keys(target_to_source_columns)[1]::VARCHAR"
        " FROM system_history.lineage_unresolved"
    )
    newest = [
        (derive(number), text, derive(text)) for number, text in dict(writes).items() if text is not None
    ]
    assert sorted(stored) == sorted(newest)


SCRIPT = [
    "CREATE TABLE a(x INT, y INT)",
    "CREATE TABLE b AS SELECT x + y AS s FROM a",
    "CREATE TEMP TABLE w AS FROM b",
    "CREATE TABLE c AS SELECT s FROM w WHERE s > 0",
    "CREATE VIEW v AS FROM b",
    "CREATE TABLE b_new AS SELECT y AS s FROM a",
    "ALTER TABLE b RENAME TO b_old",
    "ALTER TABLE b_new RENAME TO b",
    "DROP TABLE b_old",
    "INSERT INTO c SELECT s FROM v",
    "ALTER TABLE a RENAME y TO z",
    "CREATE OR REPLACE TABLE c AS SELECT s * 2 AS s FROM c",
]


def traced_after(flushes):
    with lineage_db.connect() as con:
        for position, statement in enumerate(SCRIPT):
            con.execute(statement)
            if position in flushes:
                con.lineage.flush()
        rows = con.execute(
            "SELECT * EXCLUDE (process, source_id, target_id), process FROM trace_lineage('c.s', 'UPSTREAM')"
        ).fetchall()
        return [(*row[:-1], json.loads(row[-1])["query_text"]) for row in rows]


@pytest.fixture(scope="module")
def in_one_batch():
    rows = traced_after(set())
    assert {(row[2], row[3]) for row in rows} == {
        ("memory.main.b", "s"),
        ("memory.main.v", "s"),
        ("memory.main.a", "z"),
    }
    return rows


@settings(max_examples=6)
@given(flushes=st.sets(st.integers(0, len(SCRIPT) - 1), min_size=1))
def test_when_events_are_flushed_does_not_matter(in_one_batch, flushes):
    assert traced_after(flushes) == in_one_batch
