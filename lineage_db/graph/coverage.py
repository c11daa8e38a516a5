"""How much of a database has known sources, and what an answer must add while some of it has not."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from lineage_db import functions
from lineage_db.engine.compat import Connection
from lineage_db.graph.queries import run


class CoveredObject(NamedTuple):
    """A row of `lineage_coverage`."""

    #: None for a table that only the catalog knows.
    object_id: str | None
    object_name: str
    status: str
    column_count: int
    traced_columns: int
    gaps: list[str]

    @property
    def is_known(self) -> bool:
        return self.status in ("TRACED", "SOURCE")


@dataclass(frozen=True)
class Coverage:
    objects: list[CoveredObject]
    #: By gap code, the number of statements of which not even the target is known.
    loose_gaps: Counter[str]

    @property
    def unknown(self) -> list[CoveredObject]:
        """The objects whose sources are not all known. Any of them may read anything."""
        return [each for each in self.objects if not each.is_known]

    @property
    def percent(self) -> float:
        """The share of columns that are traced. An object with no known columns counts as one column."""
        total = sum(each.column_count or 1 for each in self.objects)
        traced = sum(each.traced_columns if each.column_count else each.is_known for each in self.objects)
        return 100 * traced / total if total else 100.0

    def caveat(self) -> str:
        """What could be hiding a dependency, as a sentence. It is empty if nothing could."""
        parts = []
        if count := len(self.unknown):
            parts.append(f"{count:,} {'object has' if count == 1 else 'objects have'} unknown sources")
        if count := self.loose_gaps.total():
            parts.append(f"{count:,} {'statement has' if count == 1 else 'statements have'} unknown effects")
        return (
            f"{' and '.join(parts)}, so this may be incomplete: see `lineage-db coverage`." if parts else ""
        )


def read_coverage(con: Connection) -> Coverage:
    objects = [CoveredObject(*row) for row in run(con, "graph/coverage", own_names=functions.own_names())]
    return Coverage(objects, Counter(dict(run(con, "graph/loose_gaps"))))
