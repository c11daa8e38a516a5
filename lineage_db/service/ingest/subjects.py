"""Adds events to the records of their jobs and datasets."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TypeVar

from lineage_db.history.ledger.batch import Batch
from lineage_db.service.events.parsing import RUN, EventRow, parent_of
from lineage_db.service.events.values import Name
from lineage_db.service.ingest.facet_store import FacetSets
from lineage_db.service.ingest.places import by_name
from lineage_db.service.ingest.records import PARENT, Dataset, EventJob, JobDefinition, Subject
from lineage_db.service.ingest.runs import EventRun

S = TypeVar("S", bound=Subject)
#: For a namespace, name, id and key of facets: the first and the last time that they came together.
_Sightings = dict[tuple[str, str, str, str | None], tuple[int, int]]


def note_events(batch: Batch, events: Sequence[EventRow], sets: FacetSets) -> list[Dataset]:
    """Returns the datasets that the events name."""
    jobs: _Sightings = {}
    datasets: _Sightings = {}
    parents: dict[tuple[str, str], list[EventRow]] = {}
    for event in sorted(events, key=lambda event: event.event_us):
        time_us = event.event_us
        if event.job_id:
            key = (event.job_namespace or "", event.job_name or "", event.job_id, event.job_facets)
            jobs[key] = (jobs[key][0] if key in jobs else time_us, time_us)
            if event.parent_job_id:
                parents.setdefault((event.job_id, event.parent_job_id), []).append(event)
        for use in (*event.inputs, *event.outputs):
            key = (use["namespace"], use["name"], use["dataset_id"], use["facets"])
            datasets[key] = (datasets[key][0] if key in datasets else time_us, time_us)

    sets.load([*(key[3] for key in (*jobs, *datasets)), *(found[0].run_facets for found in parents.values())])
    for sightings, meaning in ((jobs, sets.of_job), (datasets, sets.of_dataset)):
        for key, times in list(sightings.items()):
            _widen(datasets, meaning(key[3]).mentioned(), *times)
    for found in parents.values():
        if parent := parent_of(sets.json(found[0].run_facets)):
            _widen(jobs, [parent[1]], found[0].event_us, found[-1].event_us)

    named_jobs, named = _records(batch, EventJob, jobs), _records(batch, Dataset, datasets)
    for key, times in jobs.items():
        named_jobs[key[2]].note(*times, key[3], sets.of_job(key[3]).gists)
    for (job_id, parent_id), found in sorted(parents.items(), reverse=True):
        named_jobs[job_id].note(found[0].event_us, found[-1].event_us, None, {PARENT: parent_id})
    for key, times in datasets.items():
        named[key[2]].note(*times, key[3], sets.of_dataset(key[3]).gists)
        for link in sets.of_dataset(key[3]).symlinks:
            _link(named[key[2]], named[link.id], times[1])
    for event in events:
        for use in event.outputs if event.kind != RUN else ():
            dataset = named[use["dataset_id"]]
            dataset.declared = max(dataset.declared or [], [event.event_us, event.run_id])
    return list(named.values())


def note_runs(batch: Batch, runs: Iterable[EventRun], sets: FacetSets) -> None:
    latest: dict[str, EventRun] = {}
    defining: dict[str, EventRun] = {}
    for run in sorted(runs, key=lambda run: (run.updated_us, run.id)):
        if run.job_id:
            if run.kind == RUN:
                latest[run.job_id] = run
            if run.job_id not in defining or _defines(run) >= _defines(defining[run.job_id]):
                defining[run.job_id] = run
    for job_id, run in defining.items():
        job = batch.get(EventJob, job_id)
        if job is None:
            continue
        if job.definition is None or _defines(run) >= job.definition["rank"]:
            inputs, outputs = sorted(name.id for name in run.inputs()), sorted(run.written)
            version = run.job_version(sets)
            job.definition = JobDefinition(
                rank=_defines(run), version=version, inputs=inputs, outputs=outputs
            )
        if newest := latest.get(job_id):
            known = job.latest_run
            if known is None or (newest.updated_us, newest.id) >= (known["updated_us"], known["id"]):
                job.latest_run = newest.summary()
        batch.save(job)


def _defines(run: EventRun) -> list[object]:
    """The job's current version is that of the greatest. It never falls as a run gains events."""
    is_final = run.ended_us is not None or run.has_written
    return [run.has_datasets, is_final, run.updated_us, run.id]


def _widen(sightings: _Sightings, names: Iterable[Name], first_us: int, last_us: int) -> None:
    for name in names:
        known = sightings.get((*name, None), (first_us, last_us))
        sightings[*name, None] = (min(known[0], first_us), max(known[1], last_us))


def _records(batch: Batch, record_type: type[S], sightings: _Sightings) -> dict[str, S]:
    batch.load_keys(record_type, (key[2] for key in sightings))
    found = {}
    for (namespace, name, key, _), times in sightings.items():
        if key not in found:
            found[key] = batch.get(record_type, key) or record_type(key, namespace, name, *times)
            batch.save(found[key])
    return found


def _link(dataset: Dataset, link: Dataset, time_us: int) -> None:
    """The file is the node, for that is what other tools read. Of two names, the lesser is."""
    alias, real = sorted((dataset, link), key=_standing, reverse=True)
    if alias is not real:
        alias.alias_of = max(alias.alias_of or [], [time_us, real.namespace, real.name])


def _standing(dataset: Dataset) -> tuple[bool, str, str]:
    return by_name(dataset.namespace, dataset.name).kind != "STAGE", dataset.namespace, dataset.name
