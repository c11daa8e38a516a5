"""COPY, to a file and from one."""

from __future__ import annotations

import re
from dataclasses import replace

from sqlglot import exp

from lineage_db.model import Column, Relation
from lineage_db.planner.gaps import GapCode, UntraceableError
from lineage_db.planner.query import constants, sources
from lineage_db.planner.query.resolver import Resolver
from lineage_db.planner.query.scope import Scope
from lineage_db.planner.query.stored import stored_rows
from lineage_db.planner.statements import outputs
from lineage_db.planner.statements.targets import PlannedWrite
from lineage_db.planner.values.flows import Rows, opaque_rows
from lineage_db.text.names import fold, literal

_MAKE_A_FOLDER = ("partition_by", "per_thread_output", "file_size_bytes", "row_groups_per_file")
_CSV_DIALECT = {
    "delimiter": "delim",
    "delim": "delim",
    "sep": "delim",
    "quote": "quote",
    "skip": "skip",
    "header": "header",
}
_MADE_UP_NAME = r"column\d+"


def to_file(resolver: Resolver, node: exp.Copy, scope: Scope) -> PlannedWrite:
    path = _path(node, scope)
    if path is None:
        raise UntraceableError(GapCode.UNKNOWN_PATH, "the path that COPY writes is not known")
    stage = scope.context.overwritten = scope.context.catalog.stage(path)
    query = node.this
    if not isinstance(query, exp.Query):
        items = [exp.column(name, quoted=True) for name in sources.listed_columns(query)]
        table = query.this if isinstance(query, exp.Schema) else query
        query = exp.Select(expressions=items or [exp.Star()], from_=exp.From(this=table))
    rows = resolver.query(query, scope)
    fields = outputs.named_by_query(scope.context, rows, node.meta.get("query"))
    columns = tuple(Column(field.name) for field in fields) if all(field.name for field in fields) else None
    options = _options(node, scope)
    adds_files = _is_on(options, "overwrite_or_ignore") and any(
        _is_on(options, name) for name in _MAKE_A_FOLDER
    )
    replaces = not (_is_on(options, "append") or adds_files)
    return PlannedWrite(replace(stage, columns=columns), rows.reads, fields, replaces)


def from_file(node: exp.Copy, names: list[str], scope: Scope) -> Rows:
    """The file's rows. Its columns go into `names` by position."""
    path = _path(node, scope)
    if path is None:
        return opaque_rows(GapCode.UNKNOWN_PATH, "the path that COPY reads is not known")
    columns = _own_columns(path, _options(node, scope), names, scope) or tuple(map(Column, names)) or None
    stage: Relation = replace(scope.context.catalog.stage(path), columns=columns)
    return stored_rows(scope.context, stage)


def _own_columns(
    path: str, options: dict[str, str], names: list[str], scope: Scope
) -> tuple[Column, ...] | None:
    """What a local file calls its columns. None if it has no names, or is matched by name."""
    suffix = re.search(r"\.(parquet|json|jsonl|ndjson)(\.gz|\.zst)?$|$", fold(path))
    format_ = fold(options.get("format") or (suffix and suffix[1]) or "csv")
    if (
        "://" in path
        or format_ not in ("csv", "parquet")
        or ("header" in options and not _is_on(options, "header"))
    ):
        return None
    query = f"FROM read_parquet({literal(path)})"
    if format_ == "csv":
        given = (
            f", {_CSV_DIALECT[key]} := {literal(value)}"
            for key, value in options.items()
            if key in _CSV_DIALECT
        )
        query = f"FROM read_csv({literal(path)}, sample_size := 50{''.join(given)})"
    columns = scope.context.catalog.describe_files(query, (path,))
    if columns is None or len(columns) != len(names) or re.fullmatch(_MADE_UP_NAME, columns[0].name):
        return None
    # In a CSV of nothing but text, the first row may be data.
    recognised = {fold(column.name) for column in columns} & set(map(fold, names))
    typed = any(column.type != "VARCHAR" for column in columns)
    return columns if format_ == "parquet" or "header" in options or recognised or typed else None


def _path(node: exp.Copy, scope: Scope) -> str | None:
    path = constants.value_of(node.args["files"][0], scope, bare_names=True)
    return path if isinstance(path, str) else None


def _options(node: exp.Copy, scope: Scope) -> dict[str, str]:
    options = node.args.get("params") or ()
    for option in options:
        scope.context.literals.fix(option)
    return {fold(option.name): option.expression.name if option.expression else "true" for option in options}


def _is_on(options: dict[str, str], name: str) -> bool:
    return fold(options.get(name, "false")) not in ("false", "0", "off")
