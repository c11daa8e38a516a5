"""Gives a database that dbt built without us the lineage of the compiled project. No model is run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, cast

from lineage_db.capture.access import editing, session_of
from lineage_db.catalog import Catalog
from lineage_db.dbt import materializations
from lineage_db.dbt.manifest import Project, Resource
from lineage_db.dbt.metadata import Metadata, metadata_of, read_files_from
from lineage_db.engine import compat
from lineage_db.engine.decorators import DryRunCatalog
from lineage_db.history.events import Event, Job, Reported
from lineage_db.history.ledger import edges
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.ledger.nodes import as_relation
from lineage_db.history.ledger.writes import Writer
from lineage_db.history.records import Node
from lineage_db.history.redaction import scrub_lineage, secrets_of
from lineage_db.model import Gap, LineageKind, ObjectKind, QueryLineage, Relation, Source, Target
from lineage_db.planner import plan
from lineage_db.recording.privacy import StatementText, storable_text
from lineage_db.text.names import fold

#: The database may have been built from other code than today's.
_CONFIDENCE = 0.95


class Backfilled(NamedTuple):
    """The unique ids of a project's models, seeds and snapshots, by what became of them."""

    inferred: list[str]
    #: Views, which the database itself defines, and what a recorded run has built.
    observed: list[str]
    #: Not in the database, not compiled, or a view that does not bind.
    left_out: list[str]


def backfill(con: compat.Connection, project: Project) -> Backfilled:
    """The edges are `inferred`, and last until their table is rebuilt."""
    project = for_connection(con, project)
    done = Backfilled([], [], [])
    # Views come first, for an external model's view tells where its file is.
    read_files_from(con, project)
    with editing(con, every_view=True):
        pass
    with editing(con) as batch, metadata_of(batch, project) as metadata:
        inference = _Inference(batch, project, metadata, session_of(con).group.statement_text)
        for resource in project.built():
            node = metadata.node_of(resource)
            is_unread = node and node.domain == ObjectKind.VIEW and not node.columns
            if node is None or is_unread or (resource.compiled is None and resource.kind != "seed"):
                done.left_out.append(resource.unique_id)
            else:
                (done.inferred if inference.record(resource, node) else done.observed).append(
                    resource.unique_id
                )
        # What a recorded run has built keeps the definition that it was built from.
        metadata.update(
            each
            for each in project.built()
            if each.unique_id in done.inferred
            or (each.unique_id in done.observed and not metadata.is_defined(each))
        )
    return done


def for_connection(con: compat.Connection, project: Project) -> Project:
    """The project with its models in the connection's database, unless theirs is attached."""
    attached = session_of(con).catalog(con).databases()
    is_attached = fold(project.database) in attached
    return (
        project
        if is_attached
        else project.in_database(compat.evaluate(con, "system.main.current_database()"))
    )


class _Inference:
    """Plans a project's models against the database, and records the plans as inferred lineage."""

    def __init__(self, batch: Batch, project: Project, metadata: Metadata, text: StatementText) -> None:
        self._batch = batch
        self._project = project
        self._metadata = metadata
        self._catalog = metadata.catalog
        self._text = text

    def record(self, resource: Resource, node: Node) -> bool:
        """Returns False if the lineage has been observed, which is then left as it is."""
        batch = self._batch
        file = self._file_behind(node) if resource.materialized == "external" else None
        filled = file or node
        inputs = edges.current_inputs(batch, filled)
        if filled.domain == ObjectKind.VIEW or any(edge.origin == "observed" for edge in inputs):
            return False
        sql = next(iter(materializations.statements(self._project, resource)), None)
        lineage = self._of_python(resource, node) if sql is None else self._of_sql(sql, resource)
        if file:
            lineage = _into(lineage, self._catalog.stage(file.object_name))
        edges.end_inputs(batch, filled, self._batch.now_us)
        job = Job("dbt", resource.unique_id)
        text = storable_text(sql, self._text, secrets_of(lineage, None))
        event = Event(self._batch.origin, "DBT", (), text, job, self._batch.now_us)
        report = Reported(self._batch.redact(scrub_lineage(lineage, sql)), None, "inferred", _CONFIDENCE)
        Writer(self._batch, event, report).write(report.lineage)
        return True

    def _file_behind(self, view: Node) -> Node | None:
        batch = self._batch
        read = (batch.node(edge.source_lineage_key) for edge in edges.current_inputs(batch, view))
        return next((node for node in read if node.domain == ObjectKind.STAGE), None)

    def _of_sql(self, sql: str, resource: Resource) -> QueryLineage:
        """Columns are matched by name: an incremental table may have them in another order than its query."""
        lineage = plan(sql, cast(Catalog, DryRunCatalog(self._catalog))).lineage
        table = self._catalog.relation(resource.parts)
        if not lineage.targets or table is None or table.columns is None or resource.kind == "seed":
            return lineage
        lineage = materializations.into_columns(lineage, {fold(column.name) for column in table.columns})
        written = {fold(column.name) for column in lineage.targets[0].written}
        gaps = [
            Gap(
                "COLUMN_MISMATCH",
                f"the compiled {resource.unique_id} gives no such column",
                table,
                column.name,
            )
            for column in table.columns
            if fold(column.name) not in written
        ]
        return replace(lineage, gaps=(*lineage.gaps, *gaps))

    def _of_python(self, model: Resource, node: Node) -> QueryLineage:
        table = as_relation(node, node.catalog_name)
        sources = tuple(Source(relation) for relation in self._relations(self._project.parents(model)))
        gap = Gap("PYTHON_MODEL", f"the columns of {model.unique_id} are traced when dbt next runs it", table)
        return QueryLineage(LineageKind.CTAS, (Target(table, sources),), (gap,))

    def _relations(self, resources: list[Resource]) -> Iterator[Relation]:
        for node in filter(None, map(self._metadata.node_of, resources)):
            is_file = node.domain == ObjectKind.STAGE
            yield self._catalog.stage(node.object_name) if is_file else as_relation(node, node.catalog_name)


def _into(lineage: QueryLineage, file: Relation) -> QueryLineage:
    """The lineage with another target, and its gaps there."""
    targets = tuple(replace(target, relation=file) for target in lineage.targets)
    return replace(lineage, targets=targets, gaps=tuple(replace(gap, relation=file) for gap in lineage.gaps))
