"""Which job statements belong to: one that was named, a dbt node, or the orchestrator's task."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from lineage_db.errors import warn

if TYPE_CHECKING:
    from lineage_db.history.events import Job

#: dbt puts its comment before a statement, or after it.
DBT_COMMENT = '/* {"app": "dbt"'
_DBT_NODE = re.escape(DBT_COMMENT) + r'[^\n]*?"node_id": ("(?:[^"\\]|\\.)+")'


class JobScope:
    """A cursor's scope lies within its connection's."""

    def __init__(self, outer: JobScope | None, environ: Mapping[str, str]) -> None:
        #: The jobs whose blocks are open, innermost last.
        self.named: list[Job] = []
        #: Tells which dbt node is being built just now.
        self.dbt_node: Callable[[], str | None] | None = outer.dbt_node if outer else None
        self._outer = outer
        self._ambient = None if outer else from_environment(environ)
        self._dbt_runs: dict[str, Job] = outer._dbt_runs if outer else {}

    def current(self) -> Job | None:
        if self.named:
            return self.named[-1]
        if self.dbt_node is not None and (node := self.dbt_node()):
            return self._of_dbt_node(node)
        if self._outer:
            return self._outer.current()
        for name_job in JOB_NAMERS:
            if job := name_job():
                return job
        return self._ambient

    def child_run(self, name: str, namespace: str | None = None, run_id: str | None = None) -> Job:
        return _run_of(name, namespace, run_id, self.current())

    def of_dbt_comment(self, sql: str) -> Job | None:
        import json

        match = None if self.dbt_node else re.search(_DBT_NODE, sql)
        return self._of_dbt_node(json.loads(match[1])) if match else None

    def _of_dbt_node(self, node: str) -> Job:
        if node not in self._dbt_runs:
            root = self
            while root._outer:
                root = root._outer
            parent = root.named[-1] if root.named else root._ambient
            self._dbt_runs[node] = _run_of(node, _namespace(os.environ, "dbt"), None, parent)
        return self._dbt_runs[node]


def from_environment(environ: Mapping[str, str]) -> Job | None:
    """The run that started this process. A variable that cannot be read is passed over, with a warning."""
    for variable, read in _READERS.items():
        if environ.get(variable, "").strip():
            try:
                return read(environ)
            except (ValueError, LookupError, TypeError, AttributeError) as error:
                warn(f"{variable} names no job", error)
    return None


def _openlineage_context(environ: Mapping[str, str]) -> Job:
    import json

    parent = json.loads(environ["OPENLINEAGE_CONTEXT"])["parent"]
    root = (parent.get("root") or {}).get("run", {}).get("runId")
    return _task(parent["job"]["namespace"], parent["job"]["name"], parent["run"]["runId"], root)


def _openlineage_parent(environ: Mapping[str, str]) -> Job:
    parts = environ["OPENLINEAGE_PARENT_ID"].rsplit("/", 2)  # a namespace may be a URL
    if len(parts) != 3:
        raise ValueError("expected namespace/job/run")
    root = environ.get("OPENLINEAGE_ROOT_PARENT_ID", "").rpartition("/")[2]
    return _task(parts[0], parts[1], parts[2], root)


def _airflow(environ: Mapping[str, str]) -> Job:
    namespace = environ.get("AIRFLOW__OPENLINEAGE__NAMESPACE") or _namespace(environ, "default")
    dag, task = environ["AIRFLOW_CTX_DAG_ID"], environ["AIRFLOW_CTX_TASK_ID"]
    name = f"{dag}.{task}"
    if not (dag_run := environ.get("AIRFLOW_CTX_DAG_RUN_ID")):
        return _run_of(name, namespace, None, None)
    attempt = environ.get("AIRFLOW_CTX_TRY_NUMBER", "")
    # A run with no logical date is named after the time that stands in for it.
    in_name = re.search(r"__(\d{4}-.*[+-]\d\d:\d\d)", dag_run)
    date = (
        environ.get("AIRFLOW_CTX_LOGICAL_DATE")
        or environ.get("AIRFLOW_CTX_EXECUTION_DATE")
        or (in_name and in_name[1])
    )
    if not (date and attempt):
        return _task(namespace, name, f"{dag_run}/{attempt}", _as_uuid(namespace, dag, dag_run))
    # The environment tells neither a map index nor how often the DAG run was cleared.
    run_id, parent = (
        _airflow_run_id(date, f"{namespace}.{of}") for of in (f"{name}.{attempt}.-1", f"{dag}.0")
    )
    return _task(namespace, name, run_id, parent)


def _airflow_run_id(date: str, text: str) -> str:
    """The id that Airflow's OpenLineage provider gives: a version 7 UUID with a hash for its random bits."""
    import uuid
    from datetime import UTC, datetime
    from hashlib import sha1

    instant = datetime.fromisoformat(date).astimezone(UTC)
    digest = sha1((instant.isoformat() + text).encode(), usedforsecurity=False).hexdigest()
    digits = (
        f"{int(instant.timestamp() * 1000):012x}7{digest[:3]}{8 | int(digest[3], 16) & 3:x}{digest[4:19]}"
    )
    return str(uuid.UUID(digits))


