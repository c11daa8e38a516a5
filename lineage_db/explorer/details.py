"""What the page needs to draw and trace an object: its columns, the edges into it, and their statements."""

from __future__ import annotations

import json
from collections.abc import Container, Iterable
from typing import Any, get_args

from lineage_db.engine.compat import Connection
from lineage_db.explorer.badges import Badges
from lineage_db.explorer.page import Json
from lineage_db.graph.jobs import job_id
from lineage_db.graph.objects import Direction, ObjectEdge, ObjectGraph
from lineage_db.graph.queries import id_list, run

#: These gaps stand for a further source, so they hide nothing that comes from the known ones.
_FURTHER_SOURCE = ("IN_MEMORY_SOURCE", "UNKNOWN_PATH", "UNKNOWN_ORIGIN", "BROKEN_VIEW")


def read_details(
    con: Connection, graph: ObjectGraph, badges: Badges, ids: Iterable[str], among: Container[str]
) -> list[Json]:
    """Neighbours that are not `among` those to be shown are counted, and not named."""
    keys, moment_us = [key for key in ids if key in graph.nodes], graph.moment_us
    outgoing = id_list(edge.id for key in keys for edge in graph.outputs[key])
    columns: dict[str, str] = dict(
        run(con, "explorer/columns", moment=moment_us, ids=id_list(keys), outgoing=outgoing)
    )
    incoming = id_list(edge.id for key in keys for edge in graph.inputs[key] if edge.source in among)
    edges = {key: rest for key, *rest in run(con, "explorer/edges", moment=moment_us, ids=incoming)}
    readers: dict[str, str] = (
        dict(run(con, "explorer/readers", ids=id_list(keys))) if moment_us is None else {}
    )

    found = []
    for key in keys:
        details: Json = {"id": key, "columns": json.loads(columns.get(key, "[]")), "omitted": {}}
        for column in details["columns"]:
            described = badges.descriptions.get((key, column["name"]), (None, None))
            column["description"], column["describedBy"] = described
        for way in get_args(Direction):
            neighbours = graph.neighbours(key, way)
            # Those that only steer come last, since the page draws the first few.
            shown = sorted((other for other in neighbours if other in among), key=neighbours.__getitem__)
            details[way] = [{"id": other, "indirect": neighbours[other]} for other in shown]
            details["omitted"][way] = len(neighbours) - len(shown)
        inputs = [(edge, edges[edge.id]) for edge in graph.inputs[key] if edge.id in edges]
        details |= _inputs(inputs, badges.gaps.get(key, []))
        found.append(details | {"readers": json.loads(readers.get(key, "[]"))})
    return found


def _inputs(rows: list[tuple[ObjectEdge, list[Any]]], gaps: list[Json]) -> Json:
    """The edges into one object, and their statements, each once."""
    statements: dict[tuple[object, ...], int] = {}
    inputs = []
    for edge, (mapping, kind, sql, time_us, namespace, name) in rows:
        job = name and job_id(namespace, name)
        statement = statements.setdefault((kind, sql, time_us, job, edge.location), len(statements))
        facts = {"source": edge.source, "indirect": edge.indirect, "replaced": edge.replaced}
        inputs.append({**facts, "origin": edge.origin, "statement": statement, **json.loads(mapping)})
    mapped = {each["source"] for each in inputs if not each["unmapped"]}
    covered = list(dict.fromkeys(gap["column"] for gap in gaps if gap["code"] not in _FURTHER_SOURCE))
    for (edge, _), each in zip(rows, inputs, strict=True):
        is_blind = edge.origin == "possible" or edge.source not in mapped
        each["hidden"] = [] if edge.source == edge.target else [None] if is_blind else covered
    fields = ("kind", "sql", "at", "job", "location")
    return {"inputs": inputs, "statements": [dict(zip(fields, each, strict=True)) for each in statements]}
