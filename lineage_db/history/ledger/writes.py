"""A statement's lineage, under names -> edges between nodes."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from lineage_db.history.events import Event, Job, Reported
from lineage_db.history.ids import derive
from lineage_db.history.ledger import addresses, columns, edges, logic, runs, stages
from lineage_db.history.ledger.bridging import bridge
from lineage_db.history.ledger.nodes import Nodes, as_relation
from lineage_db.history.records import (
    POSSIBLE,
    Edge,
    GapRecord,
    LogicVersion,
    Node,
    StoredFlow,
)
from lineage_db.model import Column, Gap, LineageKind, ObjectKind, QueryLineage, Relation, Source, Target
from lineage_db.text.names import fold


@dataclass
class _Read:
    """A source as it was before the statement wrote anything."""

    node: Node
    build: int
    column_ids: dict[str, str]
    #: The source's own inputs and gaps, if it may have to be bridged.
    behind: tuple[list[Edge], list[GapRecord]] | None
    #: What the statement took from it. None for a possible source.
    source: Source | None = None


class Writer:
    """Records what one event wrote."""

    def __init__(self, nodes: Nodes, event: Event, report: Reported | None = None) -> None:
        self.nodes = nodes
        self.event = event
        self.report = report
        self.time_us = (report and report.happened_us) or event.time_us
        self.query_id = derive(event.origin.instance, event.time_us)

    def write(
        self, lineage: QueryLineage, depends_on: Iterable[str] = (), statement_hash: str | None = None
    ) -> None:
        for target in lineage.targets:
            node = self._write_target(target, lineage.kind or LineageKind.DML, statement_hash)
            if lineage.kind == LineageKind.CREATE_VIEW and not self.report:
                node.depends_on = sorted(depends_on)
        for gap in lineage.gaps:
            self.note(gap)
        if not self.report and not all(target.relation.transient for target in lineage.targets):
            runs.note_rows(self.nodes, self.event, self.query_id)

    def continue_from(self, edge: Edge) -> None:
        """Credit new edges to the statement behind an older one, as when a view is derived again."""
        job = Job(edge.job_namespace or "", edge.job_name, edge.run_id) if edge.job_name else None
        self.event = replace(self.event, sql=edge.query_text, job=job)
        self.query_id = edge.query_id or self.query_id

    def note(self, gap: Gap) -> None:
        node = self.observe(gap.relation) if gap.relation else None
        column_id = columns.ids(node).get(fold(gap.column)) if node and gap.column else None
        self.note_on(node, gap.code, gap.message, column_id)

    def note_on(self, node: Node | None, code: str, message: str, column_id: str | None = None) -> None:
        scope = self.report.scope if self.report else None
        gap = GapRecord(
            "",
            code,
            message,
            node.record_key if node else None,
            column_id,
            self.query_id,
            self.time_us,
            scope,
        )
        edges.add_gap(self.nodes, gap)

    def existing(self, relation: Relation) -> Node:
        return self.nodes.existing(relation, self.event.origin, self.time_us)

    def observe(self, relation: Relation, used: Iterable[Column] = ()) -> Node:
        """The node of a relation that exists, with an id for each of its columns."""
        relation = stages.folded(self.nodes, relation)
        node = self.existing(relation)
        followed = bool(node.columns) and node.domain == ObjectKind.TABLE and node.catalog_type == "duckdb"
        # A report may be wrong about a table whose every change we follow.
        shown = not (followed and self.report)
        lacking = columns.missing(node, (*(relation.columns or ()), *used), shown=shown)
        if lacking:
            self.nodes.note_change(node, self.time_us)
            columns.add_missing(node, lacking, self.time_us, shown=shown)
            if followed and shown:
                self.note_on(node, "OUTSIDE_CHANGE", "its columns were changed by another tool")
        return node

    def _write_target(self, target: Target, kind: LineageKind, statement_hash: str | None) -> Node:
        relation = stages.folded(self.nodes, target.relation)
        address = addresses.place(relation, self.event.origin).address
        # Writing one file into a named stage does not replace the others.
        replaces = target.replaces and relation is target.relation and not self.report
        reads = self._reads(target, address if replaces else None)
        if replaces:
            before = self.nodes.holder(address)
            bridged = [read.behind for read in reads if read.behind and read.node.transient]
            previous = self._previous_build(before, address) if bridged else None
            is_respelled = before is not None and self.nodes.is_same_view(before, statement_hash)
            node = self.nodes.build(relation, self.event.origin, self.time_us, statement_hash)
            self.nodes.planned_us[node] = self.time_us
            columns.replace_all(node, relation.columns or target.written, self.time_us, retire=False)
        else:
            previous, is_respelled = None, False
            node = self.observe(relation, _target_columns(target))
        if kind != LineageKind.CREATE_VIEW and (not self.report or self.report.origin == "observed"):
            node.written_us = max(node.written_us or 0, self.time_us)
        if not self.report:
            node.stored_rows = node.row_count = None
        self.nodes.save(node)
        self.connect(node, target, kind, reads, previous, is_respelled=is_respelled)
        # A table under a client's throw-away name counts: it is likely about to get its real one.
        if target.sources and not self.report and not relation.transient:
            sources = [read.node for read in reads if read.source and not read.behind]
            runs.note_write(self.nodes, self.event, self.query_id, node, sources)
        return node

    def connect(
        self,
        node: Node,
        target: Target,
        kind: LineageKind,
        reads: list[_Read] | None = None,
        previous: _Read | None = None,
        *,
        is_respelled: bool = False,
    ) -> None:
        """Add the edges of `target` to the node's current build, and keep its logic."""
        if reads is None:
            reads = self._reads(target, None)
        ids = columns.ids(node)
        own = [_Read(node, node.build, ids, None, target.within)] if target.within else []
        logic_hash = self._record_logic(node, target, reads, is_respelled=is_respelled)
        for read in (*reads, *own):
            edge = self._edge(read, node, ids, target, kind)
            edge.logic_hash = logic_hash
            for bridged in self._without(read, edge):
                reads_previous = previous and bridged.source_lineage_key == node.record_key
                for found in self._without(previous, bridged) if previous and reads_previous else [bridged]:
                    edges.add(self.nodes, found, self.time_us, self.event.unknown_for_us)
            if read.node.domain == ObjectKind.STAGE:
                self.link_glob_to_files(read.node)
                self._note_unmatched(read, node, ids)

    def _note_unmatched(self, read: _Read, node: Node, ids: dict[str, str]) -> None:
        """A file's columns are matched by name, so lineage is cut where a reader gives them other names."""
        source = read.source
        if source is None or self.report or read.node.object_name != source.relation.name:
            return
        files = stages.files_within(self.nodes, read.node)
        if read.node.written_us is None and not files:
            return
        inputs = edges.current_inputs(self.nodes, read.node)
        written = {flow["target_id"] for edge in inputs for flow in edge.column_flows}
        written.update(column_id for edge in inputs for column_id in edge.written_columns)
        named = (*(source.relation.columns or ()), *_source_columns(source))
        if written <= {read.column_ids[fold(column.name)] for column in named}:
            return
        message = "it reads a file's columns under other names than they were written with"
        for flow in source.columns:
            name = fold(flow.source.name)
            if read.column_ids[name] not in written and not stages.is_added(name, (read.node, *files)):
                self.note_on(node, "UNMATCHED_COLUMNS", message, ids[fold(flow.target.name)])

    def link_glob_to_files(self, read: Node, files: Iterable[Node] | None = None) -> None:
        """Link a glob or folder that is read to the recorded writes that it takes in, or to `files`."""
        for written in stages.files_within(self.nodes, read) if files is None else files:
            theirs = columns.present(written)
            columns.add_missing(
                read, [Column(c["name"], type=c["type"]) for c in theirs.values()], self.time_us
            )
            self.nodes.save(read)
            ours = columns.ids(read)
            edge = self._blank_edge(written, written.build, read, LineageKind.DML)
            edge.column_flows = [
                _identity(column["column_id"], ours[name]) for name, column in theirs.items()
            ]
            edges.add(self.nodes, edge, self.time_us)

    def note_types(self, node: Node, retyped: Iterable[Column]) -> None:
        """Keep an ALTER of some columns' types as a version of the node's logic."""
        self._record_version(
            node,
            logic.describe(node, Target(as_relation(node, ""), written=tuple(retyped)), ()),
            self.event.query_kind,
        )

    def _record_logic(
        self, node: Node, target: Target, reads: list[_Read], *, is_respelled: bool
    ) -> str | None:
        """Returns the logic's hash. A report has none, nor has an INSERT of plain values."""
        if self.report or not (
            _reads_or_builds(target) or (self.event.query_kind == "UPDATE" and target.written)
        ):
            return None
        bridged = [
            (read.source, read.node, self.nodes.versions_of(read.node))
            for read in reads
            if read.source and read.node.transient and read.node is not node and read.node.logic
        ]
        version = logic.describe(node, target, bridged)
        builds = target.replaces and all(read.node is not node for read in reads)
        sources = [read.node.record_key for read in reads]
        # An UPDATE of every row to constants has no text, so it is no edit of another UPDATE.
        kind = None if builds else self.event.query_kind if _reads_or_builds(target) else "RESET"
        self._record_version(node, version, kind, sources, is_respelled=is_respelled)
        return version.logic_hash

    def _record_version(
        self,
        node: Node,
        version: LogicVersion,
        kind: str | None,
        sources: Iterable[str] = (),
        *,
        is_respelled: bool = False,
    ) -> None:
        """`kind` is None for the statement that builds the node."""
        event, job = self.event, self.event.job
        version.slot = logic.BUILD if kind is None else logic.slot_of(kind, node, version)
        version.began_us, version.query_id = self.time_us, self.query_id
        version.query_kind, version.query_text = event.query_kind, event.sql
        if job:
            version.job_namespace, version.job_name, version.run_id = job.namespace, job.name, job.run_id
        logic.record(self.nodes, node, version, sources, is_respelled=is_respelled)

    def _reads(self, target: Target, replaced_address: str | None) -> list[_Read]:
        found: list[tuple[Node | None, Source | None]] = [
            *((self.observe(source.relation, _source_columns(source)), source) for source in target.sources),
            *((self._fetched(relation), None) for relation in target.possible),
        ]
        return [
            replace(
                self._snapshot(node, bridged=node.transient or node.address == replaced_address),
                source=source,
            )
            for node, source in found
            if node
        ]

    def _fetched(self, relation: Relation) -> Node | None:
        """The node of a possible source, which may have been dropped or renamed since it was read."""
        relation = stages.folded(self.nodes, replace(relation, columns=None))
        node = self.nodes.last_holder(addresses.place(relation, self.event.origin).address)
        return node or (None if addresses.is_transient(relation) else self.observe(relation))

    def _previous_build(self, holder: Node | None, address: str) -> _Read | None:
        """A temporary table may have been filled from the build that is being replaced."""
        node = holder or self.nodes.dropped_predecessor(address)
        return self._snapshot(node, bridged=True) if node else None

    def _snapshot(self, node: Node, *, bridged: bool) -> _Read:
        behind = (edges.current_inputs(self.nodes, node), self.nodes.gaps_of(node)) if bridged else None
        return _Read(node, node.build, columns.ids(node), behind)

    def _without(self, read: _Read, edge: Edge) -> list[Edge]:
        if read.behind is None:
            return [edge]
        found, gaps = bridge(*read.behind, edge)
        for gap in gaps:
            edges.add_gap(self.nodes, gap)
        return found

    def _edge(self, read: _Read, node: Node, ids: dict[str, str], target: Target, kind: LineageKind) -> Edge:
        edge, source = self._blank_edge(read.node, read.build, node, kind), read.source
        if source is None:
            edge.origin = POSSIBLE
            return edge
        edges.set_columns(edge, source, read.column_ids, ids)
        edge.written_columns = [ids[fold(column.name)] for column in target.written]
        return edge

    def _blank_edge(self, source: Node, source_build: int, target: Node, kind: LineageKind) -> Edge:
        event, job = self.event, self.event.job
        edge = Edge("", source.record_key, target.record_key, kind, event_us=self.time_us)
        edge.query_id, edge.query_kind, edge.query_text = self.query_id, event.query_kind, event.sql
        if job:
            edge.job_namespace, edge.job_name, edge.run_id = job.namespace, job.name, job.run_id
        if self.report:
            edge.origin, edge.confidence, edge.scope = (
                self.report.origin,
                self.report.confidence,
                self.report.scope,
            )
            edge.code_file, edge.code_line = self.report.code_file, self.report.code_line
        else:
            edge.source_build = None if kind == LineageKind.CREATE_VIEW else source_build
            edge.target_build = target.build
        return edge


def _reads_or_builds(target: Target) -> bool:
    return bool(target.replaces or target.sources or target.within)


def _target_columns(target: Target) -> list[Column]:
    sources = (*target.sources, *([target.within] if target.within else ()))
    own = [edge.source for edge in target.within.columns] if target.within else []
    counted = [column for source in sources for column in source.counted]
    return [*target.written, *(edge.target for source in sources for edge in source.columns), *counted, *own]


def _source_columns(source: Source) -> list[Column]:
    return [*(edge.source for edge in source.columns), *(steering.column for steering in source.steering)]


def _identity(source_id: str, target_id: str) -> StoredFlow:
    return StoredFlow(
        source_id=source_id, target_id=target_id, subtype="IDENTITY", masking=False, expression=None
    )
