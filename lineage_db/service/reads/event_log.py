"""The events themselves, put together again, and counts over time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise

from lineage_db.service.events.parsing import DatasetUse, EventRow
from lineage_db.service.events.values import Json, timestamp
from lineage_db.service.ingest.queries import query, text
from lineage_db.service.reads.entities import Page
from lineage_db.service.reads.reader import RequestReader
from lineage_db.text.names import literal


def events(
    reader: RequestReader,
    page: Page,
    *,
    after_us: int | None = None,
    before_us: int | None = None,
    descending: bool = True,
    namespace: str | None = None,
) -> Json:
    """Run events only."""
    conditions = ["kind = 'RUN'"]
    conditions += [] if after_us is None else [f"event_us >= {after_us}"]
    conditions += [] if before_us is None else [f"event_us < {before_us}"]
    # The text goes in as bytes, since a SQL string cannot hold every character.
    conditions += (
        [] if namespace is None else [f"job_namespace = decode(unhex({literal(namespace.encode().hex())}))"]
    )
    condition, store = " AND ".join(conditions), reader.store
    order = "DESC" if descending else "ASC"
    rows = store.select(
        EventRow, text(store, "event_page", condition=condition, direction=order, **page._asdict())
    )
    rows.sort(key=lambda row: (row.event_us, row.record_key), reverse=descending)
    uses = [use for row in rows for use in (*row.inputs, *row.outputs)]
    reader.sets.load(
        [
            *(key for row in rows for key in (row.envelope, row.run_facets, row.job_facets)),
            *(key for use in uses for key in (use["facets"], use["usage_facets"])),
        ]
    )
    total = query(store, "event_count", condition=condition)[0][0]
    return {"events": [_event(reader, row) for row in rows], "totalCount": total}


def intervals(period: str, zone: tzinfo) -> list[tuple[int, int]]:
    """The last 24 hours or the last 7 days, in microseconds, up to and with the present one."""
    hour = datetime.now(zone).replace(minute=0, second=0, microsecond=0)
    if period == "DAY":
        starts = [hour.astimezone(UTC) + timedelta(hours=step) for step in range(-23, 2)]
    else:
        starts = [hour.replace(hour=0) + timedelta(days=step) for step in range(-6, 2)]
    return list(pairwise(int(start.timestamp()) * 1_000_000 for start in starts))


def event_counts(reader: RequestReader, spans: list[tuple[int, int]]) -> list[Json]:
    rows = query(reader.store, "event_counts", since_us=spans[0][0])
    shown = []
    for start_us, end_us in spans:
        counts: Counter[str] = Counter()
        for time_us, event_type, count in rows:
            counts[event_type] += count * (start_us <= time_us < end_us)
        shown.append(
            _span(start_us, end_us) | {name: counts[name] for name in ("start", "complete", "fail", "abort")}
        )
    return shown


def running_totals(created_us: Iterable[int], spans: list[tuple[int, int]]) -> list[Json]:
    times = list(created_us)
    return [_span(start, end) | {"count": sum(time < end for time in times)} for start, end in spans]


def _span(start_us: int, end_us: int) -> Json:
    return {"startInterval": timestamp(start_us), "endInterval": timestamp(end_us)}


def _event(reader: RequestReader, row: EventRow) -> Json:
    facets = reader.sets.json

    def dataset(use: DatasetUse, usage: str) -> Json:
        names = {"namespace": use["namespace"], "name": use["name"]}
        return {**names, "facets": facets(use["facets"]), usage: facets(use["usage_facets"])}

    return {
        **facets(row.envelope),
        **({"eventType": row.event_type} if row.event_type else {}),
        "eventTime": timestamp(row.event_us),
        "run": {"runId": row.run_id, "facets": facets(row.run_facets)},
        "job": {"namespace": row.job_namespace, "name": row.job_name, "facets": facets(row.job_facets)},
        "inputs": [dataset(use, "inputFacets") for use in row.inputs],
        "outputs": [dataset(use, "outputFacets") for use in row.outputs],
    }
