"""The flow of columns through the recorded and the planned lineage together, to find what lies downstream."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from lineage_db.answers.migration.shapes import key_of
from lineage_db.graph.model import Link
from lineage_db.model import ObjectKind, Relation, Source
from lineage_db.text.names import fold

#: An object's key, and one of its columns; or None for its rows, and so for all its columns.
Place = tuple[str, str | None]


class ColumnFlow:
    """For each object, which of its columns reach which places."""

    def __init__(self) -> None:
        self._onward: dict[str, dict[str | None, set[Place]]] = defaultdict(lambda: defaultdict(set))
        #: The readers that may use any column of an object.
        self._blind: dict[str, set[str]] = defaultdict(set)

    def add_link(self, link: Link) -> None:
        source, target = fold(link.source.name), fold(link.target.name)
        is_traced = bool(link.flows or link.steering) and not link.target.gaps
        self.add_reader(source, target, (fold(each.source) for each in link.steering), is_traced=is_traced)
        for flow in link.flows:
            self._onward[source][fold(flow.source)].add((target, fold(flow.target)))

    def add_sources(self, target: str, sources: Iterable[Source], *, is_traced: bool) -> None:
        for source in sources:
            key = _key(source.relation)
            self.add_reader(
                key, target, (fold(each.column.name) for each in source.steering), is_traced=is_traced
            )
            for edge in source.columns:
                self._onward[key][fold(edge.source.name)].add((target, fold(edge.target.name)))

    def add_reader(
        self, source: str, reader: str, columns: Iterable[str | None], *, is_traced: bool = True
    ) -> None:
        """The source's rows and those columns decide all of `reader`. Unless it is traced, any column may."""
        for column in (None, *columns):
            self._onward[source][column].add((reader, None))
        if not is_traced:
            self._blind[source].add(reader)

    def readers(self, key: str, column: str | None) -> set[Place]:
        """The places one hop away."""
        uses = self._onward.get(key, {})
        found = set().union(*uses.values()) if column is None else uses.get(column, set())
        return found | {(reader, None) for reader in self._blind.get(key, ())}

    def downstream(self, key: str, column: str | None) -> list[str]:
        """The keys of all that a change of a column, or of the rows, reaches. The nearest come first."""
        places, seen = [(key, column)], {(key, column)}
        for place in places:
            fresh = self.readers(*place) - seen
            seen |= fresh
            places += sorted(fresh, key=lambda each: (each[0], each[1] or ""))
        return [each for each in dict.fromkeys(name for name, _ in places) if each != key]


def _key(relation: Relation) -> str:
    return fold(relation.name) if relation.kind == ObjectKind.STAGE else key_of(relation.parts)
