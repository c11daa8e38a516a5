"""How a model that builds would differ from today's: in its columns, their logic, and its rows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lineage_db.answers.migration.shapes import key_of
from lineage_db.dbt import definitions
from lineage_db.dbt.manifest import Project
from lineage_db.dbt.review.outcomes import BuildOutcome
from lineage_db.dbt.review.production import Production
from lineage_db.graph.model import Link
from lineage_db.model import ObjectKind, QueryLineage, Target, with_expressions
from lineage_db.text.names import fold
from lineage_db.text.redact import scrub

_SHOWN_SQL = 160
REMOVED = "is removed"


class ModelChange(NamedTuple):
    """One difference. With no column, it is in the model's rows."""

    column: str | None
    message: str
    #: False for what nothing reads yet.
    spreads: bool = True


def changes_of(outcome: BuildOutcome, project: Project, production: Production) -> list[ModelChange]:
    if outcome.after is None:
        return []
    if outcome.before is None:
        return [ModelChange(None, f"is a new {outcome.resource.kind}", spreads=False)]
    changes = list(_of_columns(outcome)) if outcome.before.columns else []
    if outcome.lineage and outcome.lineage.targets:
        changes += _of_logic(outcome, outcome.lineage.targets[0], project, production)
    if outcome.is_edited and not changes:
        is_seed = outcome.resource.kind == "seed"
        changes.append(
            ModelChange(None, "has other rows" if is_seed else "is edited, with the same columns and logic")
        )
    return changes


def _of_columns(outcome: BuildOutcome) -> Iterator[ModelChange]:
    before, after = outcome.columns_before, outcome.after or {}
    for key, column in before.items():
        if key not in after:
            yield ModelChange(column.name, REMOVED)
        elif after[key].type != column.type:
            yield ModelChange(column.name, f"is retyped from {column.type} to {after[key].type}")
    for key, column in after.items():
        if key not in before:
            yield ModelChange(column.name, "is added", spreads=False)


def _of_logic(
    outcome: BuildOutcome, target: Target, project: Project, production: Production
) -> Iterator[ModelChange]:
    resource, built = outcome.resource, production.definitions.get(outcome.key)
    kept = [key for key in outcome.after or () if outcome.before and key in outcome.before.columns]
    if built and not outcome.is_edited:
        return  # what differs comes from upstream, and is reported there
    if built:
        now = definitions.define(project, resource, outcome.lineage)
        differing = [key for key in kept if built.columns.get(key) != now.columns.get(key)]
        rows_differ = built.rows != now.rows
        if built.settings != now.settings:
            yield ModelChange(None, f"is built with other settings, as {resource.materialized}")
    else:
        links = production.inputs(outcome.key, is_external=resource.materialized == "external")
        differing, rows_differ = _against_links(outcome, target, links, kept) if links else ([], False)
    if differing or rows_differ:
        target = with_expressions(QueryLineage(None, (target,)), scrub).targets[0]
    expressions = {fold(each.column): each.expression for each in target.logic}
    for key in differing:
        how = f": {_shown(expression)}" if (expression := expressions.get(key)) else ""
        yield ModelChange((outcome.after or {})[key].name, f"is computed differently{how}")
    if rows_differ:
        how = _shown("; ".join(each.text or "" for each in target.conditions)) or "no condition is left"
        yield ModelChange(None, f"may get other rows: {how}")


def _against_links(
    outcome: BuildOutcome, target: Target, links: list[Link], kept: list[str]
) -> tuple[list[str], bool]:
    """With no definition to go by, only the columns that each column is made of are compared."""
    links = [link for link in links if link.source.domain != ObjectKind.STAGE and not link.is_loop]
    sources = [each for each in target.sources if each.relation.catalog and each.relation != target.relation]
    old = _grouped((f.target, fold(link.source.name), f.source) for link in links for f in link.flows)
    new = _grouped(
        (e.target.name, key_of(s.relation.parts), e.source.name) for s in sources for e in s.columns
    )
    if outcome.resource.materialized in ("incremental", "snapshot"):  # their edges add up over runs
        return [key for key in kept if not new[key] <= old[key]], False
    old_steering = {(fold(link.source.name), fold(each.source)) for link in links for each in link.steering}
    new_steering = {
        (key_of(s.relation.parts), fold(each.column.name)) for s in sources for each in s.steering
    }
    return [key for key in kept if new[key] != old[key]], old_steering != new_steering


def _grouped(edges: Iterable[tuple[str, str, str]]) -> dict[str, set[tuple[str, str]]]:
    sources = defaultdict(set)
    for target, source, column in edges:
        sources[fold(target)].add((source, fold(column)))
    return sources


def _shown(sql: str) -> str:
    text = " ".join(sql.split())
    return text if len(text) <= _SHOWN_SQL else f"{text[: _SHOWN_SQL - 3]}..."
