"""The versions of an object's logic: its columns' expressions and types, and its joins and filters.

An object may be written by several statements, each with versions of its own. Each statement has a slot.
The one that builds the object has the empty slot; the others are told apart by their kind and first column.
Statements that share a slot and take turns, such as two INSERTs of a daily job, are no change.

The node remembers the hashes of the logic that it has seen, so a statement that is repeated loads nothing.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lineage_db.history.ids import derive
from lineage_db.history.ledger import addresses, columns
from lineage_db.history.ledger.workspace import Workspace
from lineage_db.history.records import LogicVersion, Node, SeenLogic, VersionedColumn
from lineage_db.model import FETCHED, Source, Target
from lineage_db.text.names import fold
from lineage_db.text.redact.columns import is_hidden_form
from lineage_db.text.tokens import tokenize

if TYPE_CHECKING:
    from lineage_db.history.ledger.aliases import Aliases

BUILD = ""
_KEPT_VERSIONS, _KEPT_HASHES = 20, 50
_ONCE, _RETURNED, _TAKES_TURNS = "ONCE", "RETURNED", "TAKES_TURNS"
#: Names that clients make up anew for each run.
_MADE_UP = re.compile(r".*_[a-z0-9]{26}|.*[0-9a-f]{16}.*|__duckdb_source_.*")
#: A statement is written back by one of two parsers, and they spell these differently.
_SYNONYMS = {" else null end": " end", " as integer )": " as int )", " as varchar )": " as text )"}
_SAME_TO_DUCKDB = re.compile("|".join(map(re.escape, _SYNONYMS)))
_LITERALS = re.compile(r"(?:(?<![\w)\]?] )- )?\?(?: , (?:- )?\?)*")
#: Ends the hash of a version's conditions. The versions of earlier releases lack it: they have no sample, no
#: count of a UNION ALL, no DELETE's condition and nothing FETCHED, and their GROUP BY is as it was written.
_COMPLETE = "+"
_NEWER_CONDITIONS = ("SAMPLE ", "UNION ALL ", "GROUP BY ")
_NEWER_CLAUSES = (
    r"sample\b|union all|group by (?:(?!\b(?:select|where|having|qualify|order|limit|union)\b).)*"
)


def describe(
    node: Node, target: Target, bridged: Iterable[tuple[Source, Node, Sequence[LogicVersion]]]
) -> LogicVersion:
    """The logic of one write. `bridged` are the temporary objects it reads, whose logic is part of it."""
    present = columns.present(node)
    expressions = {c["column_id"]: x.expression for x in target.logic if (c := present.get(fold(x.column)))}
    conditions = [condition.text for condition in target.conditions if condition.text]
    for source, skipped, versions in bridged:
        conditions += [text for version in versions for text in version.conditions]
        behind = _definitions(skipped, versions)
        pairs = [(flow.source.name, present.get(fold(flow.target.name))) for flow in source.columns]
        for name, column in pairs:
            if column and fold(name) in behind:
                own = expressions.get(column["column_id"])
                expressions[column["column_id"]] = _with_definition(own, name, behind[fold(name)])
        conditions += [
            f"{s.column.name} = {behind[key]}"
            for s in source.steering
            if (key := fold(s.column.name)) in behind
        ]
    written = (
        present.values()
        if target.replaces
        else filter(None, (present.get(fold(c.name)) for c in target.written))
    )
    listed = [(column, expressions.get(column["column_id"])) for column in written]
    conditions = list(dict.fromkeys(conditions))
    conditions_hash = _hash(sorted(set(map(_condition_spelling, conditions))))
    # By name and not by id, so that it holds when a table that was built aside is renamed into place.
    logic_hash = _hash([(fold(c["name"]), c["type"], text) for c, text in listed], conditions_hash)
    versioned = [
        VersionedColumn(
            column_id=c["column_id"],
            expression=text,
            type=c["type"],
            change=None,
            old_expression=None,
            old_type=None,
        )
        for c, text in listed
    ]
    return LogicVersion("", node.record_key, logic_hash, versioned, conditions, conditions_hash + _COMPLETE)


def slot_of(kind: str, node: Node, version: LogicVersion) -> str:
    """The slot of a statement that changes the object, and does not build it from scratch."""
    first = next((c["column_id"] for c in version.columns), None)
    return " ".join((kind, *(fold(c["name"]) for c in node.columns if c["column_id"] == first)))


def record(
    workspace: Workspace,
    node: Node,
    version: LogicVersion,
    sources: Iterable[str] = (),
    *,
    is_respelled: bool = False,
) -> None:
    """Keep a write's logic as a new version, if it is one. `sources` are the keys of the nodes that it read.

    `is_respelled` says that the definition is the same as before, though its text may read differently.
    """
    seen = [each for each in node.logic if each["slot"] == version.slot]
    known = next((each for each in seen if each["hash"] == version.logic_hash), None)
    if known:
        known["build"] = node.build
    if known and (known is seen[-1] or known["state"] == _TAKES_TURNS):
        return
    versions = workspace.versions_of(node)
    takes_turns = any(each["state"] == _TAKES_TURNS for each in seen)
    if known and (takes_turns or seen[-1]["state"] == _RETURNED):
        for each in seen:
            if each is known or each["state"] == _RETURNED:
                each["state"] = _TAKES_TURNS
        _retract_turns(workspace, node, [v for v in versions if v.slot == version.slot])
    else:
        state = _RETURNED if known else _ONCE
        others = [s for s in node.logic if s is not known and (s["slot"] or version.slot) != BUILD]
        node.logic = [
            *others,
            SeenLogic(slot=version.slot, hash=version.logic_hash, state=state, build=node.build),
        ]
        node.logic = _newest(node.logic)
        _add(workspace, node, version, versions, sources, takes_turns=takes_turns, is_respelled=is_respelled)
    workspace.save(node)


def forget(workspace: Workspace, node: Node) -> None:
    for version in workspace.versions_of(node) if node.logic else ():
        workspace.delete(version)
    node.logic = []


def hand_over(
    workspace: Workspace,
    node: Node,
    survivor: Node,
    ids: Mapping[str, str],
    since_us: int,
    *,
    is_respelled: bool,
) -> None:
    """Make the logic of a node's current build that of another, in which its columns have other ids."""
    versions = workspace.versions_of(node) if node.logic else []
    forget(workspace, node)
    sources = [edge.source_lineage_key for edge in workspace.edges_into(node)]
    built = max((index for index, version in enumerate(versions) if version.slot == BUILD), default=0)
    for version in versions[built:]:
        moved: list[VersionedColumn] = [
            {**c, "column_id": ids.get(c["column_id"], c["column_id"])} for c in version.columns
        ]
        version = replace(version, columns=moved, began_us=max(version.began_us, since_us))
        record(workspace, survivor, version, sources, is_respelled=is_respelled)


