"""Committed statements -> OpenLineage events, under the names that the objects end up with."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lineage_db.errors import warn
from lineage_db.exports.live.hidden import Contents
from lineage_db.exports.openlineage.events import Write, dataset_event, write_events
from lineage_db.exports.openlineage.facets import Json
from lineage_db.graph.model import ColumnLink, Evidence, GraphNode, Link, RecordedStatement, Steering
from lineage_db.history import events
from lineage_db.history.events import Action, Event
from lineage_db.history.ids import derive
from lineage_db.history.ledger import addresses
from lineage_db.model import ColumnEdge, Gap, LineageKind, QueryLineage, Relation, Source, Target
from lineage_db.text.names import display, fold

_DBT_NAME = re.compile(r".*__dbt_(tmp|backup).*", re.IGNORECASE | re.DOTALL)
_OR_REPLACE = re.compile(r"\bCREATE\s+OR\s+REPLACE\b", re.IGNORECASE)


class Translator:
    def __init__(self) -> None:
        #: By address.
        self._hidden: dict[str, Contents] = {}

    def translate(self, batch: Sequence[Event]) -> Iterator[Json]:
        """Of a statement that is repeated within the batch, only the last run is told."""
        latest = {event.repeat_key or id(event): event for event in batch}
        renamed_later = _built_to_be_renamed(batch)
        for event in batch:
            step = _Step(
                self._hidden, event, renamed_later, is_told=latest[event.repeat_key or id(event)] is event
            )
            try:
                for action in event.actions:
                    yield from step.apply(action)
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                warn(f"could not make an OpenLineage event of a statement of kind {event.query_kind}", error)


class _Step:
    """One statement."""

    def __init__(
        self, hidden: dict[str, Contents], event: Event, renamed_later: set[tuple[int, str]], *, is_told: bool
    ) -> None:
        self._hidden = hidden
        self._event = event
        self._renamed_later = renamed_later
        self._is_told = is_told

    def apply(self, action: Action) -> Iterator[Json]:
        time_us = self._event.time_us
        match action:
            case events.Wrote():
                for target in action.lineage.targets:
                    yield from self._write(target, action.lineage)
            case events.Renamed():
                yield from self._rename(action.relation, replace(action.relation, name=action.new_name))
            case events.Dropped() if self._is_hidden(action.relation):
                self._hidden.pop(self._address(action.relation), None)
            case events.Dropped():
                yield dataset_event(self._node(action.relation), time_us, "DROP")
            case events.Altered() | events.ColumnRenamed() if self._is_hidden(action.relation):
                renamed = (
                    {fold(action.old_name): action.new_name}
                    if isinstance(action, events.ColumnRenamed)
                    else {}
                )
                names = (column.name for column in action.relation.columns or ())
                self._contents(action.relation).keep_columns(names, renamed)
            case events.Altered() | events.ColumnRenamed():
                yield dataset_event(self._node(action.relation), time_us, "ALTER")
            case events.Missed(Gap(relation=Relation() as relation)) if self._is_hidden(relation):
                self._contents(relation).add(Contents(gaps=[action.gap]))
            case events.Missed(Gap(relation=Relation() as relation)):
                yield dataset_event(replace(self._node(relation), gaps=(action.gap,)), time_us, None)
            case events.ContainerDropped() if len(action.within.parts) <= 1:
                container = addresses.place(action.within, self._event.origin).container
                for address in [each for each in self._hidden if each.startswith(f"{container} ")]:
                    del self._hidden[address]

    def _write(self, target: Target, lineage: QueryLineage) -> Iterator[Json]:
        event, relation = self._event, target.relation
        address = self._address(relation)
        hides = self._is_hidden(relation) or (event.time_us, address) in self._renamed_later
        if not (hides or self._is_told):
            return
        query_id = derive(event.origin.instance, event.time_us)
        kind = lineage.kind or LineageKind.DML
        contents = Contents(
            gaps=[gap for gap in lineage.gaps if gap.relation in (None, relation)],
            statements=[
                RecordedStatement(query_id, event.query_kind, kind, event.time_us, event.sql, event.job)
            ],
        )
        contents.own += filter(None, [target.within])
        for source in target.sources:
            is_behind = self._is_hidden(source.relation)
            contents.add(self._contents(source.relation).read_as(source) if is_behind else Contents([source]))
        if hides and target.replaces:
            self._hidden[address] = contents
        elif hides:
            self._contents(relation).add(contents)
        elif target.replaces:
            overwrites = _OR_REPLACE.search(event.sql or "") or not relation.catalog
            yield from self._tell(relation, contents, "OVERWRITE" if overwrites else "CREATE")
        elif contents.sources or contents.own or contents.gaps:
            yield from self._tell(relation, contents, None)

    def _rename(self, old: Relation, new: Relation) -> Iterator[Json]:
        if self._is_hidden(old):
            contents = self._contents(old)
            del self._hidden[self._address(old)]
            if self._is_hidden(new):
                self._hidden[self._address(new)] = contents
            elif contents.statements:
                # The object is there only now, after whatever made room for it.
                last = replace(contents.statements[-1], time_us=self._event.time_us)
                yield from self._tell(
                    new, replace(contents, statements=[*contents.statements[:-1], last]), "OVERWRITE"
                )
        elif self._is_hidden(new):
            copied = tuple(ColumnEdge(column, column) for column in old.columns or ())
            self._hidden[self._address(new)] = Contents([Source(old, copied)])
        else:
            yield dataset_event(self._node(new), self._event.time_us, "RENAME", self._node(old))

    def _tell(self, relation: Relation, contents: Contents, lifecycle: str | None) -> list[Json]:
        target = replace(self._node(relation), gaps=tuple(contents.gaps))
        evidence = Evidence(contents.statements[-1])
        links: dict[str, Link] = {}
        for source in (*contents.sources, *(replace(own, relation=relation) for own in contents.own)):
            node = self._node(source.relation)
            link = links.setdefault(node.id, Link(node, target, evidence))
            link.flows += [
                ColumnLink(
                    e.source.name, e.target.name, e.subtype, e.masking, e.expression, evidence, e.fields
                )
                for e in source.columns
            ]
            link.steering += [Steering(s.column.name, (), s.subtype, evidence) for s in source.steering]
        if not links and lifecycle:
            return [dataset_event(target, self._event.time_us, lifecycle)]
        # A job has the inputs of its latest run, so statements that append from elsewhere are other jobs.
        read = sorted(f"{link.source.namespace} {link.source.name}" for link in links.values())
        suffix = "" if lifecycle else f"{self._event.query_kind.lower()}_{derive(*read)[:8]}"
        return write_events(Write(target, list(links.values()), contents.statements, lifecycle, suffix))

    def _contents(self, relation: Relation) -> Contents:
        unknown = Gap("UNKNOWN_SOURCE", "it read a temporary table whose sources were not seen")
        return self._hidden.setdefault(self._address(relation), Contents(gaps=[unknown]))

    def _is_hidden(self, relation: Relation) -> bool:
        return (
            addresses.is_transient(relation)
            or bool(relation.catalog and _DBT_NAME.fullmatch(relation.name))
            or self._address(relation) in self._hidden
        )

    def _address(self, relation: Relation) -> str:
        return addresses.place(relation, self._event.origin).address

    def _node(self, relation: Relation) -> GraphNode:
        place = addresses.place(relation, self._event.origin)
        parts = relation.parts if relation.catalog else ()
        name = display(parts) or relation.name
        columns = relation.columns or ()
        return GraphNode(
            place.address, str(relation.kind), name, place.namespace, parts, relation.location, columns
        )


def _built_to_be_renamed(batch: Sequence[Event]) -> set[tuple[int, str]]:
    """The time and address of each build that gets another name within the batch."""
    built: dict[str, int] = {}
    found = set()
    for event in batch:
        for action in event.actions:
            if isinstance(action, events.Wrote):
                for target in action.lineage.targets:
                    if target.replaces:
                        built[addresses.place(target.relation, event.origin).address] = event.time_us
            elif isinstance(action, events.Dropped | events.Renamed):
                address = addresses.place(action.relation, event.origin).address
                if (time_us := built.pop(address, None)) and isinstance(action, events.Renamed):
                    found.add((time_us, address))
    return found
