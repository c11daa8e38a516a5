"""Decides which run's edges stand for each job and output, and draws them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from lineage_db.history import events
from lineage_db.history.ids import derive
from lineage_db.history.ledger import edges
from lineage_db.history.ledger.live import Live
from lineage_db.history.ledger.writes import Writer
from lineage_db.history.records import Edge, GapRecord, Node
from lineage_db.history.store import literals
from lineage_db.model import LineageKind, QueryLineage
from lineage_db.service.events.parsing import DATASET, JOB, RUN
from lineage_db.service.ledger import runs, targets
from lineage_db.service.ledger.facet_store import FacetSets
from lineage_db.service.ledger.graph_nodes import GraphNodes
from lineage_db.service.ledger.queries import query
from lineage_db.service.ledger.records import SCOPE, Claim, Dataset, Job
from lineage_db.service.ledger.runs import Run
from lineage_db.service.ledger.targets import Write
from lineage_db.sqltext.names import literal

_NO_COLUMNS = "the events of the job that writes it have no column lineage"


class Scope(NamedTuple):
    """A job event declares the whole job, and a dataset event has no job."""

    job_id: str | None
    dataset_id: str | None

    @property
    def name(self) -> str:
        return f"{SCOPE}{self.job_id or ''}:{self.dataset_id or ''}"


class GraphEdges:
    def __init__(self, live: Live, nodes: GraphNodes, sets: FacetSets) -> None:
        self._live, self._workspace = live, live.nodes.workspace
        self._nodes, self._sets = nodes, sets
        self._writes: dict[Run, dict[str, Write]] = {}
        self._gaps: dict[str | None, list[GapRecord]] = defaultdict(list)
        #: The ends of the edges that came or went.
        self.redrawn: set[Node] = set()

    def holders_near(self, addresses: Iterable[str]) -> set[str]:
        """The ids of the runs whose edges touch some nodes."""
        nodes = list(filter(None, map(self._nodes.places.nodes.at, addresses)))
        self._workspace.load_inputs(nodes)
        self._workspace.load_outputs(nodes)
        near = (e for n in nodes for e in (*self._workspace.edges_into(n), *self._workspace.edges_out_of(n)))
        return {e.query_id or "" for e in near if e.ended_us is None and (e.scope or "").startswith(SCOPE)}

    def draw(self, changed: list[Run]) -> None:
        winners = self._winners(changed)
        self._sets.load(key for run in winners.values() if run for key in run.facet_keys())
        writes = {scope: self._writes_in(scope, run) for scope, run in winners.items()}
        named = {
            name.id
            for found in writes.values()
            for write in found
            for name in (write.target, *(flow.source for flow in write.flows))
        }
        self._workspace.load_keys(Dataset, named)
        self._nodes.place(filter(None, (self._workspace.get(Dataset, key) for key in named)))
        drawn = self._load_drawn(winners)
        changing = [
            scope
            for scope, run in winners.items()
            if not self._renew(scope, run, writes[scope], drawn[scope.name])
        ]
        outputs = (
            self._workspace.get(Dataset, write.target.id) for scope in changing for write in writes[scope]
        )
        self._workspace.load_inputs([self._nodes.node(dataset) for dataset in outputs if dataset])
        if changing:
            for gap in self._workspace.find(GapRecord, f"scope IN ({literals(s.name for s in changing)})"):
                self._gaps[gap.scope].append(gap)
        for scope in changing:
            self._redraw(scope, winners[scope], writes[scope], drawn[scope.name])

    def _winners(self, changed: list[Run]) -> dict[Scope, Run | None]:
        """The scopes whose edges may change. None: every run has failed."""
        rivals: dict[Scope, list[Run]] = defaultdict(list)
        for run in changed:
            if run.kind == JOB:
                rivals[Scope(run.job_id, None)].append(run)
            elif run.kind == RUN or self._says_lineage(run):
                for dataset_id in run.written:
                    rivals[Scope(run.job_id, dataset_id)].append(run)
        self._workspace.load_keys(Dataset, (scope.dataset_id for scope in rivals if scope.dataset_id))
        self._workspace.load_keys(Job, (scope.job_id for scope in rivals if scope.job_id))
        winners: dict[Scope, Run | None] = {}
        for scope, found in rivals.items():
            claim, best = self._claim(scope), _best(found)
            if claim is None:
                if best:
                    winners[scope] = best
            elif best and (best.rank() or []) >= claim["rank"]:
                winners[scope] = best
            elif any(run.id == claim["rank"][2] for run in found):
                winners[scope] = _best([*found, *self._stored_best(scope, found)])
        return winners

    def _says_lineage(self, event: Run) -> bool:
        meaning = self._sets.of_dataset(event.events[0].outputs[0]["facets"])
        return event.kind == DATASET and bool(meaning.feeds or meaning.renamed_from)

    def _stored_best(self, scope: Scope, but: list[Run]) -> list[Run]:
        """The run that had the edges has failed after all, so look for the next best."""
        store = self._workspace.store
        job, dataset = literal(scope.job_id or ""), literal(scope.dataset_id or "")
        rows = query(store, "best_run", job=job, dataset=dataset, but=literals(run.id for run in but))
        return [run for run in runs.load(store, (key for (key,) in rows)) if run.job_id == scope.job_id]

    def _writes_in(self, scope: Scope, run: Run | None) -> list[Write]:
        if run is None:
            return []
        if run not in self._writes:
            self._writes[run] = targets.writes(run, self._sets)
        found = self._writes[run]
        keys = [scope.dataset_id] if scope.dataset_id else list(found)
        return [found[key] for key in keys if key in found]

    def _load_drawn(self, scopes: Iterable[Scope]) -> dict[str | None, list[Edge]]:
        drawn: dict[str | None, list[Edge]] = defaultdict(list)
        if names := literals(scope.name for scope in scopes):
            for edge in self._workspace.find(Edge, f"ended_us IS NULL AND scope IN ({names})"):
                if edge.ended_us is None:
                    drawn[edge.scope].append(edge)
        return drawn

    def _signature(self, writes: list[Write]) -> str:
        names = dict.fromkeys(name for w in writes for name in (w.target, *(flow.source for flow in w.flows)))
        return derive(writes, [self._nodes.places.address(self._nodes.relation(name)) for name in names])

    def _renew(self, scope: Scope, run: Run | None, writes: list[Write], drawn: list[Edge]) -> bool:
        """Credit the edges to a later run, if it has just the same ones."""
        claim = self._claim(scope)
        if not (run and claim) or claim["edges"] != sorted(edge.record_key for edge in drawn):
            return False
        if claim["signature"] != self._signature(writes):
            return False
        self._credit(drawn, run)
        self._set_claim(scope, {**claim, "rank": run.rank() or []})
        return True

    def _redraw(self, scope: Scope, run: Run | None, writes: list[Write], before: list[Edge]) -> None:
        for edge in before:
            edges.end(self._workspace, edge, run.time_us if run else edge.event_us)
        for gap in self._gaps[scope.name]:
            self._workspace.delete(gap)
        after = self._write(scope, run, writes) if run else []
        ends = {key for e in (*before, *after) for key in (e.source_lineage_key, e.target_lineage_key)}
        self._workspace.load_keys(Node, ends)
        self.redrawn.update(filter(None, (self._workspace.get(Node, key) for key in ends)))
        if run is None:
            self._set_claim(scope, None)
            return
        self._credit(after, run)
        keys, signature = sorted(edge.record_key for edge in after), self._signature(writes)
        self._set_claim(
            scope, Claim(rank=run.rank() or [], job_id=run.job_id, signature=signature, edges=keys)
        )

    def _write(self, scope: Scope, run: Run, writes: list[Write]) -> list[Edge]:
        first = run.events[0]
        job = events.Job(first.job_namespace or "", first.job_name) if first.job_name else None
        event = events.Event(self._live.origin, "OPENLINEAGE", (), job=job, time_us=run.time_us)
        lineage = QueryLineage(LineageKind.DML)
        report = events.Reported(lineage, scope.name, "observed" if run.kind == RUN else "declared")
        writer = _Writer(self._nodes.places.nodes, event, report)
        writer.query_id = run.id
        written: dict[Node, None] = {}
        for write in writes:
            node = self._nodes.places.node(self._nodes.relation(write.target), run.time_us)
            written[node], written_us = None, node.written_us
            writer.write(replace(lineage, targets=tuple(targets.as_targets(write, self._nodes.relation))))
            node.written_us = written_us  # a run that has only started has not written
            if write.lacks_columns and not edges.current_inputs(self._workspace, node):
                writer.note_on(node, "NO_COLUMN_LINEAGE", _NO_COLUMNS)
        into = (edge for node in written for edge in self._workspace.edges_into(node))
        return [edge for edge in into if edge.scope == scope.name and edge.ended_us is None]

    def _credit(self, drawn: list[Edge], run: Run) -> None:
        queries = (self._sets.of_job(event.job_facets).query for event in reversed(run.events))
        sql = next(filter(None, queries), None)
        for edge in drawn:
            edge.event_us, edge.query_id, edge.query_text = run.time_us, run.id, sql
            edge.run_id = run.id if run.kind == RUN else None
            self._workspace.save(edge)

    def _claim(self, scope: Scope) -> Claim | None:
        if scope.dataset_id:
            dataset = self._workspace.get(Dataset, scope.dataset_id)
            return dataset.claims.get(scope.name) if dataset else None
        job = self._workspace.get(Job, scope.job_id or "")
        return job.declaration if job else None

    def _set_claim(self, scope: Scope, claim: Claim | None) -> None:
        if scope.dataset_id is None:
            if job := self._workspace.get(Job, scope.job_id or ""):
                job.declaration = claim
                self._workspace.save(job)
        elif dataset := self._workspace.get(Dataset, scope.dataset_id):
            dataset.claims.pop(scope.name, None)
            dataset.claims |= {scope.name: claim} if claim else {}
            self._workspace.save(dataset)


class _Writer(Writer):
    def cover(self, read: Node) -> None:
        """Left to `GraphNodes`, which does it once for the batch and in any order of events."""


def _best(rivals: list[Run]) -> Run | None:
    return max((run for run in rivals if run.rank()), key=lambda run: run.rank() or [], default=None)
