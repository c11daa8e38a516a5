"""Links each glob or folder that is read to the writes that it takes in, whichever we heard of first."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator

from lineage_db.history.events import Event
from lineage_db.history.ledger import stages
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.ledger.writes import Writer
from lineage_db.history.records import Node
from lineage_db.model import ObjectKind


def link_files(batch: Batch, changed: Collection[Node]) -> None:
    if not changed:
        return
    workspace = batch.workspace
    paths = _Paths([n for n in workspace.find(Node, "domain = 'STAGE'") if n.domain == ObjectKind.STAGE])
    readers = {
        read: None
        for file in changed
        for other in paths.near(file)
        for written, read in ((file, other), (other, file))
        if written.written_us is not None and is_within(written, read)
    }
    workspace.load_outputs(readers)
    writer = Writer(batch.nodes, Event(batch.origin, "COPY", (), time_us=batch.now_us))
    for read in readers:
        targets = [edge.target_lineage_key for edge in workspace.edges_out_of(read) if edge.ended_us is None]
        if any(not is_within(read, workspace.node(key)) for key in targets):
            writer.cover(read)


def is_within(written: Node, read: Node) -> bool:
    are_files = written is not read and written.domain == read.domain == ObjectKind.STAGE
    return are_files and stages.covers(read.object_name, written.object_name)


class _Paths:
    """One path can cover another only if, up to their wildcards, one starts with the other."""

    def __init__(self, files: list[Node]) -> None:
        self._by_root: dict[str, list[Node]] = {}
        for file in files:
            self._by_root.setdefault(_root(file), []).append(file)
        self._roots = sorted(self._by_root)

    def near(self, file: Node) -> Iterator[Node]:
        root = _root(file)
        longer = self._roots[bisect_left(self._roots, root) : bisect_left(self._roots, f"{root}\U0010ffff")]
        for other in (*(root[:end] for end in range(len(root))), *longer):
            yield from self._by_root.get(other, ())


def _root(file: Node) -> str:
    return re.split(r"[*?\[]", file.object_name)[0]
