"""One transaction on the history: change records in a workspace, then log and merge the changes."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from lineage_db.history import clock
from lineage_db.history.ledger.nodes import Nodes
from lineage_db.history.ledger.workspace import Workspace
from lineage_db.history.store import Store


@contextmanager
def editing(store: Store) -> Iterator[Nodes]:
    """All that is saved in the workspace is written when the block ends, or nothing is."""
    with store.transaction():
        workspace = Workspace(store)
        yield Nodes(workspace)
        if changes := workspace.changes():
            version = clock.now_us()
            store.write([(version, change) for change in changes])
            workspace.settings["version"] = version
        if workspace.settings:
            store.set(workspace.settings)
