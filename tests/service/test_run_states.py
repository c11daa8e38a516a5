"""A run's state is worked out in SQL for stored events, and in Python for those that are still coming in."""

from itertools import combinations_with_replacement, product

import duckdb
import pytest

from lineage_db.service.events.parsing import EVENT_TYPES, parse
from lineage_db.service.ingest.runs import EventRun
from lineage_db.text.files import render

pytestmark = pytest.mark.slow


def row(event_type, second):
    event = {"run": {"runId": "one"}, "job": {"namespace": "etl", "name": "load"}}
    return parse({**event, "eventType": event_type, "eventTime": f"2025-01-01T00:00:0{second}Z"}).row


def test_both_agree_on_every_run_of_three_events():
    rows = [row(*each) for each in product((None, *EVENT_TYPES), (1, 2))]
    runs = [EventRun(events) for events in combinations_with_replacement(rows, 3)]
    listed = [(number, e.event_type, e.event_us) for number, run in enumerate(runs) for e in run.events]
    in_sql = duckdb.connect().execute(
        f"""
        SELECT started_us, updated_us, ended_us, time_us, replace(run_state, 'UNKNOWN', 'NEW'), has_written
        FROM (
            SELECT number, {render("graph/sql/run_states")}
            FROM (SELECT unnest(?) AS number, unnest(?) AS event_type, unnest(?) AS event_us,
                         'RUN' AS kind, false AS streaming)
            GROUP BY number
        ) ORDER BY number
        """,
        list(map(list, zip(*listed, strict=True))),
    )
    assert in_sql.fetchall() == [
        (run.started_us, run.updated_us, run.ended_us, run.time_us, run.state, run.has_written)
        for run in runs
    ]
