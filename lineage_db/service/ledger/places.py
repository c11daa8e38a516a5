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
from lineage_db.service.ledger.queries import query
from lineage_db.text.names import fold, split_name

DUCKDB = "duckdb://"
_URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://([^/]*)(.*)", re.DOTALL)
_LOCAL = ("file", "file:", "file://", "file:///", "file://localhost")
_STORES = frozenset(("s3", "gs", "r2", "az", "abfs", "abfss", "wasb", "wasbs", "hdfs", "dbfs", "oss", "hf"))
_FILE_SCHEMES = _STORES | {"file", "http", "https", "ftp", "sftp"}
_SAME_SCHEME = {"s3a": "s3", "s3n": "s3", "gcs": "gs", "postgresql": "postgres"}
_DEFAULT_PORTS = {"postgres": 5432, "mysql": 3306}


def by_name(namespace: str, name: str) -> Relation:
    """A file, or a dataset that is addressed by its name."""
    if namespace in _LOCAL:
        path = name.removeprefix("file://").removeprefix("file:")
        return _file(posixpath.normpath(re.sub("^//+", "/", path)) if path else name)
    if namespace == addresses.STAGE_NAMESPACE:
        return replace(_file(name), location=namespace)
    if url := _URL.fullmatch(namespace):
        scheme, host, path = url.groups()
        scheme = _SAME_SCHEME.get(scheme.lower(), scheme.lower())
        if scheme in _FILE_SCHEMES and host:
            return _file(f"{scheme}://{host}{path.rstrip('/')}/{name.strip('/')}".rstrip("/"))
        if scheme in _DEFAULT_PORTS:
            port = "" if re.search(r":\d+$", host) else f":{_DEFAULT_PORTS[scheme]}"
            namespace = f"{scheme}://{host}{port}{path.rstrip('/')}"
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
        file = self._file(namespace)
        return (file and self._table(file, name)) or by_name(namespace, name)

    def relation(self, namespace: str, name: str) -> Relation:
        file = self._file(namespace)
        table = file and self._table(file, name)
        if not (file and table):
            return by_name(namespace, name)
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
        return node.namespace in self._files and self._files[node.namespace].is_attached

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
