"""Names and schemas from a DuckDB file, for `--database-file`."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import duckdb

from lineage_db.engine import compat
from lineage_db.engine.cache import CatalogCache
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.errors import LineageError
from lineage_db.model import Column
from lineage_db.scanner.weave.document import Fqn


class SchemaSource:
    """The names and columns of a database's tables. Without a catalog it knows none."""

    def __init__(self, catalog: LiveCatalog | None = None) -> None:
        self._catalog = catalog
        self._columns: dict[Fqn, tuple[Column, ...] | None] = {}

    @property
    def is_open(self) -> bool:
        return self._catalog is not None

    def locate(self, fqn: Fqn, default_schema: str) -> Fqn:
        """A name as the database resolves it, or would place it. A database implies its default schema."""
        if self._catalog is None:
            return replace(fqn, schema=default_schema) if fqn.database and not fqn.schema else fqn
        own = self._catalog.cache.main
        found = self._catalog.relation(tuple(filter(None, (fqn.database, fqn.schema, fqn.table))))
        if found is None and fqn.database:
            # The file may hold a copy of a database of another name.
            copy = self._catalog.relation((own, fqn.schema or "main", fqn.table))
            located = replace(fqn, schema=fqn.schema or "main")
            self._columns[located] = copy.columns if copy else None
        elif found is None:
            located = replace(fqn, database=own, schema="main" if fqn.schema in ("", own) else fqn.schema)
        else:
            located = Fqn(fqn.service, found.catalog, found.schema, found.name)
            self._columns[located] = found.columns
        return located

    def columns(self, fqn: Fqn | None) -> tuple[Column, ...] | None:
        return self._columns.get(fqn) if fqn else None


@contextmanager
def opened(path: str | os.PathLike[str] | None) -> Iterator[SchemaSource]:
    if path is None:
        yield SchemaSource()
        return
    if not os.path.isfile(path):
        raise LineageError(f"{os.fspath(path)} does not exist")
    # Binding a view over a URL would otherwise reach the network.
    with duckdb.connect(os.fspath(path), read_only=True, config={"enable_external_access": False}) as con:
        yield SchemaSource(LiveCatalog(con, CatalogCache(compat.evaluate(con, "current_database()"))))
