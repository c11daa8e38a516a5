"""One statement -> the actions that it amounts to.

`look_before` notes what the statement is about to destroy. All else is done once it has succeeded,
when binding what it reads is known not to fail.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

from lineage_db.catalog import Catalog
from lineage_db.connection.plans import BeforeCreate, Planned, Remembering, holds_for_any_literals
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.errors import describe, warn
from lineage_db.history import events
from lineage_db.history.events import Action
from lineage_db.model import ColumnEdge, Gap, LineageKind, ObjectKind, QueryLineage, Relation, Source, Target
from lineage_db.recording.privacy import Policy
from lineage_db.text.files import read_sql
from lineage_db.text.names import quote
from lineage_db.text.statements import Statement, Verb

if TYPE_CHECKING:
    from lineage_db.planner import Plan

_HAS_LITERAL = re.compile(r"'|(?<![\w$])\d")
_NAMES_AN_OBJECT = (Verb.DROP, Verb.RENAME, Verb.RENAME_COLUMN, Verb.ALTER)


@dataclass
class Capture:
    statement: Statement
    catalog: LiveCatalog
    policy: Policy
    #: After `describe`: whether the result holds for the same text, and for other literals too.
    is_reusable: bool = False
    for_any_literals: bool = False

    def __post_init__(self) -> None:
        self._subjects: list[Relation] = []
        self._before: BeforeCreate | None = None
        self._failure: Exception | None = None

    def look_before(self) -> None:
        statement = self.statement
        try:
            if statement.verb is Verb.CREATE:
                created = self.catalog.place(statement.name, _kind(statement), statement.temporary)
                self._before = BeforeCreate(self.catalog, created, statement.text)
            elif statement.verb in _NAMES_AN_OBJECT:
                self._subjects = list(filter(None, map(self.catalog.locate, statement.names)))
        except Exception as error:
            self._failure = error  # most likely the statement is about to fail for the same reason

    def describe(self, parameters: Any) -> Planned:
        """Never raises: a failure of ours becomes a gap and a warning."""
        try:
            if self._failure:
                raise self._failure
            return self._describe(parameters)
        except Exception as error:
            warn(f"could not trace a statement of kind {self.statement.kind}", error)
            self.is_reusable = False
            return self._written(self._untraced(Gap("INTERNAL_ERROR", describe(error))))

    def _describe(self, parameters: Any) -> Planned:
        statement = self.statement
        if statement.verb is Verb.WRITE:
            return self._write(parameters)
        if statement.verb is Verb.CREATE:
            return self._create(parameters)
        if statement.verb is Verb.COPY_DATABASE:
            return replace(self._written(self._copied_database()), collapses=False)
        changes = (action for action in self._changes() if self._may_store(action))
        return Planned(tuple(changes), statement.text, keeps_text=False)

    def _write(self, parameters: Any) -> Planned:
        statement = self.statement
        if not statement.may_read:
            table = self.catalog.locate(statement.name)
            if table is not None and not self.catalog.triggers(table):
                self.is_reusable = True
                self.for_any_literals = not re.match(r"[^(]*'", statement.text)
                return self._written(QueryLineage(LineageKind.DML, (Target(table),)))
        result, catalog = _plan(statement.text, self.catalog, parameters)
        lineage = result.lineage
        if not lineage.targets and lineage.gaps:
            lineage = self._untraced(lineage.gaps[0])
        planned = self._written(lineage)
        # Files and Python objects can change their columns with no statement to tell us.
        steady = not lineage.gaps and not any(s.relation.kind == ObjectKind.STAGE for s in _sources(lineage))
        self.is_reusable = steady and not (
            result.uses_constants and (parameters or "getvariable" in result.names)
        )
        self.for_any_literals = holds_for_any_literals(statement.text, result)
        if any(_HAS_LITERAL.search(edge.expression or "") for s in _sources(lineage) for edge in s.columns):
            return replace(planned, replan=_Replanner(catalog, planned, self.policy))
        return planned

    def _create(self, parameters: Any) -> Planned:
        statement, before = self.statement, cast(BeforeCreate, self._before)
        if statement.conditional and before.replaced is not None:
            return Planned((), statement.text, keeps_text=False)
        if statement.may_read:
            result, _ = _plan(statement.text, cast(Catalog, before), parameters)
            if result.lineage.targets:
                follows = _kind(statement) == ObjectKind.VIEW and not self.policy.withholds(result.lineage)
                return self._written(result.lineage, tuple(sorted(result.names)) if follows else ())
            if result.lineage.gaps:
                return self._written(self._untraced(result.lineage.gaps[0]))
        created = Target(self.catalog.with_columns(before.created), replaces=True)
        return self._written(QueryLineage(LineageKind.CTAS, (created,)))

    def _changes(self) -> Iterator[Action]:
        statement = self.statement
        if statement.verb is Verb.ROUTINE:
            if not statement.temporary:  # no stored view can depend on it
                yield events.MacroChanged(statement.name[-1])
        elif statement.verb is Verb.DROP_SCHEMA:
            for name in statement.names:
                yield events.ContainerDropped(
                    replace(self.catalog.place((*name, "t"), ObjectKind.TABLE, False), name="")
                )
        for subject in self._subjects:
            if statement.verb is Verb.DROP:
                yield events.Dropped(subject)
            elif statement.verb is Verb.RENAME:
                yield events.Renamed(subject, statement.details[0])
            elif statement.verb is Verb.RENAME_COLUMN:
                yield events.ColumnRenamed(self.catalog.with_columns(subject), *statement.details)
            elif statement.may_read:  # ALTER COLUMN ... TYPE ... USING
                column, expression = statement.details
                update = Statement(
                    Verb.WRITE, f"UPDATE {quote(*subject.parts)} SET {quote(column)} = {expression}"
                )
                yield events.Altered(self.catalog.with_columns(subject))
                yield from replace(self, statement=update).describe(None).actions
            else:
                yield events.Altered(self.catalog.with_columns(subject), *statement.details)

    def _copied_database(self) -> QueryLineage:
        """Appends, not new builds: the history that came along with the tables stays attached to them."""
        (receiver,), (giver,) = self.statement.names
        targets = []
        for parts in self.catalog.rows(read_sql("connection/sql/tables_of"), [giver]):
            source, target = (self.catalog.relation((alias, *parts)) for alias in (giver, receiver))
            if source and target and source.catalog_type != "system":
                copied = tuple(map(ColumnEdge, source.columns or (), target.columns or ()))
                sources = () if "SCHEMA" in self.statement.details else (Source(source, copied),)
                targets.append(Target(target, sources))
        return QueryLineage(LineageKind.DML, tuple(targets))

    def _untraced(self, gap: Gap) -> QueryLineage:
        """A gap, on the statement's target if that much is known. A new build starts all the same."""
        try:
            if self._before is not None:
                relation: Relation | None = self.catalog.with_columns(self._before.created)
            else:
                relation = self.catalog.relation(self.statement.name) if self.statement.name else None
        except Exception:
            relation = self._before.created if self._before else None
        if relation is None:
            return QueryLineage(None, gaps=(gap,))
        created = LineageKind.CREATE_VIEW if relation.kind == ObjectKind.VIEW else LineageKind.CTAS
        target = Target(relation, replaces=self._before is not None)
        return QueryLineage(
            created if target.replaces else LineageKind.DML, (target,), (replace(gap, relation=relation),)
        )

    def _written(self, lineage: QueryLineage, depends_on: tuple[str, ...] = ()) -> Planned:
        keeps_text = not self.policy.withholds(lineage) and any(
            target.sources or (target.within and target.within.columns) for target in lineage.targets
        )
        actions = _storable(lineage, depends_on, self.policy)
        collapses = not any(target.relation.transient for target in lineage.targets)
        is_bare = not lineage.gaps and not any(t.sources or t.within or t.replaces for t in lineage.targets)
        return Planned(actions, self.statement.text, keeps_text, collapses, is_bare)

    def _may_store(self, action: Action) -> bool:
        relation = getattr(action, "relation", None) or getattr(action, "within", None)
        return relation is None or (relation.catalog_type != "system" and self.policy.is_open(relation))


