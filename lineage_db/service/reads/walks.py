"""Breadth-first walks at each level of the graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar

from lineage_db.model import Subtype
from lineage_db.service.ingest.queries import id_list, query
from lineage_db.service.reads.entities import DatasetLink, DatasetNode
from lineage_db.service.reads.reader import ColumnNode, RequestReader

E = TypeVar("E")


class Reach(NamedTuple):
    depth: int
    upstream: bool
    downstream: bool
    #: Whether to follow what only filters, joins, groups or sorts.
    indirect: bool


class ColumnLink(NamedTuple):
    source: ColumnNode
    target: ColumnNode
    subtype: str | None
    masking: bool
    expression: str | None
    within: DatasetLink

    @property
    def type(self) -> str | None:
        if self.subtype is None:
            return None
        return Subtype(self.subtype).type if self.subtype in Subtype.__members__ else "INDIRECT"


def walk(
    edges: Iterable[E],
    ends: Callable[[E], tuple[Hashable, Hashable]],
    starts: Iterable[Hashable],
    reach: Reach,
) -> list[E]:
    """The edges on the paths into and out of `starts`, in their given order. No path turns round."""
    listed, origins = list(edges), set(starts)
    pairs = list(map(ends, listed))
    taken: set[int] = set()
    for near in [*[1] * reach.upstream, *[0] * reach.downstream]:
        at: dict[Hashable, list[int]] = defaultdict(list)
        for index, pair in enumerate(pairs):
            at[pair[near]].append(index)
        seen, frontier = set(origins), origins
        for _ in range(reach.depth):
            step = [index for node in frontier for index in at[node]]
            taken.update(step)
            frontier = {pairs[index][1 - near] for index in step} - seen
            seen |= frontier
            if not frontier:
                break
    return [listed[index] for index in sorted(taken)]


def walk_datasets(
    links: Iterable[DatasetLink], starts: Iterable[DatasetNode], reach: Reach
) -> list[DatasetLink]:
    shown = (link for link in links if not (link.source.is_hidden or link.target.is_hidden))
    usable = (link for link in shown if reach.indirect or not link.indirect)
    return walk(usable, lambda link: (link.source, link.target), starts, reach)


def walk_columns(
    reader: RequestReader, links: list[DatasetLink], starts: list[ColumnNode], reach: Reach
) -> list[ColumnLink]:
    """One for each source, target and subtype. Only the objects within reach have their columns read."""
    near = {link.id: link for link in walk_datasets(links, (start.dataset for start in starts), reach)}
    if not near:
        return []
    nodes = {end for link in near.values() for end in (link.source, link.target)}
    reader.load_columns(nodes)
    columns = {column.id: column for node in nodes for column in reader.columns(node)}
    rows = query(reader.store, "column_links", ids=id_list(near), indirect=reach.indirect)
    found: dict[tuple[str, str, str | None], ColumnLink] = {}
    for key, source, target, subtype, masking, expression in walk(
        rows, lambda row: (row[1], row[2]), (start.id for start in starts), reach
    ):
        if source in columns and target in columns:
            known = found.get((source, target, subtype))
            masking = masking and (known is None or known.masking)  # one clear path unmasks it
            link = ColumnLink(columns[source], columns[target], subtype, masking, expression, near[key])
            found[source, target, subtype] = link
    return list(found.values())
