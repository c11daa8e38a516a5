"""Links a glob or folder to the recorded files that it takes in, when we hear of its reader first.

A statement that reads a glob links it to the files known then. The rest is done here: a view also reads
the files written after it was made, and reports and other writers' events may arrive in any order.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection

from lineage_db.history.events import Event, Origin
from lineage_db.history.ledger import stages
from lineage_db.history.ledger.nodes import Nodes
from lineage_db.history.ledger.writes import Writer
from lineage_db.history.records import Edge, Node


def link_readers(nodes: Nodes, changed: Collection[Node], origin: Origin, now_us: int) -> None:
    """`changed` are stages that were written, or that were found to be read."""
    nodes.load_addresses((), [stage.object_name for stage in changed])
    files_of: dict[Node, dict[Node, None]] = defaultdict(dict)
    for stage in changed:
        for other in nodes.stages_near(stage.object_name):
            for read, written in ((stage, other), (other, stage)):
                if stages.takes_in(read, written):
                    files_of[read][written] = None
    nodes.load_outputs(files_of)
    nodes.load_keys(Node, (e.target_lineage_key for read in files_of for e in nodes.edges_out_of(read)))
    for read, files in files_of.items():
        readers = _readers(nodes, read)
        if any(edge.source_build is None for edge in readers):  # a view or a report reads whatever is there
            Writer(nodes, Event(origin, "COPY", (), time_us=now_us)).link_glob_to_files(read, files)
        elif last := max(readers, key=lambda edge: edge.event_us, default=None):
            writer = Writer(nodes, Event(origin, last.query_kind or "", (), time_us=last.event_us))
            writer.continue_from(last)
            links = nodes.edges_into(read)
            linked = {(e.source_lineage_key, e.source_build) for e in links if e.ended_us is None}
            late = [
                f
                for f in files
                if (f.written_us or 0) < last.event_us and (f.record_key, f.build) not in linked
            ]
            writer.link_glob_to_files(read, late)


def _readers(nodes: Nodes, read: Node) -> list[Edge]:
    """The current edges out of a stage, but for its own links to the globs that take it in."""
    return [
        edge
        for edge in nodes.edges_out_of(read)
        if edge.ended_us is None and not stages.takes_in(nodes.node(edge.target_lineage_key), read)
    ]
