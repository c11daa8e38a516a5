"""Marquez's full-text search, which its web page uses. Marquez answers it from OpenSearch."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from itertools import islice

from lineage_db.service.events.values import Json
from lineage_db.service.reads import datasets, listings, runs
from lineage_db.service.reads.entities import Page
from lineage_db.service.reads.reader import RequestReader

#: As many as OpenSearch gives by default.
_HITS = 10
_EVENT_TYPES = {"COMPLETED": "COMPLETE", "FAILED": "FAIL", "ABORTED": "ABORT", "RUNNING": "RUNNING"}


def jobs(reader: RequestReader, words: str) -> Json:
    """The jobs whose name, namespace, description, SQL or source code holds the words."""
    listed = listings.jobs_in(reader.index, None)
    reader.load_facets(job.about for job in listed)
    matches = (
        (job, facets, marks)
        for job in listed
        for facets in [reader.facets(job.about)]
        for marks in [_highlights(words, job.about.namespace, job.about.name, _job_texts(facets))]
        if marks
    )
    found = list(islice(matches, _HITS))
    latest = runs.newest(reader, [job for job, _, _ in found], Page(1, 0))
    hits = []
    for job, facets, _ in found:
        run = next(iter(latest[job]), None)
        hits.append(
            {
                "run_id": run.summary["id"] if run else job.id,
                "namespace": job.about.namespace,
                "name": job.about.name,
                "eventType": _EVENT_TYPES.get(run.summary["state"] if run else "", "START"),
                "type": job.about.gist("jobType") or "BATCH",
                "facets": facets,
                "runFacets": runs.facets(reader, run) if run else {},
            }
        )
    return {"hits": hits, "highlights": [marks for _, _, marks in found]}


def datasets_with(reader: RequestReader, words: str) -> Json:
    """The datasets whose name, namespace or field names hold the words."""
    listed = listings.datasets_in(reader.index, None)
    reader.load_columns(node for node, _ in listed)
    hits: list[Json] = []
    highlights = []
    for node, name in listed:
        fields = datasets.brief(reader, node, name)["fields"]
        if marks := _highlights(words, *name, {"facets.schema.fields.name": [f["name"] for f in fields]}):
            facets = {"schema": {"fields": fields}, **reader.facets(node.about)}
            named = {"namespace": name[0], "name": name[1]}
            hits.append({"run_id": node.last_writer(), **named, "eventType": "COMPLETE", "facets": facets})
            highlights.append(marks)
            if len(hits) == _HITS:
                break
    return {"hits": hits, "highlights": highlights}


def _job_texts(facets: Json) -> dict[str, list[str]]:
    places = (("sql", "query"), ("sourceCode", "sourceCode"), ("documentation", "description"))
    return {
        f"facets.{name}.{key}": [facet[key]]
        for name, key in places
        if isinstance(facet := facets.get(name), dict) and isinstance(facet.get(key), str)
    }


def _highlights(
    words: str, namespace: str, name: str, texts: Mapping[str, Iterable[str]]
) -> dict[str, list[str]]:
    """For each field that matches, excerpts with the match between `<em>` and `</em>`, as plain text."""
    pattern = re.compile(re.escape(words), re.IGNORECASE)
    marked = {
        field: [
            f"{text[max(at.start() - 40, 0) : at.start()]}<em>{at[0]}</em>{text[at.end() : at.end() + 40]}"
            for text in candidates
            if (at := pattern.search(text))
        ]
        for field, candidates in {"name": [name], "namespace": [namespace], **texts}.items()
    }
    return {field: excerpts for field, excerpts in marked.items() if excerpts}
