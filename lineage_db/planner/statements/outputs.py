"""Holds a query's result against the columns that the engine says were written."""

from __future__ import annotations

from collections.abc import Sequence

from lineage_db.model import Relation
from lineage_db.planner.context import Context
from lineage_db.planner.gaps import GapCode
from lineage_db.planner.values.alignment import agrees, fit, unique_names
from lineage_db.planner.values.flows import Field, Rows, Value, unknown
from lineage_db.text.names import fold


def assign(rows: Rows, names: Sequence[str], *, own_names: bool = False) -> list[Field]:
    """Pair a query's columns with the written ones. Where they do not match, no column is guessed.

    `own_names` says that the written columns took their names from the query.
    """
    fields = fit(rows.fields, len(names), names if own_names else None)
    if fields is None:
        message = f"the query was read as {len(rows.fields)} columns, but {len(names)} were written"
    elif own_names and not all(agrees(f.name, name) for f, name in zip(fields, names, strict=True) if f.name):
        message = "the query was read as having other columns than were written"
    else:
        return [Field(name, field.value) for name, field in zip(names, fields, strict=True)]
    doubt = Value(rows.origin.flows, unknown(GapCode.COLUMN_MISMATCH, message).unknowns)
    return [Field(name, doubt) for name in names]


def named_by_query(context: Context, rows: Rows, query: str | None) -> list[Field]:
    """A query's columns under their own names. The binder tells those that the text does not."""
    if query and not all(field.name and not field.run for field in rows.fields):
        paths = tuple(relation.name for relation in context.relations if relation.kind == "STAGE")
        if (
            rows.reads.unknowns
            or context.overwritten in context.relations
            or (paths and not context.thorough)
        ):
            columns = None
        else:
            context.literals.fix_all()
            columns = (
                context.catalog.describe_files(query, paths) if paths else context.catalog.describe(query)
            )
        if columns:
            return assign(rows, unique_names([column.name for column in columns]), own_names=True)
    labels = unique_names(["" if field.run else context.label(field) for field in rows.fields])
    nameless = unknown(GapCode.UNKNOWN_COLUMNS, "the names of some columns that are written are not known")
    return [
        Field(
            label,
            field.value if label else Value(field.value.flows, field.value.unknowns or nameless.unknowns),
        )
        for label, field in zip(labels, rows.fields, strict=True)
    ]


def column_names(relation: Relation) -> list[str]:
    return [column.name for column in relation.columns or ()]


def spelled(relation: Relation, names: Sequence[str]) -> list[str]:
    """Column names as the catalog spells them."""
    spelling = {fold(name): name for name in column_names(relation)}
    return [spelling.get(fold(name), name) for name in names]
