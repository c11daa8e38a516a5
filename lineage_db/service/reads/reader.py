"""What one request reads from."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from lineage_db.engine import compat
from lineage_db.history.store import Store
from lineage_db.service.events.values import Json
from lineage_db.service.ingest.facet_store import FacetSets
from lineage_db.service.ingest.intake import Intake
from lineage_db.service.ingest.queries import id_list, query
from lineage_db.service.ingest.records import Subject
from lineage_db.service.reads.entities import DatasetNode
from lineage_db.service.reads.graph_index import GraphIndex


class ColumnNode(NamedTuple):
    id: str
    dataset: DatasetNode
    name: str
    type: str | None
    tags: tuple[str, ...]
    is_present: bool


class RequestReader:
    def __init__(self, store: Store, index: GraphIndex, sets: FacetSets) -> None:
        self.store, self.index, self.sets = store, index, sets
        self._columns: dict[DatasetNode, list[ColumnNode]] = {}

    def load_columns(self, nodes: Iterable[DatasetNode]) -> None:
        if missing := {node.id: node for node in nodes if node not in self._columns}:
            self._columns |= {node: [] for node in missing.values()}
            for owner, key, name, type_, tags, is_present in query(
                self.store, "columns", ids=id_list(missing)
            ):
                column = ColumnNode(key, missing[owner], name, type_, tuple(tags or ()), is_present)
                self._columns[column.dataset].append(column)

    def columns(self, node: DatasetNode) -> list[ColumnNode]:
        """Also those that it no longer has."""
        self.load_columns([node])
        return self._columns[node]

    def load_facets(self, subjects: Iterable[Subject]) -> None:
        self.sets.load(key for subject in subjects for key in subject.facet_keys().values())

    def facets(self, subject: Subject) -> Json:
        keys = subject.facet_keys()
        self.sets.load(keys.values())
        sets = {key: self.sets.json(key) for key in set(keys.values())}
        return {name: sets[key].get(name) for name, key in sorted(keys.items())}


class ReaderFactory:
    """Gives readers that see every event accepted so far."""

    def __init__(self, intake: Intake) -> None:
        self.intake = intake
        self._cached: tuple[int, GraphIndex] | None = None

    @contextmanager
    def reading(self) -> Iterator[RequestReader]:
        intake = self.intake
        with compat.cursor(intake.con) as cursor:
            with intake.recorder.paused():
                store = Store(cursor, intake.flush().alias)
                store.run("BEGIN")
                store.run(f"SELECT count(*) FROM {store.schema}.lineage_meta")  # fixes what it sees
                if self._cached is None or self._cached[0] != intake.recorder.history_version:
                    self._cached = (intake.recorder.history_version, GraphIndex(store))
                index = self._cached[1]
            yield RequestReader(store, index, FacetSets(store, intake.stored_facets))
