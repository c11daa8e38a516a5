"""What people say of objects: tags, descriptions, source marks and aliases.

They are kept on the node, and name a column by its id, so they follow renames and rebuilds.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from lineage_db.history.ledger.workspace import Workspace
from lineage_db.history.records import Annotation, Node
from lineage_db.text.isolation import isolate
from lineage_db.text.names import fold, literal

TAG, DESCRIPTION, SOURCE, ALIAS = "TAG", "DESCRIPTION", "SOURCE", "ALIAS"


def make(
    kind: str, value: str | None = None, column_id: str | None = None, path: Sequence[str] = ()
) -> Annotation:
    """The user's annotation of an object, of one of its columns, or of the field at `path` within that."""
    return Annotation(kind=kind, value=value, column_id=column_id, path=list(path), scope=None)


def values(node: Node, kind: str, column_id: str | None = None, path: Sequence[str] = ()) -> set[str]:
    """What is said of exactly that object, column or field, by anyone."""
    place = (kind, column_id, list(path))
    return {a["value"] or "" for a in node.annotations if (a["kind"], a["column_id"], a["path"]) == place}


def spelled(node: Node, column_id: str | None, path: list[str]) -> list[str]:
    """A field's path in the case that an annotation already has it in."""
    known = (a["path"] for a in node.annotations if a["column_id"] == column_id)
    return next((other for other in known if list(map(fold, other)) == list(map(fold, path))), path)


def is_source(node: Node) -> bool:
    return bool(values(node, SOURCE))


def add(workspace: Workspace, node: Node, annotation: Annotation) -> None:
    _set(workspace, node, [*node.annotations, annotation])


def remove(workspace: Workspace, node: Node, annotation: Annotation) -> bool:
    """Take an annotation off, whichever scope put it there. Returns whether there was one."""
    kept = [a for a in node.annotations if {**a, "scope": None} != {**annotation, "scope": None}]
    return _set(workspace, node, kept)


def move_field(
    workspace: Workspace, node: Node, column_id: str, old: Sequence[str], new: Sequence[str]
) -> None:
    """Put what is said of a field, and of those within it, under its new path."""

    def moved(a: Annotation) -> Annotation:
        is_within = list(map(fold, a["path"][: len(old)])) == list(map(fold, old))
        return (
            {**a, "path": [*new, *a["path"][len(old) :]]} if a["column_id"] == column_id and is_within else a
        )

    _set(workspace, node, map(moved, node.annotations))


def replace_scope(workspace: Workspace, scope: str, wanted: Mapping[Node, Iterable[Annotation]]) -> None:
    """Make `wanted` all that a scope, such as a dbt project, says of any object."""
    scopes = isolate("list_contains([struct_extract(a, 'scope') FOR a IN annotations], {})")
    stored = workspace.find(Node, scopes.format(literal(scope)))
    for node in dict.fromkeys((*stored, *wanted)):
        others = [a for a in node.annotations if a["scope"] != scope]
        own: list[Annotation] = [{**a, "scope": scope} for a in wanted.get(node, ())]
        _set(workspace, node, others + own)


def merged(older: Node, newer: Node, column_ids: Mapping[str, str]) -> list[Annotation]:
    """The annotations of two nodes that become one, in which some columns get other ids."""
    return _distinct(
        {**a, "column_id": a["column_id"] and column_ids.get(a["column_id"], a["column_id"])}
        for a in (*older.annotations, *newer.annotations)
    )


def _set(workspace: Workspace, node: Node, annotations: Iterable[Annotation]) -> bool:
    before, node.annotations = node.annotations, _distinct(annotations)
    if node.annotations != before:
        workspace.save(node)
    return node.annotations != before


def _distinct(annotations: Iterable[Annotation]) -> list[Annotation]:
    """In a fixed order. A scope has one description of a thing: the last."""
    by_key = {
        (
            a["kind"],
            a["column_id"] or "",
            tuple(a["path"]),
            a["scope"] or "",
            "" if a["kind"] == DESCRIPTION else a["value"] or "",
        ): a
        for a in annotations
    }
    return [by_key[key] for key in sorted(by_key)]
