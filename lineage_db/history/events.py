"""What happened, under the names of that moment. The ledger turns events into records with ids.

Every process that writes imports this, and each generated method costs it time. So actions have only
`__init__`. They are never changed.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeAlias

from lineage_db.model import Gap, QueryLineage, Relation, with_expressions
from lineage_db.text.literals import with_literals


@dataclass(eq=False, repr=False)
class Wrote:
    """A statement wrote its targets. One that `replaces` starts a new build."""

    lineage: QueryLineage
    #: For a view: the bare, folded names that its text looks up.
    depends_on: tuple[str, ...] = ()
    #: For a view: equal for two statements that define it alike.
    statement_hash: str | None = None


@dataclass(eq=False, repr=False)
class Dropped:
    relation: Relation


@dataclass(eq=False, repr=False)
class Renamed:
    relation: Relation
    new_name: str


@dataclass(eq=False, repr=False)
class ColumnRenamed:
    #: With its columns after the change.
    relation: Relation
    old_name: str
    new_name: str


@dataclass(eq=False, repr=False)
class Altered:
    """Columns were added, dropped or retyped."""

    relation: Relation
    dropped_column: str | None = None


@dataclass(eq=False, repr=False)
class ContainerDropped:
    """A schema went, with all in it. With no schema, a whole temporary or in-memory catalog did."""

    #: Only its catalog and schema count.
    within: Relation


@dataclass(eq=False, repr=False)
class Attached:
    """A catalog is now known by the alias in `within`."""

    within: Relation


@dataclass(eq=False, repr=False)
class MacroChanged:
    name: str


@dataclass(eq=False, repr=False)
class Missed:
    gap: Gap


@dataclass(eq=False, repr=False)
class Reported:
    """Lineage that we did not see run: from another tool's event, a declaration or a scan.

    Its edges belong to no build. They last until their `scope` is retracted; with no scope, until their
    target is rebuilt.
    """

    lineage: QueryLineage
    scope: str | None
    #: observed, declared or inferred.
    origin: str
    confidence: float = 1.0
    #: When it happened, if not when it was recorded.
    happened_us: int | None = None
    #: Where a scan found the statement.
    code_file: str | None = None
    code_line: int | None = None


@dataclass(eq=False, repr=False)
class Retracted:
    """Ends the edges and gaps reported under a scope. Those reported again in the same event go on."""

    scope: str


@dataclass(eq=False, repr=False)
class Saved:
    """A record that is already whole, and depends on no other. It is stored as it is."""

    table: str
    key: str
    #: JSON values, with no "_" key at any depth: the journal marks its own types with that.
    fields: dict[str, Any]


@dataclass(eq=False, repr=False)
class RunEnded:
    """The block of the event's job is over."""

    started_us: int
    #: What the block raised, without secrets. None if it ended normally.
    error: str | None = None


@dataclass(eq=False, repr=False)
class TableSize:
    table: Relation
    #: The rows that DuckDB stores, deleted ones included.
    stored_rows: int
    #: None where counting would take too long.
    row_count: int | None


@dataclass(eq=False, repr=False)
class Measured:
    """The sizes of a database's tables before this process wrote to them. It shows what other tools did."""

    sizes: tuple[TableSize, ...]


Action: TypeAlias = (
    Wrote
    | Dropped
    | Renamed
    | ColumnRenamed
    | Altered
    | ContainerDropped
    | Attached
    | MacroChanged
    | Missed
    | Reported
    | Retracted
    | Saved
    | RunEnded
    | Measured
)


@dataclass(frozen=True, slots=True)
class Job:
    namespace: str
    name: str
    run_id: str | None = None
    parent_run_id: str | None = None


@dataclass(frozen=True, slots=True)
class Origin:
    """The connection that an event comes from."""

    #: Owns the temporary objects. Unique to one cursor.
    session: str
    #: Owns the attached in-memory databases. Unique to one opening of a database.
    instance: str
    #: The alias of the database that holds the history, if the user's tables live in it too.
    home: str | None
    #: The machine, in a history that several share.
    host: str = ""
    #: The namespace that the user chose for the main database, and that database's path.
    namespace: str | None = None
    main_location: str | None = None


@dataclass(slots=True)
class Event:
    """One committed statement."""

    origin: Origin
    query_kind: str
    actions: tuple[Action, ...]
    sql: str | None = None
    job: Job | None = None
    #: Microseconds since 1970, stamped at commit. No two events of a history have the same.
    time_us: int = 0
    #: How many rows the statement wrote, where DuckDB tells.
    rows: int | None = None
    #: Equal for the statements that one plan served in one job on one connection. It is not stored.
    repeat_key: Hashable = field(default=None, metadata={"stored": False})
    #: The actions were planned for a statement with other literals: for each of those, this statement's.
    new_literals: dict[str, str] | None = None
    #: For this long before it, repeats with other literals ran whose events were left out.
    unknown_for_us: int = field(default=0, metadata={"stored": False})

    def is_temporary(self) -> bool:
        """Whether it concerns nothing but objects that end with their connection."""
        return all(map(_is_temporary, self.actions))

    def exact(self) -> Event:
        """The event, with its own statement's literals in the expressions of its actions."""
        if not self.new_literals:
            return self
        change = partial(with_literals, replacements=self.new_literals)
        actions = (
            replace(action, lineage=with_expressions(action.lineage, change))
            if isinstance(action, Wrote)
            else action
            for action in self.actions
        )
        return replace(self, actions=tuple(actions), new_literals=None)


def _is_temporary(action: Action) -> bool:
    match action:
        case Wrote(lineage=lineage):
            return bool(lineage.targets) and all(target.relation.transient for target in lineage.targets)
        case Dropped() | Renamed() | ColumnRenamed() | Altered():
            return action.relation.transient
        case ContainerDropped(within=within):
            return within.transient
        case Missed(gap=gap):
            return gap.relation is not None and gap.relation.transient
        case RunEnded() | Measured():
            return True  # a job that only reads leaves the file untouched
    return False