@dataclass(frozen=True)
class _Replanner:
    """Holds no connection, so a waiting event does not keep the database open."""

    catalog: Remembering
    planned: Planned
    policy: Policy

    def __call__(self, text: str) -> tuple[Action, ...]:
        from lineage_db.planner import plan

        try:
            lineage = plan(text, self.catalog.as_catalog()).lineage
        except Exception:
            return self.planned.actions  # right in all but the literals of their expressions
        return self.planned.actions if lineage.gaps else _storable(lineage, (), self.policy)


def _plan(text: str, live: Catalog, parameters: Any) -> tuple[Plan, Remembering]:
    from lineage_db.planner import plan

    catalog = Remembering(live)
    try:
        return plan(text, catalog.as_catalog(), parameters), catalog
    finally:
        catalog.disconnect()  # the planner's objects form cycles, which would keep the connection alive


def _storable(lineage: QueryLineage, depends_on: tuple[str, ...], policy: Policy) -> tuple[Action, ...]:
    targets = tuple(target for target in lineage.targets if target.relation.catalog_type != "system")
    gaps = tuple(gap for gap in lineage.gaps if not gap.relation or gap.relation.catalog_type != "system")
    lineage = policy.apply(replace(lineage, targets=targets, gaps=gaps))
    return (events.Wrote(lineage, depends_on),) if lineage.targets or lineage.gaps else ()


def _sources(lineage: QueryLineage) -> list[Source]:
    return [source for target in lineage.targets for source in (*target.sources, target.within) if source]


def _kind(statement: Statement) -> ObjectKind:
    return ObjectKind.VIEW if statement.kind.endswith("VIEW") else ObjectKind.TABLE
