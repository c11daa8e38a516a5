"""What one graph has that another lacks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lineage_db.scanner.weave.document import Weave
from lineage_db.text.names import fold, printable

_KINDS = ("job", "dataset", "field", "edge", "column", "steering", "rows")


class Fact(NamedTuple):
    """A dataset, an edge or a column edge, in a form that can be compared."""

    kind: str
    source: str
    target: str | None = None
    source_column: str | None = None
    target_column: str | None = None

    def __str__(self) -> str:
        ends = ((self.source, self.source_column), (self.target, self.target_column))
        return f"{self.kind} " + " -> ".join(".".join(filter(None, end)) for end in ends if end[0])


class FactSet(dict[tuple[str, ...], tuple[Fact, set[str]]]):
    """Facts by their folded names, each with how it comes about."""

    @classmethod
    def of(cls, facts: Iterable[tuple[Fact, str | None]]) -> FactSet:
        found = cls()
        for fact, how in facts:
            key = tuple(part if "/" in part else fold(part) for part in (each or "" for each in fact))
            found.setdefault(key, (fact, set()))[1].update([how] if how else ())
        return found


class Difference(NamedTuple):
    """A fact that was added, removed or changed."""

    #: added, removed or changed.
    change: str
    fact: Fact
    before: str | None = None
    after: str | None = None

    def __str__(self) -> str:
        if self.change == "changed":
            return printable(f"~ {self.fact}: {self.before} => {self.after}")
        return printable(f"{'+' if self.change == 'added' else '-'} {self.fact}")


def facts(weave: Weave, *, edges_only: bool = False) -> FactSet:
    """With `edges_only`, just what a run would show too."""
    found = _facts(weave)
    return FactSet.of(
        ((fact, None) for fact, _ in found if fact.kind in ("edge", "column")) if edges_only else found
    )


def compare(old: FactSet, new: FactSet) -> list[Difference]:
    changes = [Difference("removed", fact) for key, (fact, _) in old.items() if key not in new]
    for key, (fact, how) in new.items():
        if key not in old:
            changes.append(Difference("added", fact))
        elif how != old[key][1]:
            changes.append(
                Difference("changed", fact, "; ".join(sorted(old[key][1])), "; ".join(sorted(how)))
            )
    return sorted(
        changes, key=lambda each: (_KINDS.index(each.fact.kind), [part or "" for part in each.fact])
    )


def _facts(weave: Weave) -> Iterator[tuple[Fact, str | None]]:
    yield from ((Fact("job", job.id), None) for job in weave.jobs)
    yield from ((Fact("dataset", dataset.name), None) for dataset in weave.datasets)
    for edge in weave.edges:
        if edge.from_ != edge.to:
            yield Fact("edge", edge.from_, edge.to), None
        for lineage in edge.column_lineage:
            for ref in lineage.from_columns:
                fact = Fact("column", edge.from_, edge.to, ref.column, lineage.to_column.column)
                yield fact, lineage.function or lineage.transform_type
        for ref in edge.steering:
            yield Fact("steering", edge.from_, edge.to, ref.column), ref.subtype
