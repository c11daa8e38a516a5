"""What building one resource would come to."""

from __future__ import annotations

from dataclasses import dataclass, field

from lineage_db.answers.migration.shapes import Columns, Shape, key_of
from lineage_db.dbt.manifest import Resource
from lineage_db.model import QueryLineage


@dataclass
class BuildOutcome:
    """A model, seed, snapshot or test after the dry build."""

    resource: Resource
    #: Its table or view today.
    before: Shape | None = None
    #: Whether it differs from what was built. None if the history has no definition of that.
    is_edited: bool | None = None
    #: It is edited or new, or the columns of something that it reads may change.
    is_touched: bool = False
    #: The columns that it would have. None if it fails, is skipped, or could not be bound.
    after: Columns | None = None
    #: Planned only if it may differ from the recorded lineage.
    lineage: QueryLineage | None = None
    #: Why dbt would fail on it.
    error: str | None = None
    #: dbt would skip it, because something upstream fails.
    is_skipped: bool = False
    #: Its table in the copy may not be what dbt would make, so a reader's failure proves nothing.
    is_uncertain: bool = False
    #: The unique id of an uncertain resource whose columns it reads, directly or through `select *`.
    relies_on: str | None = None
    #: What could not be checked.
    notes: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return key_of(self.resource.parts)

    @property
    def columns_before(self) -> Columns:
        return self.before.columns if self.before else {}

    @property
    def is_reshaped(self) -> bool:
        """Whether it would gain, lose or retype a column."""
        return self.after is not None and bool(differing(self.columns_before, self.after))


def differing(old: Columns, new: Columns) -> list[str]:
    """The folded names of the columns that only one side has, or that have two types."""
    old_types, new_types = ({(key, column.type) for key, column in side.items()} for side in (old, new))
    return sorted({key for key, _ in old_types ^ new_types})
