"""A catalog for planning a query some time after it ran."""

from __future__ import annotations

from dataclasses import replace

from lineage_db.engine.catalog import LiveCatalog
from lineage_db.engine.decorators import CatalogDecorator
from lineage_db.history.ledger import addresses
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.records import Node, Period
from lineage_db.model import Column, ObjectKind, Relation
from lineage_db.text.names import fold


class PastCatalog(CatalogDecorator):
    """The live catalog, but for the names that have changed since `moment_us`: the history knows those."""

    def __init__(self, catalog: LiveCatalog, batch: Batch, moment_us: int) -> None:
        super().__init__(catalog)
        self._catalog = catalog
        self._batch = batch
        self._moment_us = moment_us
        #: For each relation taken from the history: its id, and those of its columns by their names then.
        self.recalled: dict[Relation, tuple[str, dict[str, str]]] = {}

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        found = self._catalog.relation(parts, inside)
        if found and found.catalog not in self._batch.aliases:
            return found
        place = found or self._catalog.place(parts, ObjectKind.TABLE, False)
        for node in self._batch.nodes_at(addresses.place(place, self._batch.origin).address):
            if fold(self._name_then(node.names)) == fold(parts[-1]) and self._has_changed(node):
                return self._recall(node, place) or found
        return found

    def _has_changed(self, node: Node) -> bool:
        latest = (names[-1] for names in (node.names, *(column["names"] for column in node.columns)) if names)
        return any((period["ended_us"] or period["began_us"]) > self._moment_us for period in latest)

    def _recall(self, node: Node, place: Relation) -> Relation | None:
        named = {name: c for c in node.columns if (name := self._name_then(c["names"]))}
        if not named:
            return None
        columns = tuple(Column(name, type=column["type"]) for name, column in named.items())
        relation = replace(place, kind=ObjectKind(node.domain), columns=columns)
        self.recalled[relation] = (node.record_key, {fold(name): c["column_id"] for name, c in named.items()})
        return relation

    def _name_then(self, periods: list[Period]) -> str:
        moment = self._moment_us
        held = (p for p in periods if p["began_us"] <= moment < (p["ended_us"] or moment + 1))
        return next((period["name"] for period in held), "")
