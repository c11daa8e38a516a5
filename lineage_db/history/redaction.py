"""Applies the redactor to the history's own shapes: lineage, events and stored records."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from lineage_db.history.events import Event, Reported, Saved, Wrote
from lineage_db.model import Column, QueryLineage, Source, Subtype, with_expressions
from lineage_db.text.literals import shaped
from lineage_db.text.redact import may_hold_secret, scrub, scrub_json, scrub_text, secrets_in
from lineage_db.text.redact.columns import hidden_name, may_hold_literal, stored_name, stored_type

T = TypeVar("T")

#: The fields of the model and of events that hold a column's name as a plain string.
_COLUMN_NAMES = {
    "ColumnLogic": ("column",),
    "Gap": ("column",),
    "Altered": ("dropped_column",),
    "ColumnRenamed": ("old_name", "new_name"),
}


def secrets_of(lineage: QueryLineage, sql: str | None) -> frozenset[str]:
    """The literals that are secrets in a statement, or in the expression of a column named like a secret."""
    known = lineage.secrets | secrets_in(sql)
    for source in _sources(lineage):
        for edge in source.columns:
            if edge.expression and "'" in edge.expression:
                known |= secrets_in(edge.expression, name=edge.target.name)
    for logic in (logic for target in lineage.targets for logic in target.logic):
        if logic.expression and ("'" in logic.expression or logic.expression.isdigit()):
            own, _, definitions = logic.expression.partition("; ")
            known |= secrets_in(own, name=logic.column) | secrets_in(definitions)
    return known


def may_get_secrets(lineage: QueryLineage) -> bool:
    """Whether a literal goes into a column named like a secret. It may be harmless this time, as `''` is."""
    return any(
        logic.expression and may_hold_secret(logic.column) and shaped(logic.expression).literals
        for target in lineage.targets
        for logic in target.logic
    )


def with_stored_names(value: T, known: Collection[str] = (), *, blank: bool = False) -> T:
    """A lineage, relation or action, with the name and the type of each column as they may be stored."""
    headings = _secret_headings(value, known) if known and isinstance(value, QueryLineage) else ()
    if isinstance(value, QueryLineage) and not (headings or any(map(_may_hold_literal, _columns(value)))):
        return value
    renamed: T = _renamed(
        value,
        lambda name: hidden_name(name) if name in headings else stored_name(name, known, blank=blank),
        lambda type_, name: stored_type(type_, name, known, blank=blank),
    )
    return renamed


def _may_hold_literal(column: Column) -> bool:
    return may_hold_literal(column.name) or "'" in (column.type or "")


def _secret_headings(lineage: QueryLineage, known: Collection[str]) -> set[str]:
    """The new columns that a PIVOT has named after secret values."""
    return {
        edge.target.name
        for target in lineage.targets
        if target.replaces
        for source in target.sources
        for edge in source.columns
        if edge.subtype is Subtype.CONDITIONAL
        and may_hold_secret(edge.source.name)
        and any(f"_{secret}_" in f"_{edge.target.name}_" for secret in known)
    }


def scrub_event(event: Event) -> Event:
    """An event that an earlier release wrote to a journal, without the secrets that it let through."""
    actions = []
    for action in event.actions:
        if isinstance(action, Wrote | Reported):
            action = replace(action, lineage=scrub_lineage(action.lineage, event.sql))
        elif isinstance(action, Saved):
            scrub_record(action.table, action.fields)
        actions.append(with_stored_names(action))
    return replace(event, actions=tuple(actions), sql=event.sql and scrub(event.sql))


def scrub_record(table: str, record: dict[str, Any]) -> None:
    """Take the secrets out of a record that an earlier release stored. Ids stay, so it joins as before."""
    if table == "lineage_nodes":
        rename_columns(record, stored_name)
    elif table == "lineage_facets":
        if may_hold_secret(record["facets"]):
            facets = scrub_json(json.loads(record["facets"]))
            record["facets"] = json.dumps(facets, separators=(",", ":"), sort_keys=True)
    elif "query_text" in record:
        known = secrets_in(record["query_text"])
        record["query_text"] = record["query_text"] and scrub(record["query_text"])
        for flow in record.get("column_flows") or ():
            flow["expression"] = flow["expression"] and scrub(flow["expression"], known)
    else:
        # What is left of facets here is kept by position, so only its strings can be judged.
        for name, value in record.items():
            if name not in ("address", "prefix", "claims"):
                record[name] = _each_string(value, scrub_text)


def rename_columns(node: dict[str, Any], change: Callable[[str], str]) -> None:
    for column in node.get("columns") or ():
        for named in (column, *column["names"]):
            named["name"] = change(named["name"])


def scrub_lineage(lineage: QueryLineage, sql: str | None) -> QueryLineage:
    """A lineage without the secrets of its statement."""
    known = secrets_of(lineage, sql)
    gaps = tuple(replace(gap, message=scrub_text(gap.message, known)) for gap in lineage.gaps)
    lineage = with_expressions(replace(lineage, gaps=gaps), lambda expression: scrub(expression, known))
    return with_stored_names(lineage, known)


def _sources(lineage: QueryLineage) -> list[Source]:
    return [source for target in lineage.targets for source in (*target.sources, target.within) if source]


def _columns(lineage: QueryLineage) -> Iterator[Column]:
    for target in lineage.targets:
        for relation in (target.relation, *target.possible):
            yield from relation.columns or ()
        yield from target.written
    for source in _sources(lineage):
        yield from source.relation.columns or ()
        yield from (steering.column for steering in source.steering)
        yield from (column for edge in source.columns for column in (edge.source, edge.target))
    for gap in lineage.gaps:
        yield from (gap.relation and gap.relation.columns) or ()


def _renamed(value: Any, change: Callable[[str], str], retype: Callable[[str, str], str]) -> Any:
    if isinstance(value, tuple):
        return tuple(_renamed(item, change, retype) for item in value)
    if isinstance(value, Column):
        return Column(
            value.name and change(value.name), value.id, value.type and retype(value.type, value.name)
        )
    if not is_dataclass(value) or isinstance(value, type):
        return value
    names = _COLUMN_NAMES.get(type(value).__name__, ())
    members = {field.name: getattr(value, field.name) for field in fields(value)}
    return type(value)(
        **{
            name: change(member) if member and name in names else _renamed(member, change, retype)
            for name, member in members.items()
        }
    )


def _each_string(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_string(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_each_string(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