def _newest(seen: list[SeenLogic]) -> list[SeenLogic]:
    return [each for each in seen[:-_KEPT_HASHES] if each["slot"] == BUILD] + seen[-_KEPT_HASHES:]


def _add(
    workspace: Workspace,
    node: Node,
    version: LogicVersion,
    versions: list[LogicVersion],
    sources: Iterable[str],
    *,
    takes_turns: bool,
    is_respelled: bool,
) -> None:
    rivals = [v for v in versions if v.slot == version.slot]
    built = [v for v in versions if v.slot == BUILD][-1:]
    if rivals and is_respelled:
        _take_spelling(version, rivals[-1])
    candidates = rivals[::-1] if takes_turns else rivals[-1:] or built
    read = _sources_ever(workspace, node, sources) if candidates else []
    previous = min(candidates, key=lambda v: _compare(version, v, read), default=None)
    if not _compare(version, previous, read) and previous and rivals:
        previous.logic_hash = version.logic_hash  # by which the node knows it from now on
        if not previous.conditions_hash.endswith(_COMPLETE):
            _take_spelling(previous, version)
        workspace.save(previous)
        return
    version.object_id, version.number = node.record_key, versions[-1].number + 1 if versions else 1
    version.record_key = derive("logic", node.record_key, version.number, version.began_us)
    workspace.save(version)
    for older in versions[: 1 - _KEPT_VERSIONS]:
        if version.slot == BUILD or older not in built:
            workspace.delete(older)


def _sources_ever(workspace: Workspace, node: Node, sources: Iterable[str]) -> list[Node]:
    keys = {*sources, *(edge.source_lineage_key for edge in workspace.edges_into(node))}
    workspace.load_keys(Node, keys)
    return [found for key in keys if (found := workspace.get(Node, key))]


def _compare(version: LogicVersion, previous: LogicVersion | None, sources: Sequence[Node] = ()) -> int:
    """Note in a version how it differs from another. Returns the number of differences."""
    aliases = _aliases(previous, version, sources) if previous else None
    before = {column["column_id"]: column for column in previous.columns} if previous else {}
    is_rival = previous is not None and previous.slot == version.slot
    for column in version.columns:
        old = before.get(column["column_id"])
        column["change"] = None if old else "ADDED"
        column["old_expression"] = column["old_type"] = None
        expression = column["expression"]
        if expression and previous and not previous.conditions_hash.endswith(_COMPLETE):
            expression = expression.partition(f"; {FETCHED}")[0]
        if old and (
            _differs(old["expression"], expression, aliases) or _differs(old["type"], column["type"])
        ):
            column["change"] = "CHANGED"
            column["old_expression"], column["old_type"] = old["expression"], old["type"]
        elif old and not old["expression"] and column["expression"]:
            column["change"] = "ADDED"
    version.old_conditions = version.old_conditions_hash = None
    if previous and aliases and is_rival and not _has_same_conditions(previous, version, aliases):
        version.old_conditions = previous.conditions
        version.old_conditions_hash = previous.conditions_hash.removesuffix(_COMPLETE) + _COMPLETE
    removed = before.keys() - {column["column_id"] for column in version.columns}
    return sum(bool(c["change"]) for c in version.columns) + bool(version.old_conditions_hash) + len(removed)


