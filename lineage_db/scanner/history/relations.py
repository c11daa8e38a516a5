"""Which node of a history a scanned dataset is."""

from __future__ import annotations

from dataclasses import replace

from lineage_db.engine.catalog import LiveCatalog
from lineage_db.model import Column, ObjectKind, Relation
from lineage_db.scanner.weave.document import Weave, WeaveDataset
from lineage_db.text.datasets import dotted


def relations(weave: Weave, catalog: LiveCatalog) -> dict[str, Relation]:
    """By dataset name. A table that the database has is that table; any other is addressed by name."""
    return {dataset.name: _relation(dataset, weave.namespace, catalog) for dataset in weave.datasets}


def _relation(dataset: WeaveDataset, namespace: str, catalog: LiveCatalog) -> Relation:
    name, fqn = dataset.name, dataset.fqn
    columns = tuple(Column(field.name, type=field.type) for field in dataset.schema)
    if fqn is None and (dataset.platform == "file" or "/" in name):
        # A warehouse's stage, or a path that starts with a placeholder, is not below the working folder.
        stage = Relation("", "", name, ObjectKind.STAGE, "file") if name[0] in "@{" else catalog.stage(name)
        return replace(stage, columns=columns)
    parts = tuple(filter(None, (fqn.database, fqn.schema, fqn.table))) if fqn else ()
    if parts and (dataset.namespace or "").startswith(("postgres://", "mysql://")):
        return Relation(
            "", "", dotted(parts), catalog_type="external", location=dataset.namespace, columns=columns
        )
    found = catalog.relation(parts or (name,))
    if found is not None and not found.transient and found.catalog_type != "system":
        return found
    return Relation(
        "", "", name, catalog_type="external", location=dataset.namespace or namespace, columns=columns
    )
