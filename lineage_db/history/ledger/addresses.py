"""Where a relation lives, whatever alias its database has today."""

from __future__ import annotations

import re
from typing import NamedTuple

from lineage_db.history.events import Origin
from lineage_db.model import ObjectKind, Relation
from lineage_db.text.names import fold, quote

HOME, FILE, MEMORY, CATALOG, NAME = "HOME", "FILE", "MEMORY", "CATALOG", "NAME"
#: The bindings of the objects in DuckDB's own databases, whose every change we follow.
IN_DUCKDB = (HOME, FILE, MEMORY)
TRANSIENT = "transient:"
STAGE_NAMESPACE = "stage"

_URL_ROOT = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://[^/]*")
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
    if not relation.catalog:
        namespace = relation.location or _namespace_of_path(relation.name)
        name = relation.name if relation.kind == ObjectKind.STAGE else fold(relation.name)
        return Place(NAME, namespace, namespace, f"{namespace} {name}")
    name = fold(".".join(quote(part) if {".", '"'} & set(part) else part for part in relation.parts[1:]))
    if relation.catalog_type == "duckdb":
        binding, namespace, container = _duckdb_container(relation, origin)
        return Place(binding, namespace, container, f"{container} {name}")
    container = relation.location or fold(relation.catalog)
    server = _URL_ROOT.match(container)
    if server is None:
        namespace = f"{relation.catalog_type}://{container}"
        return Place(CATALOG, namespace, namespace, f"{namespace} {name}")
    # OpenLineage's naming, so that another tool's dataset is the same node.
    database = fold(container[server.end() + 1 :])
    return Place(CATALOG, server[0], container, f"{server[0]} {database}.{name}")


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


def _namespace_of_path(path: str) -> str:
    root = _URL_ROOT.match(path)
    return root[0] if root else "file"
