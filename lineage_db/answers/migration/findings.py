"""Holds what a dry run changed against the lineage that is recorded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from lineage_db.answers.migration.dry_run import DryRun
from lineage_db.answers.migration.shapes import Shape, read_shapes
from lineage_db.capture.access import session_of
from lineage_db.engine import compat
from lineage_db.text.files import read_sql
from lineage_db.text.names import display, fold
from lineage_db.text.statements import Verb, classify

_IMPACT = (
    "SELECT object_domain, object_name, effect, gaps, object_id::VARCHAR FROM lineage_impact(?, ?) "
    "WHERE column_name IS NULL AND status <> 'DROPPED'"
)
_POSSIBLE_TARGETS = (
    "SELECT target_id::VARCHAR FROM trace_lineage(?, 'DOWNSTREAM', 1) WHERE origin = 'possible'"
)
#: From the least exposed to the most.
_EXPOSURE = {True: "masked", None: "perhaps", False: "not masked"}


class Finding(NamedTuple):
    """One thing that a check has to say."""

    #: BREAK, CHANGE, TAG, or NOTE for what could not be checked.
    finding: str
    at: str | None
    object_name: str | None
    column_name: str | None
    message: str
    path: Sequence[str] = ()
    #: For a break or a change: the objects and readers further downstream.
    downstream: Sequence[str] = ()
    gaps: Sequence[str] = ()


class _Change(NamedTuple):
    """An object or a column that is gone, or has another type."""

    key: str
    column: str | None
    #: As `lineage_impact` takes it.
    name: str
    what: str
    is_gone: bool


def check_migration(
    original: compat.Connection, copy: compat.Connection, statements: Sequence[tuple[str, str]]
) -> list[Finding]:
    """`copy` is the `empty_copy` of `original`. A statement is its place and its text."""
    alias = compat.evaluate(copy, "system.main.current_database()")
    before, tags_before = read_shapes(copy, alias), tag_places(copy)
    dry_run = DryRun(copy, is_duckdb=session_of(original).recorder.location.main.type == "duckdb")
    dry_run.run(statements)
    notes = [Finding("NOTE", at, None, None, message) for at, message in dry_run.remarks]
    if dry_run.failure:
        at, message = dry_run.failure
        return [Finding("BREAK", at, None, None, f"the statement fails: {message}"), *notes]
    notes += _files_of_queries(statements)
    after = read_shapes(copy, alias)
    breaks = [
        finding
        for change in _changes(before, after, dry_run)
        for finding in _readers_of(change, original, before, after, dry_run)
    ]
    explained = {
        fold(name)
        for each in breaks
        if each.finding == "BREAK"
        for name in (each.object_name or "", *each.downstream)
    }
    breaks += (
        each
        for each in _broken_views(before, after, dry_run)
        if fold(each.object_name or "") not in explained
    )
    broken = {view.name for view in after.values() if view.error}
    spread = tag_spread(tags_before, tag_places(copy), dry_run.written)
    findings = [*breaks, *(each for each in spread if each.object_name not in broken), *notes]
    order = {at: number for number, (at, _) in enumerate(statements)}
    return sorted(findings, key=lambda finding: order.get(finding.at or "", len(statements)))


def _files_of_queries(statements: Sequence[tuple[str, str]]) -> Iterator[Finding]:
    """A SELECT does not say what it replaces, so there is nothing to hold it against."""
    for _, found in groupby(statements, key=lambda each: each[0].rpartition(":")[0]):
        places, texts = zip(*found, strict=True)
        if all(classify(text).verb is Verb.READ for text in texts):
            message = "nothing was checked: the file holds only queries. For dbt models, use --dbt PROJECT"
            yield Finding("NOTE", places[0], None, None, message)
    if not statements:
        yield Finding("NOTE", None, None, None, "nothing was checked: there is no statement")


def _changes(before: dict[str, Shape], after: dict[str, Shape], dry_run: DryRun) -> Iterator[_Change]:
    """SQL finds things by name, so what counts is whether a name still means the same."""

    def gone(key: str, column: str | None, name: str) -> _Change:
        new_name = dry_run.renamed.get((key, column))
        return _Change(
            key, column, name, f"renamed to {display([new_name])}" if new_name else "dropped", True
        )

    for key, old in sorted(before.items()):
        new = after.get(key)
        if new is None:
            yield gone(key, None, old.name)
            continue
        # A view that the migration leaves alone changes only because what it reads does: that is the break.
        if new.error or key in dry_run.unpredictable or (new.is_view and key not in dry_run.inputs):
            continue
        for folded, column in old.columns.items():
            name = f"{old.name}.{display([column.name])}"
            if folded not in new.columns:
                yield gone(key, folded, name)
            elif (new_type := new.columns[folded].type) != column.type:
                yield _Change(key, folded, name, f"retyped from {column.type} to {new_type}", False)


def _readers_of(
    change: _Change,
    original: compat.Connection,
    before: dict[str, Shape],
    after: dict[str, Shape],
    dry_run: DryRun,
) -> Iterator[Finding]:
    at = dry_run.touched.get((change.key, change.column)) or dry_run.touched.get((change.key, None))
    for domain, name, effect, gaps, object_id in _impact(original, change.name, 1):
        key = fold(name)
        if key in before and key not in after:
            continue  # its own readers are checked
        inputs = dry_run.inputs.get(key) if domain != "QUERY" else None
        if inputs is not None and not (change.is_gone and (change.key, change.column) in inputs):
            continue  # the migration writes it anew, without what is gone
        if domain == "VIEW" and inputs is not None and key in after and not after[key].error:
            continue  # SELECT * took the column in, and now leaves it out
        # An exposure names its models, but not their columns.
        is_exposure = domain == "QUERY" and name.startswith("exposure.") and change.column is not None
        is_doubtful = is_exposure or (
            effect == "UNKNOWN"
            and (
                f"UNKNOWN_USE: {name}" in gaps
                or (object_id,) in _possible_targets(original, before[change.key])
            )
        )
        reads = "may read" if effect == "UNKNOWN" or is_doubtful else "reads"
        further = [] if domain == "QUERY" else [row[1] for row in _impact(original, object_id, None)]
        message = f"{reads} {change.name}, which is {change.what}"
        kind = "NOTE" if is_doubtful else "BREAK"
        yield Finding(kind, at, name, None, message, [change.name, name], further, gaps)


def _possible_targets(con: compat.Connection, source: Shape) -> list[compat.Row]:
    return con.execute(_POSSIBLE_TARGETS, [source.name]).fetchall()


def _impact(con: compat.Connection, name: str, distance: int | None) -> list[compat.Row]:
    return con.execute(_IMPACT, [name, distance]).fetchall()


def _broken_views(before: dict[str, Shape], after: dict[str, Shape], dry_run: DryRun) -> Iterator[Finding]:
    """The engine has the last word: a view also breaks when a macro goes, or a new column is ambiguous."""
    for key, view in sorted(after.items()):
        if view.error and not (key in before and before[key].error):
            at = dry_run.touched.get((key, None))
            yield Finding("BREAK", at, view.name, None, f"no longer binds: {view.error}")
        elif view.error:
            yield Finding(
                "NOTE", None, view.name, None, f"was not checked, for it does not bind: {view.error}"
            )


def tag_places(con: compat.Connection) -> dict[tuple[str, object], compat.Row]:
    rows = con.execute(read_sql("answers/sql/tag_places")).fetchall()
    return {(tag, place): tuple(rest) for tag, place, *rest in rows}


def tag_spread(
    before: dict[tuple[str, object], compat.Row],
    after: dict[tuple[str, object], compat.Row],
    written: Mapping[str, str],
) -> Iterator[Finding]:
    """The columns that a tag would newly reach, or reach less masked. `written` has each object's place."""
    ranks = list(_EXPOSURE)
    for (tag, place), (name, column, masked, path, gaps) in after.items():
        known = before.get((tag, place))
        if known is None or ranks.index(masked) > ranks.index(known[2]):
            at = written.get(fold(name))
            yield Finding("TAG", at, name, column, f"would carry {tag}, {_EXPOSURE[masked]}", path, [], gaps)
