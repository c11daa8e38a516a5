"""Where rows that Python hands to a statement may have come from."""

from __future__ import annotations

import sys
import time
from collections.abc import Hashable, Mapping
from dataclasses import replace
from operator import length_hint
from types import FrameType
from typing import TYPE_CHECKING, Any

from lineage_db.capture.python_catalog import PythonCatalog
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.model import Gap, LineageKind, ObjectKind, QueryLineage, Target
from lineage_db.text.names import quote
from lineage_db.text.statements import Statement

if TYPE_CHECKING:
    from lineage_db.capture.session import Session
    from lineage_db.frames.following import Followed

IN_MEMORY_SOURCE = "IN_MEMORY_SOURCE"
_INSERTED = "lineage_inserted_frame"
_MAX_FILES = 10_000

#: The latest files and folders whose writing this process has recorded, and when.
written_files: dict[str, int] = {}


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


def has_parameters(statement: Statement, parameters: Any) -> bool:
    """The statement that stands for a relation's `insert` has markers, and comes without their values."""
    return statement.text.endswith("?)") if parameters is None else length_hint(parameters, 1) > 0


def note_files(lineage: QueryLineage) -> None:
    """The files that a lineage writes are whole now, and what they hold is known."""
    for target in lineage.targets:
        if target.relation.kind == ObjectKind.STAGE:
            written_files.pop(target.relation.name, None)
            written_files[target.relation.name] = time.time_ns()
    while len(written_files) > _MAX_FILES:
        written_files.pop(next(iter(written_files)), None)
