"""Puts tags and source marks on the objects and columns that users name."""

from __future__ import annotations

from collections.abc import Callable

from lineage_db import functions
from lineage_db.capture.access import editing, require_writable, session_of
from lineage_db.engine import compat
from lineage_db.errors import LineageError
from lineage_db.history.events import Event
from lineage_db.history.ledger import addresses, annotation, columns
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.ledger.writes import Writer
from lineage_db.history.records import Node
from lineage_db.text import field_paths
from lineage_db.text.files import read_sql
from lineage_db.text.names import fold, literal


def change_tags(con: compat.Connection, name: str, change: Callable[[set[str]], set[str]]) -> None:
    require_writable(session_of(con))
    object_id, parts, tail = locate(con, name)
    column_name, path = next(iter(tail), None), tail[1:]
    with editing(con) as batch:
        node = _node(batch, object_id, parts, column_name)
        column_id = None if column_name is None else columns.ids(node).get(fold(column_name))
        if column_name is not None and column_id is None:
            raise LineageError(f'no table, view, file, dataset or column is named "{name}"')
        path = annotation.spelled(node, column_id, path)
        before = annotation.values(node, annotation.TAG, column_id, path)
        after = change(before)
        if after - before and path:
            _check_field(node, column_id, path, name)
        for tag in before ^ after:
            edit = annotation.add if tag in after else annotation.remove
            edit(batch, node, annotation.make(annotation.TAG, tag, column_id, path))


def mark_source(con: compat.Connection, name: str, *, is_source: bool) -> None:
    require_writable(session_of(con))
    object_id, parts, tail = locate(con, name)
    if tail:
        raise LineageError(f'"{name}" is a column, and only a whole table or file can be marked as a source')
    with editing(con) as batch:
        edit = annotation.add if is_source else annotation.remove
        edit(batch, _node(batch, object_id, parts, None), annotation.make(annotation.SOURCE))


def _check_field(node: Node, column_id: str | None, path: list[str], name: str) -> None:
    """A tag on a field that is not there would reach nothing, and say so as if all were well."""
    type_ = next(column["type"] for column in node.columns if column["column_id"] == column_id)
    if type_ and node.binding != addresses.NAME and not field_paths.may_have(type_, path):
        raise LineageError(f'no field is named "{name}": the column\'s type is {type_}')


def locate(con: compat.Connection, name: str) -> tuple[str | None, tuple[str, ...], list[str]]:
    """The object's id and name, and the column and the fields that follow it."""
    alias = session_of(con).history_alias()
    rows = compat.peek(con, functions.query(read_sql("answers/sql/locate"), literal(alias)), [name])
    if not rows:
        raise LineageError(f'no table, view, file, dataset or column is named "{name}"')
    object_id, parts, tail, is_ambiguous = rows[0]
    if is_ambiguous:
        raise LineageError(f'"{name}" matches more than one dataset: pass its full name, or its id')
    return object_id, tuple(parts), tail


def _node(batch: Batch, object_id: str | None, parts: tuple[str, ...], column_name: str | None) -> Node:
    """A table that has no lineage yet gets its ids here."""
    node = batch.get(Node, object_id) if object_id else None
    if node and (node.binding == addresses.NAME or node.dropped_us is not None):
        return node
    if node and node.columns and (column_name is None or fold(column_name) in columns.by_name(node)):
        return node
    relation = batch.catalog.relation(parts) if parts[0] in batch.aliases else None
    if relation is not None:
        return Writer(batch, Event(batch.origin, "TAG", (), time_us=batch.now_us)).observe(relation)
    if node is None:
        raise LineageError(
            f"{parts[-1]} cannot be tagged or marked: it is temporary, in an attached in-memory or "
            "encrypted database, or not committed yet"
        )
    return node
