"""Decides which run's edges stand for each job and output, and draws them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

from lineage_db.history import events
from lineage_db.history.ids import derive
from lineage_db.history.ledger import edges
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.ledger.writes import Writer
from lineage_db.history.records import Edge, GapRecord, Node
from lineage_db.history.store import literals
from lineage_db.model import LineageKind, QueryLineage, Relation
from lineage_db.service.events.parsing import JOB, RUN
from lineage_db.service.ingest import runs, targets
from lineage_db.service.ingest.facet_store import FacetSets
from lineage_db.service.ingest.graph_nodes import GraphNodes
from lineage_db.service.ingest.places import ReportedNodes
from lineage_db.service.ingest.queries import query
from lineage_db.service.ingest.records import SCOPE, Claim, Dataset, EventJob
from lineage_db.service.ingest.runs import EventRun
from lineage_db.service.ingest.targets import RunOutput
from lineage_db.text.names import literal

_NO_COLUMNS = "the events of the job that writes it have no column lineage"


class EdgeScope(NamedTuple):
    """A job event declares the whole job, and a dataset event has no job."""

    job_id: str | None
    dataset_id: str | None

    @property
    def name(self) -> str:
        return f"{SCOPE}{self.job_id or ''}:{self.dataset_id or ''}"


class GraphEdges:
    def __init__(self, batch: Batch, nodes: GraphNodes, sets: FacetSets) -> None:
        self._batch = batch
        self._nodes, self._sets = nodes, sets
        self._writes: dict[EventRun, dict[str, RunOutput]] = {}
        self._gaps: dict[str | None, list[GapRecord]] = defaultdict(list)
        #: The ends of the edges that came or went.
        self.redrawn: set[Node] = set()

    def holders_near(self, addresses: Iterable[str]) -> set[str]:
        """The ids of the runs whose edges touch some nodes."""
        nodes = list(filter(None, map(self._nodes.places.nodes.at, addresses)))
        self._batch.load_inputs(nodes)
        self._batch.load_outputs(nodes)
        near = (e for n in nodes for e in (*self._batch.edges_into(n), *self._batch.edges_out_of(n)))
        return {e.query_id or "" for e in near if e.ended_us is None and (e.scope or "").startswith(SCOPE)}

    def draw(self, changed: list[EventRun]) -> None:
        steps = self._steps(changed)
        self._sets.load(key for found in steps.values() for run in found for key in run.facet_keys())
        writes = [
            write for scope, found in steps.items() for run in found for write in self._writes_in(scope, run)
        ]
        named = {name.id for write in writes for name in write.names()}
        self._batch.load_keys(Dataset, named)
        self._nodes.place(filter(None, (self._batch.get(Dataset, key) for key in named)))
        drawn = self._load_drawn(steps)
        changing = [
            scope
            for scope, found in steps.items()
            if not (found and all(self._renew(scope, run, drawn[scope.name]) for run in found))
        ]
        if not changing:
            return
        outputs = {
            w.target for scope in changing for run in steps[scope] for w in self._writes_in(scope, run)
        }
        self._batch.load_inputs([self._nodes.node(name) for name in outputs])
        for gap in self._batch.find(GapRecord, f"scope IN ({literals(s.name for s in changing)})"):
            self._gaps[gap.scope].append(gap)
        for scope in changing:
            current = drawn[scope.name]
            for run in steps[scope]:
                if not self._renew(scope, run, current):
                    current = self._redraw(scope, run, current)
            if not steps[scope]:
                self._redraw(scope, None, current)

    def _steps(self, changed: list[EventRun]) -> dict[EdgeScope, list[EventRun]]:
        """For each scope whose edges may change, the runs to draw in turn. None if all have failed."""
        rivals: dict[EdgeScope, list[EventRun]] = defaultdict(list)
        for run in changed:
            if run.kind == JOB and run.has_datasets:
                rivals[EdgeScope(run.job_id, None)].append(run)
            elif run.kind == RUN or self._says_lineage(run):
                for dataset_id in run.written:
                    rivals[EdgeScope(run.job_id, dataset_id)].append(run)
        self._batch.load_keys(Dataset, (scope.dataset_id for scope in rivals if scope.dataset_id))
        self._batch.load_keys(EventJob, (scope.job_id for scope in rivals if scope.job_id))
        steps: dict[EdgeScope, list[EventRun]] = {}
        for scope, found in rivals.items():
            claim = self._claim(scope)
            if later := [run for run in _ranked(found) if claim is None or run.rank >= claim["rank"]]:
                steps[scope] = self._turning_points([run for run in later if run.has_written] or later[-1:])
            elif claim and any(run.id == claim["rank"][2] for run in found):
                self._nodes.undone.add((scope.dataset_id, claim["rank"][1]))
                steps[scope] = _ranked([*found, *self._stored_best(scope, found)])[-1:]
        return steps

    def _turning_points(self, ranked: list[EventRun]) -> list[EventRun]:
        """The last run, and for `as_of` each that may say something else than the one before."""
        kept = [next(same) for _, same in groupby(ranked, key=self._outline)]
        return kept if kept[-1] is ranked[-1] else [*kept, ranked[-1]]

    def _outline(self, run: EventRun) -> list[object]:
        outline: list[object] = []
        for event in run.events:
            outline.append(self._sets.of_job(event.job_facets).targets)
            outline += [use["dataset_id"] for use in event.inputs]
            outline += [self._sets.of_dataset(use["facets"]).feeds for use in event.outputs]
        return outline

    def _says_lineage(self, event: EventRun) -> bool:
        meanings = (self._sets.of_dataset(use["facets"]) for use in event.events[0].outputs)
        return any(meaning.feeds or meaning.renamed_from for meaning in meanings)

    def _stored_best(self, scope: EdgeScope, but: list[EventRun]) -> list[EventRun]:
        """The run that had the edges has failed after all, so look for the next best."""
        store = self._batch.store
        job, dataset = literal(scope.job_id or ""), literal(scope.dataset_id or "")
        rows = query(store, "best_run", job=job, dataset=dataset, but=literals(run.id for run in but))
        return [run for run in runs.load(store, (key for (key,) in rows)) if run.job_id == scope.job_id]

    def _writes_in(self, scope: EdgeScope, run: EventRun) -> list[RunOutput]:
        if run not in self._writes:
            self._writes[run] = targets.writes(run, self._sets)
        found = self._writes[run]
        keys = [scope.dataset_id] if scope.dataset_id else list(found)
        return [found[key] for key in keys if key in found]

    def _load_drawn(self, scopes: Iterable[EdgeScope]) -> dict[str | None, list[Edge]]:
        drawn: dict[str | None, list[Edge]] = defaultdict(list)
        if names := literals(scope.name for scope in scopes):
            for edge in self._batch.find(Edge, f"ended_us IS NULL AND scope IN ({names})"):
                if edge.ended_us is None:
                    drawn[edge.scope].append(edge)
        return drawn

    def _signature(self, writes: list[RunOutput]) -> str:
        relations = (self._nodes.relation(name) for write in writes for name in write.names())
        return derive(writes, list(map(self._nodes.places.address, relations)))

    def _renew(self, scope: EdgeScope, run: EventRun, drawn: list[Edge]) -> bool:
        """Credit the edges to a later run, if it has just the same ones."""
        claim = self._claim(scope)
        if claim is None or claim["edges"] != sorted(edge.record_key for edge in drawn):
            return False
        if claim["signature"] != self._signature(self._writes_in(scope, run)):
            return False
        self._credit(drawn, run)
        self._set_claim(scope, {**claim, "rank": run.rank})
        return True

    def _redraw(self, scope: EdgeScope, run: EventRun | None, before: list[Edge]) -> list[Edge]:
        for edge in before:
            edges.end(self._batch, edge, run.time_us if run else edge.event_us)
        for gap in self._gaps.pop(scope.name, ()):
            self._batch.delete(gap)
        after, claim = [], None
        if run:
            writes = self._writes_in(scope, run)
            after = self._write(scope, run, writes)
            self._credit(after, run)
            keys = sorted(edge.record_key for edge in after)
            claim = Claim(rank=run.rank, job_id=run.job_id, signature=self._signature(writes), edges=keys)
        self._set_claim(scope, claim)
        ends = {key for e in (*before, *after) for key in (e.source_lineage_key, e.target_lineage_key)}
        self._batch.load_keys(Node, ends)
        self.redrawn.update(filter(None, (self._batch.get(Node, key) for key in ends)))
        return after

    def _write(self, scope: EdgeScope, run: EventRun, writes: list[RunOutput]) -> list[Edge]:
        first = run.events[0]
        job = events.Job(first.job_namespace or "", first.job_name) if first.job_name else None
        event = events.Event(self._batch.origin, "OPENLINEAGE", (), job=job, time_us=run.time_us)
        lineage = QueryLineage(LineageKind.DML)
        # A scan that was exported with --as-runs says in this facet that nothing ran.
        is_observed = run.kind == RUN and "lineage_db_origin" not in self._sets.of_job(first.job_facets).gists
        report = events.Reported(lineage, scope.name, "observed" if is_observed else "declared")
        writer = _ReportWriter(self._batch, event, report)
        writer.query_id = run.id
        written: dict[Node, None] = {}
        for write in writes:
            node = self._nodes.node(write.target)
            written[node], written_us = None, node.written_us
            writer.write(replace(lineage, targets=tuple(targets.as_targets(write, self._nodes.relation))))
            node.written_us = written_us  # a run that has only started has not written
            if write.lacks_columns and not edges.current_inputs(self._batch, node):
                writer.note_on(node, "NO_COLUMN_LINEAGE", _NO_COLUMNS)
                self._gaps[scope.name] += [g for g in self._batch.gaps_of(node) if g.scope == scope.name]
        into = (edge for node in written for edge in self._batch.edges_into(node))
        return [edge for edge in into if edge.scope == scope.name and edge.ended_us is None]

    def _credit(self, drawn: list[Edge], run: EventRun) -> None:
        queries = (self._sets.of_job(event.job_facets).query for event in reversed(run.events))
        sql = next(filter(None, queries), None)
        for edge in drawn:
            if edge.query_text != sql:
                edge.text_us = run.time_us
            edge.event_us, edge.query_id, edge.query_text = run.time_us, run.id, sql
            edge.run_id = run.id if run.kind == RUN else None
            self._batch.save(edge)

    def _claim(self, scope: EdgeScope) -> Claim | None:
        if scope.dataset_id:
            dataset = self._batch.get(Dataset, scope.dataset_id)
            return dataset.claims.get(scope.name) if dataset else None
        job = self._batch.get(EventJob, scope.job_id or "")
        return job.declaration if job else None

    def _set_claim(self, scope: EdgeScope, claim: Claim | None) -> None:
        if scope.dataset_id is None:
            if job := self._batch.get(EventJob, scope.job_id or ""):
                job.declaration = claim
                self._batch.save(job)
        elif dataset := self._batch.get(Dataset, scope.dataset_id):
            dataset.claims.pop(scope.name, None)
            dataset.claims |= {scope.name: claim} if claim else {}
            self._batch.save(dataset)


class _ReportWriter(Writer):
    def __init__(self, batch: Batch, event: events.Event, report: events.Reported) -> None:
        super().__init__(batch, event, report)
        self._reported = ReportedNodes(batch)

    def existing(self, relation: Relation) -> Node:
        return self._reported.existing(relation, self.time_us)

    def link_glob_to_files(self, read: Node, files: Iterable[Node] | None = None) -> None:
        """Left to `GraphNodes`, which does it once for the batch and in any order of events."""


def _ranked(rivals: list[EventRun]) -> list[EventRun]:
    return sorted((run for run in rivals if run.rank), key=lambda run: run.rank)
