"""DROP, ALTER and COPY FROM DATABASE -> the actions that they amount to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lineage_db.capture.writes import describe_write
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.history import events
from lineage_db.history.events import Action
from lineage_db.model import ColumnEdge, LineageKind, ObjectKind, QueryLineage, Relation, Source, Target
from lineage_db.text.files import read_sql
from lineage_db.text.names import quote
from lineage_db.text.statements import Statement, Verb

if TYPE_CHECKING:
    from lineage_db.capture.session import Session


def actions_of(
    session: Session, catalog: LiveCatalog, statement: Statement, subjects: Sequence[Relation]
) -> tuple[Action, ...]:
    """`subjects` are the objects that the statement named, as they were before it ran."""

    def may_store(relation: Relation) -> bool:
        return relation.catalog_type != "system" and session.policy.is_open(relation)

    if statement.verb is Verb.ROUTINE:
        # No stored view can depend on a temporary one.
        return () if statement.temporary else (events.MacroChanged(statement.name[-1]),)
    if statement.verb is Verb.DROP_SCHEMA:
        schemas = (
            replace(catalog.place((*name, "t"), ObjectKind.TABLE, False), name="") for name in statement.names
        )
        return tuple(map(events.ContainerDropped, filter(may_store, schemas)))
    return tuple(
        session.policy.with_stored_names(action)
        for subject in filter(may_store, subjects)
        for action in _changes(session, catalog, statement, subject)
    )


def _changes(
    session: Session, catalog: LiveCatalog, statement: Statement, subject: Relation
) -> Iterator[Action]:
    if statement.verb is Verb.DROP:
        yield events.Dropped(subject)
    elif statement.verb is Verb.RENAME:
        yield events.Renamed(subject, statement.details[0])
    elif statement.verb is Verb.RENAME_COLUMN:
        yield events.ColumnRenamed(catalog.with_columns(subject), *statement.details)
    elif statement.may_read:  # ALTER COLUMN ... TYPE ... USING
        column, expression = statement.details
        update = Statement(Verb.WRITE, f"UPDATE {quote(*subject.parts)} SET {quote(column)} = {expression}")
        yield events.Altered(catalog.with_columns(subject))
        for pending in describe_write(session, catalog, update, None):
            yield from pending.event.exact().actions
    else:
        yield events.Altered(catalog.with_columns(subject), *statement.details)


def copied_database(catalog: LiveCatalog, statement: Statement) -> QueryLineage:
    """Appends, not new builds: the history that came along with the tables stays attached to them."""
    (receiver,), (giver,) = statement.names
    targets = []
    for parts in catalog.rows(read_sql("capture/sql/tables_of"), [giver]):
        source, target = (catalog.relation((alias, *parts)) for alias in (giver, receiver))
        if source and target and source.catalog_type != "system":
            copied = tuple(map(ColumnEdge, source.columns or (), target.columns or ()))
            sources = () if "SCHEMA" in statement.details else (Source(source, copied),)
            targets.append(Target(target, sources))
    return QueryLineage(LineageKind.DML, tuple(targets))