def _aliases(old: LogicVersion, new: LogicVersion, sources: Sequence[Node]) -> Aliases:
    from lineage_db.history.ledger.aliases import Aliases

    texts = (
        [_spelling(text) for text in (*each.conditions, *(c["expression"] for c in each.columns)) if text]
        for each in (old, new)
    )
    tables = {fold(source.object_name) for source in sources}
    return Aliases(
        next(texts), next(texts), tables, {fold(c["name"]) for source in sources for c in source.columns}
    )


def _has_same_conditions(old: LogicVersion, new: LogicVersion, aliases: Aliases) -> bool:
    if old.conditions_hash.removesuffix(_COMPLETE) == new.conditions_hash.removesuffix(_COMPLETE):
        return True
    ours, theirs = old.conditions, new.conditions
    if not old.conditions_hash.endswith(_COMPLETE):
        if old.slot == "DELETE" and not ours:
            return True
        theirs = [text for text in theirs if not text.startswith(FETCHED)]
        before, now = (re.findall(_NEWER_CLAUSES, _spelling(each.query_text or "")) for each in (old, new))
        if before == now:
            ours, theirs = (
                [c for c in side if not c.startswith(_NEWER_CONDITIONS)] for side in (ours, theirs)
            )
    return aliases.are_same_conditions(map(_condition_spelling, ours), map(_condition_spelling, theirs))


def _differs(old: str | None, new: str | None, aliases: Aliases | None = None) -> bool:
    """What is not known, or may not be stored, differs from nothing."""
    if old is None or new is None or old == new or is_hidden_form(new, old):
        return False
    old, new = _spelling(old), _spelling(new)
    return old != new and not (aliases and aliases.are_same(old, new))


def _take_spelling(version: LogicVersion, previous: LogicVersion) -> None:
    before = {column["column_id"]: column["expression"] for column in previous.columns}
    for column in version.columns:
        column["expression"] = before.get(column["column_id"], column["expression"])
    version.conditions, version.conditions_hash = previous.conditions, previous.conditions_hash


def _retract_turns(workspace: Workspace, node: Node, versions: list[LogicVersion]) -> None:
    """What looked like edits of one statement, back and forth, was several statements taking turns."""
    turns = {each["hash"] for each in node.logic if each["state"] == _TAKES_TURNS}
    listed: set[str] = set()
    for version in versions:
        if version.logic_hash in listed:
            workspace.delete(version)
        elif version.logic_hash in turns:
            if listed:
                _compare(version, None)
                workspace.save(version)
            listed.add(version.logic_hash)


def _definitions(node: Node, versions: Sequence[LogicVersion]) -> dict[str, str]:
    """All that was written to each column of a temporary object, by folded name, but for mere copies."""
    texts: dict[str, dict[str, None]] = {}
    names = {column["column_id"]: name for name, column in columns.present(node).items()}
    for column in (column for version in versions for column in version.columns):
        name, text = names.get(column["column_id"]), column["expression"]
        if name and text and fold(text.strip('"')) != name:
            texts.setdefault(name, {})[text] = None
    return {name: " | ".join(found) for name, found in texts.items()}


def _with_definition(expression: str | None, name: str, definition: str) -> str:
    """In the form that the planner gives to what a CTE computes."""
    if expression is None or fold(expression.rpartition(".")[2].strip('"')) == fold(name):
        return definition
    return expression if f"; {name} = " in expression else f"{expression}; {name} = {definition}"


def _condition_spelling(text: str) -> str:
    return _LITERALS.sub("?", _spelling(text, blank=True))


def _spelling(text: str, *, blank: bool = False) -> str:
    """Equal for texts that differ in case, spaces, comments or made-up names; with `blank`, in literals.

    The literals in a subquery's WHERE never count, as those in the statement's own do not.
    """
    words: list[str] = []
    in_filter = [False]  # for each open parenthesis
    for token in tokenize(text):
        if token.keyword == "(":
            in_filter.append(in_filter[-1])
        elif token.keyword == ")" and len(in_filter) > 1:
            in_filter.pop()
        elif token.keyword in ("SELECT", "WHERE"):
            # An aggregate's FILTER (WHERE ...) is part of its value.
            in_filter[-1] = token.keyword == "WHERE" and len(in_filter) > 1 and words[-1] != "("
        if token.kind in ("string", "number", "parameter") or token.keyword in ("TRUE", "FALSE"):
            words.append("?" if blank or in_filter[-1] else token.text)
        else:
            name = fold(token.value)
            words.append("_" if _MADE_UP.fullmatch(name) or addresses.is_scratch_name(name) else name)
    return _SAME_TO_DUCKDB.sub(lambda found: _SYNONYMS[found[0]], " ".join(words))


def _hash(*parts: object) -> str:
    return derive(*parts)[-12:]
