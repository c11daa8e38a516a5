"""The rows of a table, a view or a file: where every flow starts."""

from __future__ import annotations

from functools import lru_cache

from lineage_db.model import ObjectKind, Relation
from lineage_db.planner.context import Context, identity
from lineage_db.planner.gaps import GapCode
from lineage_db.planner.values.flows import (
    CONSTANT,
    ColumnRun,
    Field,
    LogicStep,
    Reads,
    Rows,
    SourceFlow,
    Value,
    open_field,
    unknown,
)
from lineage_db.text.names import fold

_ROW_COLUMNS = {
    ObjectKind.TABLE: frozenset(("rowid",)),
    ObjectKind.STAGE: frozenset(("filename", "file_row_number", "file_index")),
}


def stored_rows(context: Context, relation: Relation) -> Rows:
    key = (identity(relation), relation.columns if relation.kind == "STAGE" else None)
    if key not in context.stored:
        context.stored[key] = (_system_rows if relation.catalog_type == "system" else _rows)(
            context, relation
        )
    return context.stored[key]


def _system_rows(context: Context, relation: Relation) -> Rows:
    if relation.columns is None:
        return Rows([open_field(ColumnRun((CONSTANT,), any_name=True))], Reads())
    return Rows([Field(column.name, CONSTANT.shaped(column.type)) for column in relation.columns], Reads())


@lru_cache(maxsize=128)
def _fields(index: int, columns: tuple[tuple[str, str | None], ...]) -> tuple[list[Field], dict[str, Field]]:
    """Statement after statement reads the same tables, and most of their columns go unused."""
    fields = [
        Field(name, Value({SourceFlow(index, name): None}, shape=type_, steps=(LogicStep(name),)))
        for name, type_ in columns
    ]
    return fields, {fold(field.name): field for field in fields}


def _rows(context: Context, relation: Relation) -> Rows:
    index = context.index(relation)
    origin = Value({SourceFlow(index, None): None})
    if relation.columns is not None:
        fields, by_folded_name = _fields(index, tuple([(c.name, c.type) for c in relation.columns]))
        return Rows(
            fields, Reads({index}), origin, by_folded_name, _ROW_COLUMNS.get(relation.kind, frozenset())
        )
    spelling: dict[str, str] = {}

    def by_name(name: str) -> Value:
        context.assumed |= fold(name) in _ROW_COLUMNS.get(relation.kind, ())  # It may not be in the file.
        name = spelling.setdefault(fold(name), name)
        return Value({SourceFlow(index, name): None}, steps=() if context.edges_only else (LogicStep(name),))

    doubt = unknown(GapCode.UNKNOWN_COLUMNS, f"the columns of {relation.name} are not known")
    return Rows(
        [open_field(ColumnRun((Value(origin.flows, doubt.unknowns),), by_name, any_name=True))],
        Reads({index}),
        origin,
    )
