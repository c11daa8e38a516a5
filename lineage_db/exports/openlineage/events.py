"""The events that tell of one write, or of one change to a dataset."""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from lineage_db.exports.openlineage import facets
from lineage_db.exports.openlineage.facets import Json
from lineage_db.graph.model import OBSERVED, GraphNode, Link, RecordedStatement
from lineage_db.history.events import Job
from lineage_db.history.ids import derive

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Write:
    """Statements that wrote one object. OpenLineage takes each input to feed each output, so there is one."""

    target: GraphNode
    links: list[Link]
    #: Oldest first.
    statements: list[RecordedStatement]
    lifecycle: str | None
    #: Tells its job from others that write the same object.
    job_suffix: str = ""


def write_events(write: Write, *, as_runs: bool = False) -> list[Json]:
    """START and COMPLETE of a run. What was declared or inferred had no run, and is a JobEvent.

    `as_runs` makes a run of that too, for Marquez keeps column lineage only from runs.
    """
    # A table that only picks its own rows would show as a cycle.
    links = [link for link in write.links if link.flows or not link.is_loop]
    first, last = write.statements[0], write.statements[-1]
    inputs = [
        facets.dataset(link.source, [*(f.source for f in link.flows), *(s.source for s in link.steering)])
        for link in links
    ]
    output = facets.dataset(
        write.target,
        (flow.target for link in links for flow in link.flows),
        columnLineage=facets.column_lineage(links),
        lifecycleStateChange=facets.lifecycle(write.lifecycle),
    )
    job = _job(write, links)
    if all(link.evidence.origin == OBSERVED for link in links):
        run_id = derive(job["namespace"], job["name"], write.target.namespace, last.id, last.time_us)
    elif as_runs:
        run_id = derive(job, inputs, output)  # the same for as long as the scan finds the same
    else:
        return [_event("JobEvent", last.time_us, job=job, inputs=inputs, outputs=[output])]
    run = {"runId": run_id, "facets": facets.facets(parent=_parent(last.job))}
    named = {
        "inputs": [facets.identifier(link.source) for link in links],
        "outputs": [facets.identifier(write.target)],
    }
    # Consumers order events by time, and we know only when a statement ended.
    return [
        _event("RunEvent", first.time_us - 1, eventType="START", run=run, job=job, **named),
        _event(
            "RunEvent", last.time_us, eventType="COMPLETE", run=run, job=job, inputs=inputs, outputs=[output]
        ),
    ]


def job_run(
    job: Job, parts: Sequence[Json], inputs: Iterable[Json], outputs: Iterable[Json], time_us: int
) -> Json:
    """One COMPLETE event for a whole job: the events of its `parts`, and datasets that those may not name."""

    def merged(side: str, listed: Iterable[Json]) -> list[Json]:
        datasets = (*listed, *(dataset for part in parts for dataset in part[side]))
        return list({(dataset["namespace"], dataset["name"]): dataset for dataset in datasets}.values())

    given = [part["job"]["facets"] for part in parts]
    own = {name: facet for each in given for name, facet in each.items()}
    if "sql" in own:
        queries = dict.fromkeys(each["sql"]["query"] for each in given if "sql" in each)
        own["sql"] = {**own["sql"], "query": ";\n".join(queries)}
    origins = (item for each in given for item in each.get("lineage_db_origin", {}).get("inputs", ()))
    unseen = list({tuple(item.items()): item for item in origins}.values())
    own |= facets.facets(lineage_db_origin={"inputs": unseen} if unseen else None)
    named = {"namespace": _job_namespace(job), "name": job.name, "facets": own}
    datasets = {"inputs": merged("inputs", inputs), "outputs": merged("outputs", outputs)}
    run = {"runId": derive(named, datasets, *(part["run"]["runId"] for part in parts))}
    return _event("RunEvent", time_us, eventType="COMPLETE", run=run, job=named, **datasets)


def with_producer(value: Any, producer: str) -> Any:
    """Events in which `producer` stands for ours."""
    if isinstance(value, dict):
        return {
            key: producer if item == facets.producer() else with_producer(item, producer)
            for key, item in value.items()
        }
    return [with_producer(item, producer) for item in value] if isinstance(value, list) else value


def dataset_event(
    node: GraphNode, time_us: int, change: str | None, previous: GraphNode | None = None
) -> Json:
    described = facets.dataset(node, lifecycleStateChange=facets.lifecycle(change, previous))
    return _event("DatasetEvent", time_us, dataset=described)


def _event(kind: str, time_us: int, **fields: object) -> Json:
    return {
        "eventTime": f"{_EPOCH + timedelta(microseconds=time_us):%Y-%m-%dT%H:%M:%S.%f}Z",
        "producer": facets.producer(),
        "schemaURL": f"{facets.CORE_SCHEMA}#/$defs/{kind}",
        **fields,
    }


def _job(write: Write, links: list[Link]) -> Json:
    named = write.statements[-1].job
    query = ";\n".join(dict.fromkeys(statement.sql for statement in write.statements if statement.sql))
    unseen = [
        {**facets.identifier(link.source), **facets.origin(link.evidence)}
        for link in links
        if link.evidence.caveat
    ]
    # Only a statement that we saw run is known to be in DuckDB's dialect.
    dialect = {"dialect": "duckdb"} if write.target.parts and not unseen else {}
    name = (named.name if named else None, facets.identifier(write.target)["name"], write.job_suffix)
    return {
        "namespace": _job_namespace(named),
        "name": ".".join(filter(None, name)),
        "facets": facets.facets(
            jobType={"processingType": "BATCH", "integration": "LINEAGE_DB", "jobType": "QUERY"},
            sql={"query": query, **dialect} if query else None,
            lineage_db_origin={"inputs": unseen} if unseen else None,
        ),
    }


def _job_namespace(job: Job | None) -> str:
    return (job and job.namespace) or os.environ.get("OPENLINEAGE_NAMESPACE") or "lineage_db"


def _parent(job: Job | None) -> Json | None:
    if job is None or job.run_id is None:
        return None
    try:
        run_id = str(uuid.UUID(job.run_id))
    except ValueError:
        run_id = derive(job.namespace, job.name, job.run_id)
    return {"run": {"runId": run_id}, "job": {"namespace": _job_namespace(job), "name": job.name}}
