"""What one run says of one dataset, in the model's terms."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple, cast

from lineage_db.model import Column, ColumnEdge, Relation, Source, SteeringColumn, Subtype, Target
from lineage_db.service.events.flows import Feed, ReportedFlow
from lineage_db.service.events.values import Name
from lineage_db.service.ingest.facet_store import FacetSets
from lineage_db.service.ingest.runs import EventRun


class RunOutput(NamedTuple):
    target: Name
    flows: tuple[ReportedFlow, ...]
    #: All its columns that the run names.
    columns: tuple[str, ...]

    def names(self) -> list[Name]:
        return list(dict.fromkeys((self.target, *(flow.source for flow in self.flows))))

    @property
    def lacks_columns(self) -> bool:
        return bool(self.flows) and not any(flow.column for flow in self.flows)


def writes(run: EventRun, sets: FacetSets) -> dict[str, RunOutput]:
    """By dataset id."""
    of_job = [sets.of_job(event.job_facets).targets for event in run.events]
    explicit = next((targets for targets in reversed(of_job) if targets is not None), None) or {}
    inputs, outputs = sorted(run.inputs()), run.outputs()
    found = {}
    for target in (*outputs, *explicit):
        feeds: dict[str, Feed | None] = {}
        schema: list[str] = []
        previous = None
        for use in outputs.get(target, ()):
            meaning = sets.of_dataset(use["facets"])
            # Producers send an empty `columnLineage` when they have none to hand.
            feeds |= {n: f for n, f in meaning.feeds.items() if f is None or f.flows or f.is_complete}
            schema = [name for name, _, _ in meaning.gists.get("schema") or ()] or schema
            previous = meaning.renamed_from or previous
        feed = (
            explicit.get(target) or feeds.get("lineage") or feeds.get("columnLineage") or Feed((), (), False)
        )
        flows = list(feed.flows)
        if not feed.is_complete and not explicit:
            named = {flow.source for flow in flows}
            flows += [ReportedFlow(source) for source in inputs if source not in named]
        if previous:
            flows += [
                ReportedFlow(previous),
                *(ReportedFlow(previous, name, name, Subtype.IDENTITY) for name in schema),
            ]
        found[target.id] = RunOutput(target, tuple(flows), tuple(dict.fromkeys((*schema, *feed.columns))))
    return found


def as_targets(write: RunOutput, relation: Callable[[Name], Relation]) -> Iterator[Target]:
    """A steering column steers all that its edge writes, so each set of steered columns has its own edge."""
    by_source: dict[Name, list[ReportedFlow]] = defaultdict(list)
    for flow in write.flows:
        by_source[flow.source].append(flow)
    for name, flows in by_source.items():
        values = []
        steered: dict[SteeringColumn, set[str]] = defaultdict(set)
        for flow in flows:
            # The history can store a subtype that is unknown or OTHER, though the planner makes neither.
            subtype = cast(Subtype, flow.subtype)
            if flow.column and flow.target_column and not flow.steers:
                ends = Column(flow.column), Column(flow.target_column)
                values.append(ColumnEdge(*ends, subtype, flow.masking, flow.expression))
            elif flow.column:
                reached = [flow.target_column] if flow.target_column else write.columns
                steered[SteeringColumn(Column(flow.column), subtype)].update(reached)
        groups: dict[tuple[str, ...], list[SteeringColumn]] = defaultdict(list)
        for steering, columns in steered.items():
            groups[tuple(sorted(columns))].append(steering)
        indirect = all(flow.steers or (flow.column and not flow.target_column) for flow in flows)
        for written, group in groups.items() or [((), [])]:
            source = Source(relation(name), tuple(values), tuple(group), indirect)
            yield Target(relation(write.target), (source,), written=tuple(map(Column, written)))
            values = []
