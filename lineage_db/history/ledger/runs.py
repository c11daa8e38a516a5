"""Keeps the record of a run: what it read and wrote, how many rows, and how it ended."""

from __future__ import annotations

from collections.abc import Iterable

from lineage_db.history.events import Event, RunEnded
from lineage_db.history.ledger.workspace import Workspace
from lineage_db.history.records import Node, Run


def run_key(event: Event) -> str | None:
    """A job's run id is a UUID."""
    return event.job.run_id if event.job else None


def note_write(
    workspace: Workspace, event: Event, query_id: str, target: Node, sources: Iterable[Node]
) -> None:
    run = _run(workspace, event, query_id)
    run.inputs += (node.record_key for node in sources)
    run.outputs.append(target.record_key)


def note_rows(workspace: Workspace, event: Event, query_id: str) -> None:
    """Outside a job, only a statement that made edges has a run to count them in."""
    if event.rows is not None and (run_key(event) or workspace.peek(Run, query_id)):
        run = _run(workspace, event, query_id)
        run.rows_written = (run.rows_written or 0) + event.rows


def end(workspace: Workspace, event: Event, query_id: str, ended: RunEnded) -> None:
    """A block that wrote nothing is kept only if it failed, or if a block within it is."""
    key = run_key(event)
    if key is None:
        return
    if ended.error or workspace.get(Run, key) or any(run.parent_run_id == key for run in workspace.held(Run)):
        run = _run(workspace, event, query_id)
        run.started_us = min(run.started_us, ended.started_us)
        run.state, run.error = "COMPLETE" if ended.error is None else "FAILED", ended.error


def _run(workspace: Workspace, event: Event, query_id: str) -> Run:
    """The event's run, saved, and lasting until the event at least."""
    key, job = run_key(event), event.job
    run = workspace.get(Run, key) if key else workspace.peek(Run, query_id)
    if run is None:
        run = Run(key or query_id, None, None, None, event.time_us, event.time_us, query_id, event.query_kind)
        if job:
            run.job_namespace, run.job_name, run.parent_run_id = job.namespace, job.name, job.parent_run_id
    run.ended_us = max(run.ended_us, event.time_us)
    workspace.save(run)
    return run
