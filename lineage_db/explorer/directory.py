"""The directory of a page: every object with its badges, and every job. It has no columns and no SQL."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Mapping
from itertools import groupby

from lineage_db.explorer.badges import Badges
from lineage_db.explorer.page import Json
from lineage_db.graph.edits import Edit
from lineage_db.graph.jobs import JobSummary, RunOutcome
from lineage_db.graph.model import GraphNode
from lineage_db.graph.objects import ObjectGraph

#: A URL's scheme and host, or a name with the slashes before it.
_PATH_PART = re.compile(r"\w+://[^/]*|[/\\]*[^/\\]+[/\\]*$|[/\\]*[^/\\]+")


def label_and_place(node: GraphNode) -> tuple[str, list[str]]:
    """The last part of an object's name, and the levels of the tree above it.

    Each level but the first starts with its separator, so that joined they read as a name.
    """
    if node.domain == "STAGE" and not node.parts:
        *folders, last = _PATH_PART.findall(node.name) or [node.name]
        return last.lstrip("/\\") or last, folders or ["/" if last.startswith("/") else "stages"]
    if node.parts:
        catalog, *schemas, label = node.parts
        return label, [catalog, *(f".{schema}" for schema in schemas)]
    qualifier, _, label = node.name.rpartition(".")
    return label or node.name, [node.namespace, *([f" · {qualifier}"] if qualifier else [])]


def entries(graph: ObjectGraph, badges: Badges, among: Collection[str]) -> list[Json]:
    """Staleness and the time of the last write are known only for today."""
    is_today = graph.moment_us is None
    found = []
    for key, node in graph.nodes.items():
        if key in among:
            label, place = label_and_place(node)
            inputs = graph.inputs[key]
            written_us = node.built_us if node.domain == "VIEW" and node.parts else node.written_us
            found.append(
                {
                    "id": key,
                    "name": node.name,
                    "label": label,
                    "place": place,
                    "kind": node.domain,
                    "status": node.status,
                    "namespace": node.namespace,
                    "written": written_us if is_today else None,
                    "origin": inputs[0].origin if inputs else None,
                    "sourceCount": len(graph.neighbours(key, "up")),
                    "readerCount": len(graph.neighbours(key, "down")),
                    **badges.of(key, is_today=is_today),
                }
            )
    return found


def flows(graph: ObjectGraph, among: Collection[str]) -> list[tuple[str, str, int]]:
    """For each two places that have edges between them: an object of each, and how many pairs they have."""
    places = {key: "".join(label_and_place(graph.nodes[key])[1]) for key in among}
    standing_for = {place: key for key, place in places.items()}
    pairs = {(edge.source, edge.target) for edge in graph.edges}
    counts = Counter((places[a], places[b]) for a, b in pairs if a in places and b in places)
    return sorted((standing_for[a], standing_for[b], count) for (a, b), count in counts.items() if a != b)


def job_entries(jobs: Mapping[str, JobSummary], among: Collection[str], *, is_whole: bool) -> list[Json]:
    """Unless the page has the whole graph, only the jobs that read or write something in it."""
    found = []
    for key, job in sorted(jobs.items(), key=lambda pair: (pair[1].name, pair[1].namespace)):
        reads, writes = (sorted(each for each in ids if each in among) for ids in (job.reads, job.writes))
        if is_whole or reads or writes:
            found.append(
                {
                    "id": key,
                    "namespace": job.namespace,
                    "name": job.name,
                    "description": job.description,
                    "location": job.location,
                    "parent": job.parent_id,
                    "origin": job.origin,
                    "runs": list(map(run_entry, job.runs)),
                    "runCount": job.run_count,
                    "reads": reads,
                    "writes": writes,
                }
            )
    return found


def run_entry(run: RunOutcome) -> Json:
    return dict(zip(("id", "state", "started", "ended", "updated", "error", "rows"), run, strict=True))


def edit_entry(edit: Edit) -> Json:
    return dict(zip(("at", "object", "name", "column", "what", "before", "after"), edit, strict=True))


def timeline(edits: list[Edit], total: int) -> Json:
    """Edits, newest first, as steps, oldest first. There are `total` steps, with those that are left out."""
    steps = [
        {"at": at_us, "edits": list(map(edit_entry, found))}
        for at_us, found in groupby(edits, key=lambda edit: edit.at_us)
    ]
    return {"steps": steps[::-1], "earlier": total - len(steps)}
