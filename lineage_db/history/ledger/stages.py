"""Files: named stages, and which written files a glob or folder covers."""

from __future__ import annotations

import re
from dataclasses import replace
from fnmatch import fnmatchcase

from lineage_db.history.ledger import addresses
from lineage_db.history.ledger.workspace import Workspace
from lineage_db.history.records import NamedStage, Node
from lineage_db.model import ObjectKind, Relation
from lineage_db.text.names import literal

_WILDCARD = re.compile(r"[*?\[]")


def folded(workspace: Workspace, relation: Relation) -> Relation:
    """The named stage with the longest prefix that holds a path, or else the path itself."""
    if relation.kind != ObjectKind.STAGE or relation.location == addresses.STAGE_NAMESPACE:
        return relation
    holding = [stage for stage in workspace.find(NamedStage, "true") if is_under(relation.name, stage.prefix)]
    if not holding:
        return relation
    name = max(holding, key=lambda stage: len(stage.prefix)).stage_name
    return replace(relation, name=name, location=addresses.STAGE_NAMESPACE)


def is_under(path: str, prefix: str) -> bool:
    return path == prefix or path.startswith(prefix.rstrip("/") + "/")


def written_within(workspace: Workspace, read: Node) -> list[Node]:
    """The other stages with recorded writes that reading `read` takes in."""
    root = literal(_WILDCARD.split(read.object_name, maxsplit=1)[0])
    related = f"starts_with(object_name, {root}) OR starts_with({root}, object_name)"
    return [
        node
        for node in workspace.find(Node, f"domain = 'STAGE' AND written_us IS NOT NULL AND ({related})")
        if node.domain == ObjectKind.STAGE and node.written_us and node is not read
        if covers(read.object_name, node.object_name)
    ]


def covers(read: str, written: str) -> bool:
    """Either may be a folder. A written path with an extension is taken for a file."""
    patterns, parts = read.split("/"), written.split("/")
    may_be_folder = "." not in parts[-1]
    for position, pattern in enumerate(patterns):
        if position == len(parts):
            return may_be_folder or is_under(read, written)
        if pattern == "**":
            rest = "/".join(patterns[position + 1 :])
            tails = ("/".join(parts[start:]) for start in range(position, len(parts)))
            return may_be_folder or not rest or any(_matches_whole(rest, tail) for tail in tails)
        if not fnmatchcase(parts[position], pattern):
            return False
    return len(parts) == len(patterns) or not _WILDCARD.search(read)


def _matches_whole(pattern: str, path: str) -> bool:
    patterns, parts = pattern.split("/"), path.split("/")
    return len(patterns) == len(parts) and all(map(fnmatchcase, parts, patterns))
