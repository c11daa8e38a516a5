"""Where rows that Python hands to a statement may have come from."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING

from lineage_db.engine.catalog import LiveCatalog
from lineage_db.model import Gap, LineageKind, QueryLineage, Target
from lineage_db.text.statements import Statement

if TYPE_CHECKING:
    from lineage_db.capture.session import Session

IN_MEMORY_SOURCE = "IN_MEMORY_SOURCE"


def has_python_rows(statement: Statement, lineage: QueryLineage) -> bool:
    if statement.takes_rows:
        return statement.kind != "DELETE"
    is_write = bool(lineage.gaps) and lineage.kind != LineageKind.CREATE_VIEW
    return is_write and any(gap.code == IN_MEMORY_SOURCE for gap in lineage.gaps)


def with_python_origins(
    session: Session, catalog: LiveCatalog, statement: Statement, lineage: QueryLineage
) -> tuple[QueryLineage, Hashable]:
    """The lineage with possible sources and a gap, and a value that is equal whenever those are the same."""
    from lineage_db.capture.fetch_plans import possible_sources

    gaps = lineage.gaps
    if statement.takes_rows:
        message = "its rows were passed in from Python"
        gaps += tuple(Gap(IN_MEMORY_SOURCE, message, target.relation) for target in lineage.targets)
    fetched = tuple(filter(session.policy.is_open, possible_sources(session, catalog.con)))
    blind = {gap.relation for gap in gaps if gap.code == IN_MEMORY_SOURCE}

    def with_possible(target: Target) -> Target:
        possible = tuple(relation for relation in fetched if relation != target.relation)
        return replace(target, possible=possible) if target.relation in blind else target

    targets = tuple(map(with_possible, lineage.targets)) if fetched else lineage.targets
    return replace(lineage, targets=targets, gaps=gaps), (statement.takes_rows, fetched)
