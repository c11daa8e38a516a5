"""All datasets and jobs and the edges between them, without columns, facets or runs.

It grows with the graph and not with the events, and it is read again only when the history changes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from lineage_db.history.ids import derive
from lineage_db.history.ledger import addresses
from lineage_db.history.records import Run as StatementRun
from lineage_db.history.store import Store
from lineage_db.service.ingest.queries import query
from lineage_db.service.ingest.records import PARENT, SCOPE, Dataset, EventJob, Label, Subject
from lineage_db.service.reads.entities import DatasetLink, DatasetNode, JobNode, NotFound
from lineage_db.text.datasets import file_name


class GraphIndex:
    def __init__(self, store: Store) -> None:
        self.datasets: dict[str, DatasetNode] = {}
        #: By the id of one of its spellings, as events have it.
        self.spelled: dict[str, DatasetNode] = {}
        self.jobs = {job.record_key: JobNode(job, has_events=True) for job in store.select(EventJob, "true")}
        #: The job that dbt-ol reports for a dbt node, by the name that our plugin gives the node's job.
        self._dbt_jobs = {
            (job.about.namespace, node): job.id
            for job in sorted(self.jobs.values(), key=lambda job: job.about.updated_us)
            if (node := job.about.dbt_node())
        }
        self.labels: dict[str, dict[str, Label]] = defaultdict(dict)
        for label in store.select(Label, "true"):
            self.labels[label.kind][label.name] = label
        self._read_datasets(store)
        for job in self.jobs.values():
            if definition := job.about.definition:
                job.inputs = dict.fromkeys(self.nodes_of(definition["inputs"]))
                job.outputs = dict.fromkeys(self.nodes_of(definition["outputs"]))
            job.parent = self.jobs.get(job.about.gist(PARENT))
        self.links = self.links_at(store, None)
        self.statement_runs: dict[str, tuple[JobNode, StatementRun]] = {}
        self._read_statement_runs(store)
        self._index()

    def nodes_of(self, dataset_ids: Iterable[str]) -> list[DatasetNode]:
        return list(dict.fromkeys(self.spelled[key] for key in dataset_ids if key in self.spelled))

    def dataset(self, namespace: str, name: str) -> DatasetNode:
        node = self.dataset_names.get((namespace, name))
        if node is None or node.is_hidden:
            raise NotFound("Dataset", name)
        return node

    def job(self, namespace: str, name: str) -> JobNode:
        job = self.job_names.get((namespace, name))
        if job is None or job.is_hidden:
            raise NotFound("Job", name)
        return job

    def links_at(self, store: Store, moment_us: int | None) -> list[DatasetLink]:
        """The best known of two parallel ones comes last."""
        links = []
        for key, source_id, target_id, indirect, origin, scope, file, line, *job_name, time_us in query(
            store, "edges", moment_us="NULL" if moment_us is None else moment_us
        ):
            source, target = self.datasets.get(source_id), self.datasets.get(target_id)
            if source is None or target is None:
                continue
            job_id = derive("job", *job_name) if job_name[1] else None
            if moment_us is None and not (scope or "").startswith(SCOPE):
                job = self._statement_job(job_name[0], job_name[1], target, time_us)
                job.outputs[target], job_id = None, job.id
                if file:
                    job.code_location = f"{file}:{line}" if line else file
                if source is not target:
                    job.inputs[source] = None
            links.append(DatasetLink(key, source, target, indirect, origin, job_id, file, line))
        return links

    def _read_datasets(self, store: Store) -> None:
        left: dict[str | None, DatasetNode] = {}
        held: dict[str | None, DatasetNode] = {}
        for row in query(store, "objects"):
            key, namespace, name, domain, status, binding, address, vacated, tags, *times, written_us = row
            if binding == addresses.CATALOG and address.startswith(f"{namespace} "):
                name = (
                    address.removeprefix(f"{namespace} ") if "@" not in name and "://" in namespace else name
                )
            elif domain == "STAGE" and "://" in namespace:
                name = file_name(name).name
            about = Subject(key, namespace, name, times[0] or times[1] or 0, times[1] or 0)
            is_followed = binding not in (addresses.NAME, addresses.CATALOG)
            node = DatasetNode(key, domain, status == "DROPPED", about, written_us, tags or [], is_followed)
            self.datasets[key] = held[address] = node
            left |= dict.fromkeys(vacated or (), node)
        spellings = store.select(Dataset, "true")
        for spelling in sorted(spellings, key=lambda s: (s.alias_of is not None, s.namespace, s.name)):
            if found := held.get(spelling.address) or left.get(spelling.address):
                self.spelled[spelling.record_key] = found
                _add_spelling(found, spelling)

    def _statement_job(
        self, namespace: str | None, name: str | None, output: DatasetNode, time_us: int
    ) -> JobNode:
        """A statement outside any job is a run of a job that is named after its output."""
        namespace, name = (namespace or "", name) if name else (output.about.namespace, output.about.name)
        key = self._dbt_jobs.get((namespace, name)) or derive("job", namespace, name)
        if key not in self.jobs:
            self.jobs[key] = JobNode(EventJob(key, namespace, name, time_us, time_us))
        self.jobs[key].about.note(time_us, time_us, None, {})
        return self.jobs[key]

    def _read_statement_runs(self, store: Store) -> None:
        for run in sorted(store.select(StatementRun, "true"), key=lambda run: (run.ended_us, run.record_key)):
            outputs = [self.datasets[key] for key in run.outputs if key in self.datasets]
            for node in outputs:
                node.statement_writes.append((run.ended_us, run.record_key))
            if outputs and (run.job_name or not outputs[0].is_dropped):
                job = self._statement_job(run.job_namespace, run.job_name, outputs[0], run.ended_us)
                job.about.note(run.started_us, run.ended_us, None, {})
                job.statement_runs.append(run)
                self.statement_runs[run.record_key] = (job, run)

    def _index(self) -> None:
        # Live datasets come last, so they take a name from a dropped one.
        self.dataset_names = {name: node for node in self.datasets.values() for name in node.names()}
        self.job_names = {(job.about.namespace, job.about.name): job for job in self.jobs.values()}
        self.job_names = {name: self.jobs[key] for name, key in self._dbt_jobs.items()} | self.job_names
        for node in self.datasets.values():
            node.is_hidden = self._is_hidden("dataset", node.about)
        for job in self.jobs.values():
            job.is_hidden = self._is_hidden("job", job.about)
            if label := self.labels["job"].get(job.id):
                job.tags = label.properties.get("tags", [])
            if job.parent:  # Marquez's name for it
                self.job_names.setdefault(
                    (job.about.namespace, f"{job.parent.about.name}.{job.about.name}"), job
                )
            for node in () if job.is_hidden else job.inputs:
                node.readers.append(job)
            for node in () if job.is_hidden else job.outputs:
                node.writers.append(job)

    def _is_hidden(self, kind: str, about: Subject) -> bool:
        """A later event brings it back."""
        label = self.labels[kind].get(about.record_key)
        through_us = label and label.properties.get("hidden_through_us")
        return isinstance(through_us, int) and about.updated_us <= through_us


def _add_spelling(node: DatasetNode, spelling: Dataset) -> None:
    about = node.about
    if not node.spellings and not node.is_followed:
        about.created_us, about.updated_us = spelling.created_us, node.written_us or spelling.updated_us
    node.spellings.append(spelling)
    about.note(spelling.created_us, spelling.updated_us, None, {})
    for name, (time_us, key, gist) in spelling.facets.items():
        about.note(time_us, time_us, key, {name: gist})
