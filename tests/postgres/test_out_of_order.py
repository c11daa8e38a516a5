"""Which edges are current depends on when statements ran, not on the order in which they arrive."""

import itertools
import time
from datetime import UTC, datetime, timedelta

import pytest
from support import edges, up

from lineage_db.history import clock
from lineage_db.recording import out_of_order

pytestmark = pytest.mark.usefixtures("no_worker")

#: Each step runs on a host of its own, after `CREATE TABLE srcN`.
STORIES = {
    "write, read": ["COPY src0 TO 'f.parquet'", "CREATE TABLE t AS FROM 'f.parquet'"],
    "write, read a glob": ["COPY src0 TO 'f.parquet'", "CREATE TABLE t AS FROM '*.parquet'"],
    "write, write, read": [
        "COPY src0 TO 'f.parquet'",
        "COPY src1 TO 'f.parquet'",
        "CREATE TABLE t AS FROM 'f.parquet'",
    ],
    "write, read, write": [
        "COPY src0 TO 'f.parquet'",
        "CREATE TABLE t AS FROM 'f.parquet'",
        "COPY src2 TO 'f.parquet'",
    ],
}
EXPECTED = {
    "write, read": (["f.parquet>t", "src0>f.parquet"],) * 2,
    "write, read a glob": (["*.parquet>t", "f.parquet>*.parquet", "src0>f.parquet"],) * 2,
    "write, write, read": (["f.parquet>t", "src1>f.parquet"],) * 2,
    "write, read, write": (["src2>f.parquet"], ["f.parquet>t", "src2>f.parquet"]),
}


@pytest.mark.parametrize("story", STORIES)
def test_every_order_of_arrival_gives_the_same_lineage(story, on, folder, monkeypatch):
    monkeypatch.setattr(out_of_order, "TOLERANCE_US", 0)
    steps, (current, traced) = STORIES[story], EXPECTED[story]
    hosts = [on(f"host{number}") for number in range(len(steps))]
    for number, con in enumerate(hosts):
        con.execute(f"CREATE TABLE src{number} AS SELECT 1 AS x")
    reader = hosts[next(number for number, step in enumerate(steps) if "CREATE" in step)]
    for attempt, order in enumerate(itertools.permutations(hosts)):
        (folder / str(attempt)).mkdir()
        monkeypatch.chdir(folder / str(attempt))
        reader.execute("DROP TABLE IF EXISTS t")
        for con, step in zip(hosts, steps, strict=True):
            con.execute(step)
        for con in order:
            con.lineage.flush()
        assert edges(reader, "trace_lineage('t', 'UPSTREAM')") == traced, attempt
        assert up(reader, "t") == (current if current == traced else []), attempt


@pytest.mark.parametrize("hours", [-3, 3])
def test_a_wrong_clock_is_corrected_by_the_server_s(on, monkeypatch, hours):
    with monkeypatch.context() as patch:
        patch.setattr(clock, "now_us", lambda: time.time_ns() // 1000 + hours * 3_600_000_000)
        with on("wrong", "shop.duckdb") as con:
            con.execute("CREATE TABLE a AS SELECT 1 AS x; COPY a TO 'f.parquet'")
    con = on("right", "mart.duckdb")
    con.execute("CREATE TABLE t AS FROM 'f.parquet'")
    assert up(con, "t") == ["a>f.parquet", "f.parquet>t"]
    times = con.sql("SELECT epoch(built_at) FROM system_history.lineage_objects").fetchall()
    assert all(
        abs(datetime.fromtimestamp(t, UTC) - datetime.now(UTC)) < timedelta(minutes=5) for (t,) in times
    )
