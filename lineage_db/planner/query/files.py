"""Files as sources. Their columns usually follow from the query, so they are sniffed only at need."""

from __future__ import annotations

import re
from dataclasses import replace

from lineage_db.model import Column
from lineage_db.planner.gaps import GapCode
from lineage_db.planner.query import calls, constants
from lineage_db.planner.query.calls import FunctionCall
from lineage_db.planner.query.scope import Scope
from lineage_db.planner.query.stored import stored_rows
from lineage_db.planner.values import shapes
from lineage_db.planner.values.flows import (
    ColumnRun,
    Field,
    Reads,
    Rows,
    Value,
    opaque_rows,
    open_field,
    union,
)
from lineage_db.text.names import fold, literal, quote

_PATH = (
    r"(?i)[/\\*]|\.(csv|tsv|parquet|json|jsonl|ndjson|xlsx|avro|arrows?|db|duckdb|ddb|gpkg|shp|fgb|vortex)"
    r"(\.gz|\.zst)?(\?|$)"
)
_READERS = r"read_\w+|(parquet|delta|iceberg)_scan|st_read\w*|sniff_csv|parquet_\w*(metadata|schema)"
#: Readers whose columns describe the file, and are not in it.
_FIXED_COLUMNS = dict.fromkeys(("read_text", "read_blob"), ("filename", "content", "size", "last_modified"))


def looks_like_a_path(name: str) -> bool:
    return re.search(_PATH, name) is not None


def default_alias(path: str) -> str:
    """`FROM 'data/x.csv'` can be referred to as `x`."""
    return path if "*" in path else next(filter(None, re.split(r"[/\\]", path)[-1].split(".")), path)


def is_reader(name: str) -> bool:
    return re.fullmatch(_READERS, name) is not None


def bare_rows(path: str, scope: Scope) -> Rows:
    return _rows([path], _columns([path], f"FROM {literal(path)}", scope), scope)


def reader_rows(call: FunctionCall, scope: Scope) -> Rows:
    positional, named = calls.split_named(call.arguments, equals=True)
    paths = constants.as_list(constants.value_of(positional[0], scope, bare_names=True)) if positional else []
    if not paths or not all(isinstance(path, str) for path in paths):
        return opaque_rows(GapCode.UNKNOWN_PATH, f"the path that {call.name} reads is not known")
    if call.name in _FIXED_COLUMNS:
        return _rows(paths, tuple(map(Column, _FIXED_COLUMNS[call.name])), scope)

    def columns_of(some: list[str]) -> tuple[Column, ...] | None:
        listed = literal(some[0]) if len(some) == 1 else f"[{', '.join(map(literal, some))}]"
        arguments = [listed, *(constants.text_of(node, scope) for node in positional[1:])]
        for name, node in named.items():
            text = constants.text_of(node, scope)
            arguments.append(text and f"{quote(name)} := {text}")
        if None in arguments:
            return None
        return _columns(some, f"FROM {call.name}({', '.join(map(str, arguments))})", scope)

    by_name = named.get("union_by_name")
    if (
        len(paths) > 1
        and by_name is not None
        and constants.value_of(by_name, scope) not in (False, 0, "false")
    ):
        if not scope.context.thorough:
            scope.context.assumed = scope.context.skipped_files = True
        return _rows(paths, columns_of(paths), scope, [columns_of([path]) for path in paths])
    return _rows(paths, columns_of(paths), scope)


def _columns(paths: list[str], query: str, scope: Scope) -> tuple[Column, ...] | None:
    """A local Parquet file's schema costs next to nothing. Any other waits for a second attempt."""
    context = scope.context
    if context.overwritten and context.overwritten in map(context.catalog.stage, paths):
        return None
    cheap = all("://" not in path and "*" not in path and path.endswith(".parquet") for path in paths[:1])
    if not cheap and not context.thorough:
        context.skipped_files = True
        return None
    return context.catalog.describe_files(query, tuple(paths))


def _rows(
    paths: list[str],
    columns: tuple[Column, ...] | None,
    scope: Scope,
    own_columns: list[tuple[Column, ...] | None] | None = None,
) -> Rows:
    """Files read as one. `own_columns` are each file's, where they may differ."""
    context = scope.context
    reads, parts = Reads(), []
    for path, own in zip(paths, own_columns or [columns] * len(paths), strict=True):
        parts.append(
            stored_rows(context, replace(context.catalog.stage(path), columns=columns and (own or columns)))
        )
        reads.add(parts[-1].reads)
    if len(parts) == 1:
        return parts[0]
    origin = union(part.origin for part in parts)
    if columns is None:
        runs = [field.run for part in parts for field in part.fields if field.run]
        anywhere = union(run.any_column() for run in runs)
        run = ColumnRun((anywhere,), lambda name: union(run.named(name) for run in runs), any_name=True)
        return Rows([open_field(run)], reads, origin)
    values: dict[str, list[Value]] = {}
    for field in (field for part in parts for field in part.fields):
        values.setdefault(fold(field.name), []).append(field.value)
    fields = [
        Field(column.name, shapes.either(values.get(fold(column.name), [origin]))) for column in columns
    ]
    return Rows(fields, reads, origin, row_columns=parts[0].row_columns)