def _dagster_step() -> Job | None:
    """The asset or op that Dagster is running. Dagster is asked only if the program has imported it."""
    dagster = sys.modules.get("dagster")
    try:
        return _of_dagster_context(dagster.OpExecutionContext.get()) if dagster else None
    except Exception:  # It raises when no step is running.
        return None


@lru_cache(maxsize=1)
def _of_dagster_context(context: Any) -> Job:
    assets = context.selected_asset_keys if context.has_assets_def else ()
    # One step that makes several assets cannot tell which of them a statement is for.
    name = next(iter(assets)).to_user_string() if len(assets) == 1 else context.op.name
    name = name if context.has_assets_def else f"{context.job_name}.{name}"
    attempt = f"{context.run.run_id}/{context.op_handle}/{context.get_mapping_key()}/{context.retry_number}"
    return _task(_namespace(os.environ, "dagster"), name, attempt, context.run.run_id)


def _task(namespace: str, name: str, run: str, root: str | None) -> Job:
    from lineage_db.history.events import Job

    namespace, name, run = namespace.strip(), name.strip(), run.strip()
    if not (namespace and name and run):
        raise ValueError("the namespace, the job or the run is empty")
    run_id = _as_uuid(namespace, name, run)
    parent = _as_uuid(namespace, "", root.strip()) if root else None
    return Job(namespace, name, run_id, None if parent == run_id else parent)


def _run_of(name: str, namespace: str | None, run: str | None, parent: Job | None) -> Job:
    import uuid

    from lineage_db.history.events import Job

    namespace = namespace or (parent.namespace if parent else _namespace(os.environ, "default"))
    run_id = _as_uuid(namespace, name, run) if run else str(uuid.uuid4())
    return Job(namespace, name, run_id, parent.run_id if parent else None)


def _namespace(environ: Mapping[str, str], default: str) -> str:
    return environ.get("OPENLINEAGE_NAMESPACE") or default


def _as_uuid(namespace: str, name: str, run: str) -> str:
    import uuid

    try:
        return str(uuid.UUID(run))
    except ValueError:
        return str(uuid.uuid5(uuid.NAMESPACE_URL, f"{namespace}/{name}/{run}"))


_READERS = {
    "OPENLINEAGE_CONTEXT": _openlineage_context,
    "OPENLINEAGE_PARENT_ID": _openlineage_parent,
    "AIRFLOW_CTX_DAG_ID": _airflow,
}
#: Each tells the job that an orchestrator is running on this thread just now, if any.
JOB_NAMERS: list[Callable[[], Job | None]] = [_dagster_step]
