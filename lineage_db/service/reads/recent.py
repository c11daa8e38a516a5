"""Finds the newest runs and writes in time that does not grow with the number of stored events.

Each search looks an hour back, and further only for what it has not found yet.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from lineage_db.history.store import Store
from lineage_db.service.ingest.queries import text
from lineage_db.service.ingest.records import Dataset, EventJob

#: When a run ended or was last heard of, and its id.
Timed = tuple[int, str]

_HOUR_US = 3_600_000_000


def runs_of(store: Store, jobs: Iterable[EventJob], limit: int) -> dict[str, list[Timed]]:
    """By job id, its newest runs, in no order."""
    waiting = {job.record_key: job for job in jobs}
    found: dict[str, list[Timed]] = {}
    for span_us in _spans():
        if not waiting:
            break
        since = {key: job.updated_us - span_us for key, job in waiting.items()}
        found |= {key: [] for key in waiting}
        sql = text(store, "runs_of_jobs", earliest_us=min(since.values()), limit=limit)
        for key, run_id, time_us in store.run(sql, [list(since), list(since.values())]):
            found[key].append((time_us, run_id))
        waiting = {
            k: job for k, job in waiting.items() if len(found[k]) < limit and since[k] > job.created_us
        }
    return found


def last_writes(store: Store, asked: Iterable[tuple[Dataset, int]]) -> dict[tuple[str, int], Timed]:
    """By dataset id and time, the last write up to that time, where there is one."""
    found: dict[tuple[str, int], Timed] = {}
    waiting = {}
    for dataset, until_us in asked:
        newest = max(dataset.last_write() or [], dataset.declared or [])
        if newest and newest[0] <= until_us:
            found[dataset.record_key, until_us] = (newest[0], newest[1])
        elif newest and dataset.created_us <= until_us:
            waiting[dataset.record_key, until_us] = dataset.created_us
    for span_us in _spans():
        if not waiting:
            break
        keys, times = map(list, zip(*waiting, strict=True))
        sql = text(store, "last_writes", earliest_us=min(times) - span_us, span_us=span_us)
        for key, until_us, time_us, run_id in store.run(sql, [keys, times]):
            found[key, until_us] = (time_us, run_id)
        waiting = {at: first for at, first in waiting.items() if at not in found and at[1] - span_us > first}
    return found


def _spans() -> Iterator[int]:
    """The last is longer than the ten thousand years in which events can lie."""
    return (_HOUR_US * 8**power for power in range(10))
