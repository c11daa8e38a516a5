"""The definition of a built model: digests of its code and logic, by which a review tells what was edited.

It is stored as an annotation of the model's table, and holds none of the model's SQL.
"""

from __future__ import annotations

import hashlib
import json
import re
from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from lineage_db.dbt.manifest import Project, Resource, requalify
from lineage_db.model import Target
from lineage_db.text.names import fold, quote
from lineage_db.text.tokens import tokenize

if TYPE_CHECKING:
    from lineage_db.catalog import Catalog
    from lineage_db.model import QueryLineage

#: The kind of the annotation.
DEFINITION = "DEFINITION"

#: Jinja whose result differs from one compilation to the next.
_VOLATILE = re.compile(r"run_started_at|invocation_id|modules\.datetime|run_query|load_result")
#: `run_started_at` and `invocation_id`, as they are compiled.
_OF_THE_RUN = re.compile(
    r"'(?:[\d-]{10}[ T][\d:]{8}\.\d{6}\+00:00|[0-9a-f]{8}(?:-[0-9a-f]{4}){4}[0-9a-f]{8})'"
)
#: The settings that decide which rows or columns a build leaves.
_SETTINGS = """
    materialized unique_key incremental_strategy incremental_predicates on_schema_change merge_update_columns
    merge_exclude_columns strategy updated_at check_cols hard_deletes column_types sql_header pre-hook
    post-hook
""".split()  # noqa: SIM905


class Definition(NamedTuple):
    """Each field but `reads_itself` is a digest."""

    #: Of the code as it was written, with its macros, ephemeral models and settings.
    source: str
    #: Of the settings alone.
    settings: str
    #: Of the compiled SQL; and of its tokens, which comments, spaces and case do not change.
    text: str
    tokens: str
    #: It was compiled for an incremental run, and reads its own table.
    reads_itself: bool
    #: Of each column's logic, by folded name; and of the joins, filters and groupings. Empty if not planned.
    columns: dict[str, str]
    rows: str
    #: Of the ids of the table's columns.
    shape: str = ""

    def dumps(self) -> str:
        return json.dumps(self._asdict(), sort_keys=True, separators=(",", ":"))

    @classmethod
    def loads(cls, text: str) -> Definition:
        return cls(**json.loads(text))


def define(project: Project, resource: Resource, lineage: QueryLineage | None) -> Definition:
    """`lineage` is from `plan_query`, or None for what has no SQL."""
    sql = _portable(resource.compiled or "", project, resource)
    tokens = [each.keyword or each.text for each in tokenize(sql)]
    columns, rows = _logic(lineage.targets[0], project, resource) if lineage and lineage.targets else ({}, "")
    source, settings = _source(project, resource), _settings(resource)
    return Definition(source, settings, digest(sql), digest(tokens), reads_itself(resource), columns, rows)


def is_unchanged(project: Project, resource: Resource, built: Definition) -> bool:
    """Whether a resource is still what was built. It plans nothing."""
    if resource.kind == "seed" or resource.is_python or resource.compiled is None:
        return built.source == _source(project, resource)
    if built.settings != _settings(resource):
        return False
    if built.text == digest(_portable(resource.compiled, project, resource)):
        return True
    # The same code compiles to other SQL at another time, and once its table exists.
    written = "\n".join(_written(project, resource))
    may_differ = _VOLATILE.search(written) or (
        "is_incremental" in written and not (built.reads_itself and reads_itself(resource))
    )
    is_batched = resource.config.get("incremental_strategy") == "microbatch"
    if (may_differ or is_batched) and built.source == _source(project, resource):
        return True
    return built.tokens == define(project, resource, None).tokens


def is_current(project: Project, resource: Resource, built: Definition) -> bool:
    """Whether `built` can stay as the definition of a resource that was built again."""
    return (
        built.source == _source(project, resource)
        and built.reads_itself == reads_itself(resource)
        and is_unchanged(project, resource, built)
    )


def plan_query(resource: Resource, query: str, catalog: Catalog) -> QueryLineage:
    """The lineage of a query that fills a resource's table. `catalog` must be one for a dry run."""
    from lineage_db.planner import plan

    return plan(f"CREATE TABLE {quote(*resource.parts)} AS {query}", catalog).lineage


def reads_itself(resource: Resource) -> bool:
    _, schema, name = map(re.escape, resource.parts)
    return re.search(rf'\b{schema}"?\."?{name}(?!\w)', resource.compiled or "") is not None


def digest(value: object) -> str:
    return hashlib.blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=8).hexdigest()


def _written(project: Project, resource: Resource) -> list[str]:
    inlined = (resource, *(each for each in project.ancestry(resource) if each.materialized == "ephemeral"))
    return [code for each in inlined for code in (each.code, *project.macro_code(each))]


def _source(project: Project, resource: Resource) -> str:
    rows = (resource.entry.get("checksum") or {}).get("checksum") if resource.kind == "seed" else None
    code = [text.replace("\r\n", "\n") for text in _written(project, resource)]
    return digest([code, rows, _settings(resource)])


def _settings(resource: Resource) -> str:
    return digest({name: resource.config[name] for name in _SETTINGS if resource.config.get(name)})


def _portable(sql: str, project: Project, resource: Resource) -> str:
    """The same text whatever the database's file is called, and whenever it was compiled."""
    if _OF_THE_RUN.search(sql) and _VOLATILE.search("\n".join(_written(project, resource))):
        sql = _OF_THE_RUN.sub("''", sql)
    return requalify(sql, resource.parts[0], "")


def _logic(target: Target, project: Project, resource: Resource) -> tuple[dict[str, str], str]:
    facts: dict[str, set[str]] = defaultdict(set)
    rows = {_portable(each.as_written or each.text or "", project, resource) for each in target.conditions}
    for source in (*target.sources, *([target.within] if target.within else ())):
        # A file's path is left out: it depends on where the project is checked out.
        name = fold(".".join(source.relation.parts[1:]))
        rows.add(name)
        rows.update(f"{name}.{fold(each.column.name)} {each.subtype}" for each in source.steering)
        for edge in source.columns:
            facts[fold(edge.target.name)].add(f"{name}.{fold(edge.source.name)} {edge.subtype}")
    for logic in target.logic:
        # A plain copy is known by its source, whichever alias the query gives that.
        if not re.fullmatch(r'(?!\d|(?i:null|true|false|current_\w+)$)[\w."]+', logic.expression or ""):
            facts[fold(logic.column)].add(_portable(logic.expression or "", project, resource))
    return {column: digest(sorted(found)) for column, found in facts.items()}, digest(sorted(rows))
