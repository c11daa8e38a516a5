"""Builds OpenLineage events, and reads the graph back in short form."""

import uuid
from urllib.parse import quote

from support import edges


def at(minute):
    return f"2025-03-01T{minute // 60:02}:{minute % 60:02}:00Z"


def run_id(number):
    return str(uuid.UUID(int=number, version=4))


def dataset(name, columns="", namespace="wh", **facets):
    """`columns` is like "a:INT b"."""
    if columns:
        pairs = (column.partition(":") for column in columns.split())
        facets["schema"] = {"fields": [{"name": n, "type": t or "INT"} for n, _, t in pairs]}
    return {"namespace": namespace, "name": name, "facets": facets}


def field(name, *subtypes, namespace="wh"):
    owner, _, column = name.rpartition(".")
    direct = ("IDENTITY", "TRANSFORMATION", "AGGREGATION")
    transformations = [{"type": "DIRECT" if s in direct else "INDIRECT", "subtype": s} for s in subtypes]
    return {"namespace": namespace, "name": owner, "field": column, "transformations": transformations}


def column_lineage(whole=(), **columns):
    return {
        "fields": {name: {"inputFields": inputs} for name, inputs in columns.items()},
        "dataset": list(whole),
    }


def job_event(minute, inputs=(), outputs=(), job="etl", namespace="jobs", **facets):
    listed = [
        [dataset(each) if isinstance(each, str) else each for each in side] for side in (inputs, outputs)
    ]
    return {
        "eventTime": at(minute),
        "producer": "https://example.com/tests",
        "job": {"namespace": namespace, "name": job, "facets": facets},
        "inputs": listed[0],
        "outputs": listed[1],
    }


def run_event(kind, minute, inputs=(), outputs=(), run=None, run_facets=None, **job):
    """Unless `run` says otherwise, each minute has a run of its own."""
    own = {"runId": run_id(minute if run is None else run), "facets": run_facets or {}}
    return {**job_event(minute, inputs, outputs, **job), "eventType": kind, "run": own}


def done(minute, inputs=(), outputs=(), **rest):
    return run_event("COMPLETE", minute, inputs, outputs, **rest)


def dataset_event(minute, described):
    return {"eventTime": at(minute), "dataset": described}


def copied(source, target, *columns, namespace="wh"):
    """`target` as an output whose columns are those of `source`."""
    inputs = {name: [field(f"{source}.{name}", "IDENTITY", namespace=namespace)] for name in columns}
    return dataset(target, " ".join(columns), namespace, columnLineage=column_lineage(**inputs))


def upstream(con, name):
    return edges(con, "trace_lineage(?, 'UPSTREAM')", name)


def graph(con):
    """Every edge, as "source[.column]>target[.column][ subtype]"."""
    rows = con.execute(
        "SELECT concat_ws('.', source_object_name, source_column_name) || '>'"
        " || concat_ws('.', target_object_name, target_column_name) || coalesce(' ' || subtype, '')"
        " FROM system_history.lineage_trace ORDER BY 1"
    )
    return [text for (text,) in rows.fetchall()]


def path(namespace, *parts):
    return "/".join(quote(part, safe="") for part in ("namespaces", namespace, *parts))
