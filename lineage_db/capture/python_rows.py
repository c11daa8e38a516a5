"""Where rows that Python hands to a statement may have come from."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Mapping
from dataclasses import replace
from types import FrameType
from typing import TYPE_CHECKING

from lineage_db.capture.python_catalog import PythonCatalog
from lineage_db.capture.variables import queries_behind
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.model import Gap, LineageKind, QueryLineage, Target
from lineage_db.text.names import quote
from lineage_db.text.statements import Statement

if TYPE_CHECKING:
    from lineage_db.capture.session import Session
    from lineage_db.frames.following import Followed

IN_MEMORY_SOURCE = "IN_MEMORY_SOURCE"
_INSERTED = "lineage_inserted_frame"


def is_within_to_sql() -> bool:
    """Whether pandas is writing a frame. With `method="multi"` its rows are one INSERT's parameters."""
    frame: FrameType | None = sys._getframe(1) if "pandas.io.sql" in sys.modules else None
    while frame is not None:
        if frame.f_code.co_name == "to_sql" and frame.f_globals.get("__name__") == "pandas.io.sql":
            return True
        frame = frame.f_back
    return False


def showing_frames(
    session: Session, catalog: LiveCatalog, statement: Statement
) -> tuple[Statement, Mapping[str, Followed]]:
    """Let the planner see followed frames as tables. This gives the statement to plan, and where they gather.

    The rows that `to_sql` passes to an INSERT are those of its frame, so it is planned as reading that.
    """
    if not isinstance(catalog, PythonCatalog) or statement.kind == "CREATE_VIEW":
        return statement, {}
    if session.group.settings.frames is False or not session.python.has_frames():
        return statement, {}
    from lineage_db.frames.following import being_inserted

    catalog.frames = {}
    if statement.kind == "INSERT" and (frame := being_inserted()):
        catalog.frames[_INSERTED] = frame
        text = f"INSERT INTO {quote(*statement.name)} BY NAME FROM {_INSERTED}"
        statement = replace(statement, text=text, takes_rows=False, may_read=True)
    return statement, catalog.frames


def has_python_rows(statement: Statement, lineage: QueryLineage) -> bool:
    if statement.takes_rows:
        return statement.kind != "DELETE"
    is_write = bool(lineage.gaps) and lineage.kind != LineageKind.CREATE_VIEW
    return is_write and any(gap.code == IN_MEMORY_SOURCE for gap in lineage.gaps)


def with_python_origins(
    session: Session,
    catalog: LiveCatalog,
    statement: Statement,
    lineage: QueryLineage,
    frames: Mapping[str, Followed],
) -> tuple[QueryLineage, Hashable]:
    """The lineage with the origins of its rows, and a value that is equal whenever those are the same.

    A followed frame gives way to its sources. Any other rows have possible sources and a gap.
    """
    from lineage_db.capture.fetch_plans import possible_sources

    if frames:
        from lineage_db.capture.frame_lineage import without_frames

        lineage = without_frames(lineage, frames, session, catalog.con)
        if not has_python_rows(statement, lineage):
            return lineage, lineage
    gaps = lineage.gaps
    if statement.takes_rows:
        message = "its rows were passed in from Python"
        gaps += tuple(Gap(IN_MEMORY_SOURCE, message, target.relation) for target in lineage.targets)
    fetched = tuple(filter(session.policy.is_open, possible_sources(session, catalog.con)))
    blind = {gap.relation for gap in gaps if gap.code == IN_MEMORY_SOURCE}

    def with_possible(target: Target) -> Target:
        possible = tuple(
            each for each in dict.fromkeys((*target.possible, *fetched)) if each != target.relation
        )
        return replace(target, possible=possible) if target.relation in blind else target

    targets = tuple(map(with_possible, lineage.targets)) if fetched else lineage.targets
    return replace(lineage, targets=targets, gaps=gaps), (
        statement.takes_rows,
        fetched,
        lineage if frames else None,
    )


def with_variable_origins(
    session: Session, catalog: LiveCatalog, statement: Statement, lineage: QueryLineage
) -> QueryLineage | None:
    """The lineage with a gap and possible sources, if the statement uses a variable that a query filled."""
    from lineage_db.capture.fetch_plans import sources_of

    queries = queries_behind(session, statement.text)
    read = [source for query in queries for source in sources_of(query, session, catalog.con)]
    targets, gaps = [], []
    for target in lineage.targets:
        # A table's own latest date, as an incremental load asks for, is no dependency.
        hidden = [each for each in read if each != target.relation and session.policy.is_open(each)]
        targets.append(replace(target, possible=tuple(dict.fromkeys((*target.possible, *hidden)))))
        if hidden:
            gaps.append(Gap(IN_MEMORY_SOURCE, "it uses a variable that a query filled", target.relation))
    return replace(lineage, targets=tuple(targets), gaps=(*lineage.gaps, *gaps)) if gaps else None
