"""Which node of the history an OpenLineage dataset is."""

from __future__ import annotations

import os
import posixpath
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from lineage_db.history.events import Origin
from lineage_db.history.ledger import addresses
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.records import Node
from lineage_db.model import ObjectKind, Relation
from lineage_db.service.ingest.queries import query
from lineage_db.text.datasets import DatasetName, file_of, table_of
from lineage_db.text.names import fold, split_name

DUCKDB = "duckdb://"


def by_name(namespace: str, name: str) -> Relation:
    """A file, or a dataset that is addressed by its name."""
    if namespace == addresses.STAGE_NAMESPACE:
        return replace(_file(name), location=namespace)
    if (path := file_of(DatasetName(namespace, name))) is not None:
        return _file(path)
    namespace, name = table_of(DatasetName(namespace, name))
    return Relation("", "", name, catalog_type="openlineage", location=namespace)


def _file(path: str) -> Relation:
    return Relation("", "", path, ObjectKind.STAGE, "file")


@dataclass(frozen=True, slots=True)
class _Hosted(Relation):
    """A table in a file on another host, in a shared history."""

    host: str = ""


class _File(NamedTuple):
    namespace: str
    location: str
    #: Today's first.
    aliases: list[str]
    is_attached: bool = False


def _seen_from(relation: Relation, origin: Origin) -> Origin:
    return replace(origin, host=relation.host) if isinstance(relation, _Hosted) else origin


class ReportedNodes:
    """Finds and makes the nodes of datasets. An event may be late, so it revives none that is dropped."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def existing(self, relation: Relation, time_us: int) -> Node:
        address = addresses.place(relation, _seen_from(relation, self._batch.origin)).address
        return self.at(address) or self.build(relation, time_us)

    def build(self, relation: Relation, time_us: int) -> Node:
        node = self._batch.build(relation, _seen_from(relation, self._batch.origin), time_us)
        node.seen_built = False
        return node

    def at(self, address: str) -> Node | None:
        return self._batch.holder(address) or self._batch.dropped_predecessor(address)


class Places:
    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        self.nodes = ReportedNodes(batch)
        #: The tables that an attached file does not have.
        self._absent: set[str] = set()

    def address(self, relation: Relation) -> str:
        return addresses.place(relation, _seen_from(relation, self._batch.origin)).address

    def candidate(self, namespace: str, name: str) -> Relation:
        """What `relation` will ask the history about, so that many can be loaded at once."""
        file = self._file(self._chosen.get(namespace, namespace))
        return (file and self._table(file, name)) or by_name(namespace, name)

    def relation(self, namespace: str, name: str) -> Relation:
        given, namespace = namespace, self._chosen.get(namespace, namespace)
        file = self._file(namespace)
        table = file and self._table(file, name)
        if not (file and table):
            return by_name(given, name)
        if file.is_attached:
            if found := self._batch.catalog.relation(table.parts):
                return found
            self._absent.add(self.address(table))
        # A relative path may mean some other file of that name, so the table must be known too.
        is_sure = namespace == file.namespace or os.path.isabs(namespace.removeprefix(DUCKDB))
        return table if is_sure or self.nodes.at(self.address(table)) else by_name(namespace, name)

    def node(self, relation: Relation, time_us: int) -> Node:
        address = self.address(relation)
        if node := self.nodes.at(address):
            return node
        node = self.nodes.existing(relation, time_us)
        if address in self._absent:
            self._batch.drop(node, self._batch.now_us)  # whatever takes the name later is its next build
        return node

    def is_attached(self, node: Node) -> bool:
        file = self._files.get(self._chosen.get(node.namespace, node.namespace))
        return file is not None and file.is_attached

    def _file(self, namespace: str) -> _File | None:
        if not namespace.startswith(DUCKDB):
            return None
        if namespace in self._files:
            return self._files[namespace]
        path = namespace.removeprefix(DUCKDB)
        if os.path.isabs(path):
            spellings = (posixpath.normpath(path), os.path.realpath(path))
            fitting = [file for file in self._files.values() if file.location in spellings]
            if not fitting:
                return _File(addresses.database_namespace(spellings[0], self._batch.origin), spellings[0], [])
        else:
            tail = "/" + re.sub(r"^(\.\./)+", "", posixpath.normpath(path))
            fitting = [file for file in self._files.values() if file.location.endswith(tail)]
        fitting = [file for file in fitting if file.is_attached] or fitting
        return fitting[0] if len(fitting) == 1 else None

    def _table(self, file: _File, name: str) -> Relation | None:
        parts = split_name(name)
        aliases = [*file.aliases, os.path.basename(file.location).partition(".")[0] or "db"]
        # dbt gives the tables of attached catalogs the main file's namespace.
        if not parts or (len(parts) > 2 and fold(parts[0]).partition("@")[0] not in map(fold, aliases)):
            return None
        alias = aliases[0]
        if not file.is_attached and fold(alias) == fold(self._batch.origin.home or ""):
            alias = f"{alias}@{file.location}"  # or it would be taken for the history's own database
        *outer, schema = (parts[1:-1] if len(parts) > 2 else parts[:-1]) or ("main",)
        table = Relation(alias, schema, parts[-1], outer_schemas=tuple(outer), location=file.location)
        if file.namespace == addresses.database_namespace(file.location, self._batch.origin):
            return table
        host = file.namespace.removeprefix(DUCKDB).partition("/")[0]
        return _Hosted(
            alias, schema, parts[-1], outer_schemas=tuple(outer), location=file.location, host=host
        )

    @cached_property
    def _chosen(self) -> dict[str, str]:
        """For each namespace that a user chose for a DuckDB file, the one that it would have had."""
        origin, store = self._batch.origin, self._batch.store
        home = self._batch.containers.get("home")
        own = addresses.database_namespace(home.location, origin) if home else "home"
        chosen = {
            name: own if default == "home" else default for name, default in query(store, "chosen_namespaces")
        }
        if origin.namespace:
            chosen[origin.namespace] = addresses.database_namespace(origin.main_location, origin)
        return chosen

    @cached_property
    def _files(self) -> dict[str, _File]:
        """The DuckDB files that are attached or in the history, by namespace."""
        files = {}
        for database in self._batch.catalog.databases().values():
            if database.type == "duckdb" and database.location and database.alias in self._batch.aliases:
                namespace = addresses.database_namespace(database.location, self._batch.origin)
                files[namespace] = _File(namespace, database.location, [database.alias], True)
        for namespace, location, alias in query(self._batch.store, "duckdb_files"):
            files.setdefault(namespace, _File(namespace, location, [])).aliases.append(alias)
        return files
