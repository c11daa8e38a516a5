"""Brings a history of an earlier format up to date, record by record.

A file and a PostgreSQL server both hold records that read as JSON objects, so one list of steps serves both.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

from lineage_db.engine import compat
from lineage_db.history import schema
from lineage_db.history.ledger import annotation
from lineage_db.history.ledger.outside_names import rename_record
from lineage_db.history.records import Change, Node
from lineage_db.history.redaction import rename_columns, scrub_record
from lineage_db.history.store import LogRow, Store, log_row
from lineage_db.history.tables import FORMAT_VERSION, SCHEMA, record_tables, sql
from lineage_db.text.redact.columns import stored_name

Fields: TypeAlias = dict[str, Any]
#: Changes one record in place. It is given the name of the record's table.
Step: TypeAlias = Callable[[str, Fields], None]

#: Records are rewritten this many at a time, which bounds memory.
PAGE = 2000


def _fill_new_lists(table: str, fields: Fields) -> None:
    """A list that a record's format did not have yet is empty, not NULL."""
    for name, type_ in record_tables().get(table, {}).items():
        if type_.endswith("[]"):
            fields.setdefault(name, [])


def _forget_earlier_types(table: str, fields: Fields) -> None:
    """Format 1 kept only a column's latest type, so that holds only from the object's last change."""
    if table == Node.TABLE:
        changed_us = fields.get("version") or max(fields["built_us"] or 0, fields["written_us"] or 0)
        for column in fields["columns"]:
            column["earlier_types"] = [{"type": None, "until_us": changed_us}]


def _tags_to_annotations(table: str, fields: Fields) -> None:
    """Format 1 kept a list of tags on each node and on each of its columns."""
    if table == Node.TABLE:
        fields["annotations"] += [
            annotation.make(annotation.TAG, tag, holder.get("column_id"))
            for holder in (fields, *fields["columns"])
            for tag in holder.pop("tags", None) or ()
        ]


def _blank_column_names(table: str, fields: Fields) -> None:
    """Format 1 kept the strings in generated column names, whatever `statement_text` said."""
    if table == Node.TABLE:
        rename_columns(fields, lambda name: stored_name(name, blank="'" in name))


#: For each format, the steps that lead to the next, in order.
_STEPS: dict[int, tuple[Step, ...]] = {
    1: (_fill_new_lists, scrub_record, rename_record, _tags_to_annotations, _forget_earlier_types),
}


def upgraded(rows: Iterable[LogRow], format_version: int, *, keeps_strings: bool = True) -> list[LogRow]:
    """Records of an earlier format, in today's. Keys and versions stay.

    `keeps_strings` says whether the history's statements have their string literals.
    """
    steps = [step for earlier in range(format_version, FORMAT_VERSION) for step in _STEPS[earlier]]
    if format_version == 1 and not keeps_strings:
        steps.insert(0, _blank_column_names)
    found = []
    for version, table, key, text in rows:
        fields = json.loads(text) if text else None
        if fields is not None:
            for step in steps:
                step(table, fields)
        found.append(log_row(version, Change(table, key, fields)))
    return found


def upgrade(store: Store, format_version: int) -> None:
    """Rewrite a history's tables in today's format. Call it within a transaction."""
    tables = [name for name in record_tables() if compat.has_table(store.cursor, store.alias, SCHEMA, name)]
    [(keeps_strings,)] = store.run(sql("keeps_strings", schema=store.schema))
    for table in tables:
        store.run(sql("set_aside_records", schema=store.schema, table=table))
    # The log only repeats the newest records, and gets them again below.
    for table in (*tables, "log_history"):
        store.run(f"DROP TABLE IF EXISTS {store.schema}.{table}")
    for statement in schema.create_tables(store.alias):
        store.run(statement)
    for table in tables:
        for page in _pages(store, table):
            store.write_rows(upgraded(page, format_version, keeps_strings=keeps_strings))
    store.set({"format_version": FORMAT_VERSION, "has_renamed_nodes": True})


def _pages(store: Store, table: str) -> Iterator[list[LogRow]]:
    aside, start = f"temp.main.earlier_{table}", 0
    while page := store.run(f"SELECT * EXCLUDE (number) FROM {aside} WHERE (number - 1) // {PAGE} = {start}"):
        yield page
        start += 1
    store.run(f"DROP TABLE {aside}")
