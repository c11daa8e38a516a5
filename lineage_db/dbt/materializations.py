"""SQL that stands for dbt-duckdb's materializations, under the final names and with no temporary tables."""

from __future__ import annotations

import os
from collections.abc import Container
from dataclasses import replace

from lineage_db.dbt.manifest import Project, Resource, as_list
from lineage_db.model import Column, QueryLineage, Source, Target
from lineage_db.text.names import fold, literal, quote

_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to", "dbt_is_deleted")


def statements(project: Project, resource: Resource) -> list[str]:
    """Statements with the lineage of a resource's build. A Python or uncompiled model has none."""
    name = quote(*resource.parts)
    if resource.kind == "seed":
        return [f"COPY {name} FROM {literal(project.path_of(resource))} ({_csv_options(resource)})"]
    if resource.compiled is None or resource.is_python or not resource.is_built:
        return []
    if resource.materialized == "external":
        path = literal(external_path(project, resource))
        return [f"COPY {query(resource)} TO {path}", f"CREATE VIEW {name} AS SELECT * FROM {path}"]
    return [f"CREATE {'VIEW' if resource.materialized == 'view' else 'TABLE'} {name} AS {query(resource)}"]


def query(resource: Resource) -> str:
    """The query, in brackets, whose rows a SQL model, a snapshot or a test gives."""
    compiled = f"(\n{resource.compiled}\n)"
    if resource.kind != "snapshot":
        return compiled
    updated = resource.config.get("updated_at") or "now()::timestamp"
    hashed = (*as_list(resource.config.get("unique_key")), updated)
    values = [
        "md5({})".format(" || '|' || ".join(f"coalesce(cast({each} as varchar), '')" for each in hashed)),
        updated,
        updated,
        f"coalesce(nullif({updated}, {updated}), {resource.config.get('dbt_valid_to_current') or 'null'})",
        *(["'False'"] if resource.config.get("hard_deletes") == "new_record" else []),
    ]
    names = resource.config.get("snapshot_meta_column_names") or {}
    added = (f"{v} as {names.get(c) or c}" for v, c in zip(values, _SNAPSHOT_COLUMNS, strict=False))
    return f"(select *, {', '.join(added)} from {compiled} sbq)"


def seed_query(project: Project, seed: Resource) -> str:
    """A query with about the columns that dbt would give a seed's new table."""
    types = "['BOOLEAN', 'INTEGER', 'BIGINT', 'DOUBLE', 'DATE', 'TIMESTAMP', 'VARCHAR']"
    given = seed.config.get("column_types") or {}
    casts = ", ".join(f"CAST({quote(name)} AS {type_}) AS {quote(name)}" for name, type_ in given.items())
    return (
        f"(SELECT * {f'REPLACE ({casts})' if casts else ''} FROM read_csv({literal(project.path_of(seed))}, "
        f"header = true, delim = {_delimiter(seed)}, nullstr = ['', 'null', 'NULL', 'Null'], "
        f"auto_type_candidates = {types}))"
    )


def external_path(project: Project, model: Resource) -> str:
    """The file or folder that an external model writes, if the profile sets no `external_root`."""
    options = {key.lower(): value for key, value in (model.config.get("options") or {}).items()}
    suffix = (
        ""
        if "partition_by" in options
        else f".{model.config.get('format') or options.get('format', 'parquet')}"
    )
    location: str = model.config.get("location") or f"{model.parts[-1]}{suffix}"
    return location if "://" in location else os.path.normpath(os.path.join(project.root, location))


def into_columns(lineage: QueryLineage, names: Container[str]) -> QueryLineage:
    """The lineage of a query whose table takes only the columns of these folded names."""

    def taken(columns: tuple[Column, ...]) -> tuple[Column, ...]:
        return tuple(column for column in columns if fold(column.name) in names)

    def from_source(source: Source) -> Source:
        edges = tuple(edge for edge in source.columns if fold(edge.target.name) in names)
        return replace(source, columns=edges, counted=taken(source.counted))

    def into(target: Target) -> Target:
        return replace(
            target,
            sources=tuple(map(from_source, target.sources)),
            written=taken(target.written),
            logic=tuple(each for each in target.logic if fold(each.column) in names),
        )

    gaps = tuple(gap for gap in lineage.gaps if gap.column is None or fold(gap.column) in names)
    return replace(lineage, targets=tuple(map(into, lineage.targets)), gaps=gaps)


def _csv_options(seed: Resource) -> str:
    return f"FORMAT CSV, HEADER TRUE, DELIMITER {_delimiter(seed)}"


def _delimiter(seed: Resource) -> str:
    return literal(seed.config.get("delimiter") or ",")
