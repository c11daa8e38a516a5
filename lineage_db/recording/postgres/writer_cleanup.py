"""What a writer leaves for others to finish: its objects in memory, and views that we cannot see."""

from __future__ import annotations

from collections.abc import Collection

from lineage_db.history.ledger import addresses
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.records import Node
from lineage_db.history.store import literals
from lineage_db.text.isolation import isolate
from lineage_db.text.names import fold, literal


def has_objects_in_memory(batch: Batch, writer: str) -> bool:
    return any(_is_in_memory(node, writer) for node in batch.saved(Node))


def drop_objects_in_memory(batch: Batch, writer: str, time_us: int) -> None:
    """The writer's database is closed. Tables that nothing was made from leave no trace."""
    condition = isolate(
        f"binding = 'MEMORY' AND dropped_us IS NULL AND contains(container, {literal(writer)})"
    )
    gone = [node for node in batch.find(Node, condition) if _is_in_memory(node, writer)]
    batch.load_inputs(gone)
    batch.load_outputs(gone)
    for node in gone:
        if batch.edges_out_of(node):
            batch.drop(node, time_us)
        else:
            batch.purge(node)


def postpone_views(batch: Batch, attached: Collection[str]) -> None:
    """Have the views that a batch affects derived again by whoever next attaches their file."""
    changed = batch.changed_names
    files = {
        node.container
        for node in batch.held(Node)
        if node.binding == addresses.FILE and node.container not in attached
        if fold(node.object_name) in changed
    }
    if files:
        condition = f"container IN ({literals(files)}) AND list_has_any(depends_on, [{literals(changed)}])"
        for view in batch.find(Node, condition):
            if view.container in files and not changed.keys().isdisjoint(view.depends_on):
                view.definition_hash = None
                batch.save(view)


def _is_in_memory(node: Node, writer: str) -> bool:
    return node.binding == addresses.MEMORY and writer in node.container and node.dropped_us is None
