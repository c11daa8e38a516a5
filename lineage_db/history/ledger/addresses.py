"""Where a relation lives, whatever alias its database has today."""

from __future__ import annotations

import re
from typing import NamedTuple

from lineage_db.history.events import Origin
from lineage_db.model import ObjectKind, Relation
from lineage_db.text.datasets import DatasetName, dotted, file_location, file_name, table_name, table_of
from lineage_db.text.names import fold

HOME, FILE, MEMORY, CATALOG, NAME = "HOME", "FILE", "MEMORY", "CATALOG", "NAME"
#: The bindings of the objects in DuckDB's own databases, whose every change we follow.
IN_DUCKDB = (HOME, FILE, MEMORY)
TRANSIENT = "transient:"
STAGE_NAMESPACE = "stage"

#: Tables that clients make, use and drop within one step. They are bridged like temporary ones.
_SCRATCH = re.compile(r"__temp_.*|ibis_duckdb_table_[a-z0-9]{26}|.+__dbt_tmp.*")


class Place(NamedTuple):
    binding: str
    namespace: str
    #: Equal for all objects of one database.
    container: str
    #: Equal for all spellings of one object's name.
    address: str


def place(relation: Relation, origin: Origin) -> Place:
    if relation.catalog and relation.catalog_type == "duckdb":
        binding, namespace, container = _duckdb_container(relation, origin)
        if origin.namespace and relation.location == origin.main_location and not relation.transient:
            namespace = origin.namespace
        return Place(binding, namespace, container, f"{container} {fold(dotted(relation.parts[1:]))}")
    return outside_place(relation)


def outside_place(relation: Relation) -> Place:
    """The place of a file, of a table in another catalog than DuckDB's, or of what has only a name."""
    if not relation.catalog and relation.kind == ObjectKind.STAGE:
        location = file_location(relation.name)
        namespace = relation.location or file_name(location).namespace
        return Place(NAME, namespace, namespace, f"{namespace} {location}")
    namespace, name = outside_name(relation)
    if not relation.catalog:
        return Place(NAME, namespace, namespace, f"{namespace} {fold(name)}")
    if relation.location and table_name(relation.location, ()):
        return Place(CATALOG, namespace, relation.location, f"{namespace} {fold(name)}")
    return Place(CATALOG, namespace, namespace, f"{namespace} {fold(dotted(relation.parts[1:]))}")


def outside_name(relation: Relation) -> DatasetName:
    """What other tools call a relation."""
    location = relation.location
    if not relation.catalog:
        if location is None:
            return file_name(file_location(relation.name))
        return table_of(DatasetName(location, relation.name))
    if relation.catalog_type == "duckdb":
        return DatasetName(f"duckdb://{location or ':memory:'}", dotted(relation.parts))
    on_server = table_name(location, relation.parts[1:]) if location else None
    return on_server or DatasetName(
        f"{relation.catalog_type}://{location or fold(relation.catalog)}", dotted(relation.parts)
    )


def is_transient(relation: Relation) -> bool:
    return relation.transient or (bool(relation.catalog) and is_scratch_name(relation.name))


def is_scratch_name(name: str) -> bool:
    return bool(_SCRATCH.fullmatch(name))


def database_namespace(location: str | None, origin: Origin) -> str:
    """In a shared history, a path means something only on its host, and memory only in its process."""
    if not origin.host or "://" in (location or ""):
        return f"duckdb://{location or ':memory:'}"
    return f"duckdb://{origin.host}/{(location or f':memory:{origin.instance}').removeprefix('/')}"


def _duckdb_container(relation: Relation, origin: Origin) -> tuple[str, str, str]:
    namespace = database_namespace(relation.location, origin)
    alias = fold(relation.catalog)
    if relation.transient:
        owner = origin.session if alias == "temp" else alias
        return MEMORY, namespace, f"{TRANSIENT}{origin.instance}:{owner}"
    if origin.home is not None and alias == fold(origin.home):
        return HOME, namespace, "home"
    return (FILE if relation.location else MEMORY), namespace, namespace
