"""The nodes of files: named stages, and which written files a glob or folder takes in."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from lineage_db.history.ledger import addresses, paths
from lineage_db.history.ledger.workspace import Workspace
from lineage_db.history.records import NamedStage, Node
from lineage_db.model import ObjectKind, Relation
from lineage_db.text.names import fold

_OF_THE_FILE = ("filename", "file_index", "file_row_number", "size", "last_modified")


def folded(workspace: Workspace, relation: Relation) -> Relation:
    """The named stage with the longest prefix that holds a path, or else the path itself."""
    if relation.kind != ObjectKind.STAGE or relation.location == addresses.STAGE_NAMESPACE:
        return relation
    holding = [s for s in workspace.find(NamedStage, "true") if paths.is_under(relation.name, s.prefix)]
    if not holding:
        return relation
    name = max(holding, key=lambda stage: len(stage.prefix)).stage_name
    return replace(relation, name=name, location=addresses.STAGE_NAMESPACE)


def takes_in(read: Node, written: Node) -> bool:
    """Whether reading one stage reads what was written to another."""
    are_files = read is not written and read.domain == written.domain == ObjectKind.STAGE
    return (
        are_files and written.written_us is not None and paths.covers(read.object_name, written.object_name)
    )


def files_within(workspace: Workspace, read: Node) -> list[Node]:
    return [node for node in workspace.stages_near(read.object_name) if takes_in(read, node)]


def is_added(column: str, files: Iterable[Node]) -> bool:
    """Whether a reader may add a column of this folded name itself: a fact of the file, or a folder's key."""
    return column in _OF_THE_FILE or any(f"{column}=" in fold(file.object_name) for file in files)
