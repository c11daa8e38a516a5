"""The ways in which fetched rows come back into a statement that names no frame.

Each leaves no trace in the SQL. So each is a doubt, and counts only if the job has fetched from some other
object than the statement's target.
"""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from lineage_db.capture.fetch_plans import possible_sources, sources_of
from lineage_db.capture.python_rows import IN_MEMORY_SOURCE, has_parameters, written_files
from lineage_db.capture.variables import queries_behind
from lineage_db.engine import compat
from lineage_db.history.ledger.paths import with_parents
from lineage_db.model import Gap, LineageKind, ObjectKind, QueryLineage, Relation, Target
from lineage_db.text.names import fold
from lineage_db.text.statements import Statement

if TYPE_CHECKING:
    from lineage_db.capture.fetches import Fetch
    from lineage_db.capture.plans import ReusablePlan
    from lineage_db.capture.session import Session

_MAX_STATEMENTS = 10_000
#: The tables in which loaders and migration tools keep their own state, and which they fetch on every run.
_BOOKKEEPING = ("_dlt_", "alembic_version")


class Doubt(NamedTuple):
    """A reason why a statement may write what came from some objects that it does not name."""

    message: str
    sources: tuple[Relation, ...]
    #: It concerns only the columns that call this function. None for all.
    function: str | None = None


@dataclass(eq=False)
class Marked:
    """A lineage with a gap and possible sources for each doubt."""

    lineage: QueryLineage
    #: Some possible source is a temporary object.
    has_transients: bool


def doubts_about(
    session: Session, con: compat.Connection, statement: Statement, parameters: Any, plan: ReusablePlan
) -> tuple[Doubt, ...]:
    """The doubts about a write that has run, with the sources that may be stored."""
    if plan.lineage.kind == LineageKind.CREATE_VIEW:
        return ()
    doubts = _doubts(session, con, statement, parameters, plan)
    if (policy := session.policy).encrypted or policy.copies:
        doubts = (each._replace(sources=tuple(filter(policy.is_open, each.sources))) for each in doubts)
    return tuple([each for each in doubts if each.sources])


def _doubts(
    session: Session, con: compat.Connection, statement: Statement, parameters: Any, plan: ReusablePlan
) -> Iterator[Doubt]:
    inputs, text, lineage = session.group.fetches.inputs, statement.text, plan.lineage
    if _takes_rows(session, statement, parameters, lineage) or any(map(text.__contains__, inputs.values)):
        yield Doubt("its rows were passed in from Python", possible_sources(session, con))
    if not statement.may_read:
        return
    if queries := queries_behind(session, text):
        yield Doubt("it uses a variable that a query filled", _sources(queries, session, con))
    for name in sorted(inputs.functions):
        if _calls(name, text) or name in _called(plan):
            message = f"the Python function {name} can reach rows that were fetched"
            yield Doubt(message, possible_sources(session, con), name)
    if before := _fetches_before_files(session, lineage):
        read = {source.relation for target in lineage.targets for source in target.sources}
        others = (each for each in _sources(before, session, con) if each.catalog or each not in read)
        yield Doubt("it reads a file that was written after rows were fetched", tuple(others))


@lru_cache(maxsize=256)
def marked_plan(plan: ReusablePlan, doubts: tuple[Doubt, ...]) -> Marked:
    """A statement that runs in a loop is marked once."""
    return marked(plan.lineage, doubts)


def marked(lineage: QueryLineage, doubts: Iterable[Doubt]) -> Marked:
    targets, gaps = [], list(lineage.gaps)
    for target in lineage.targets:
        possible = list(target.possible)
        for message, sources, function in doubts:
            # A table's own latest date, as an incremental load asks for, is no dependency.
            if hidden := [
                each for each in sources if each != target.relation and not each.name.startswith(_BOOKKEEPING)
            ]:
                possible += hidden
                gaps += (
                    Gap(IN_MEMORY_SOURCE, message, target.relation, c) for c in _callers(target, function)
                )
        targets.append(replace(target, possible=tuple(dict.fromkeys(possible))))
    has_transients = any(each.transient for target in targets for each in target.possible)
    return Marked(replace(lineage, targets=tuple(targets), gaps=tuple(dict.fromkeys(gaps))), has_transients)


def _takes_rows(session: Session, statement: Statement, parameters: Any, lineage: QueryLineage) -> bool:
    """Whether a statement writes only its parameters, and many rows of them: as lists, or in a loop."""
    if not has_parameters(statement, parameters) or statement.takes_rows or statement.kind == "DELETE":
        return False
    if any(target.sources for target in lineage.targets):
        return False
    seen, job = session.group.fetches.inputs.statements, session.jobs.current()
    key = (hash(statement.text), job and job.run_id)
    if key in seen:
        return True
    if len(seen) >= _MAX_STATEMENTS:
        seen.clear()
    seen.add(key)
    return _calls("unnest", statement.text)


def _sources(fetches: Iterable[Fetch], session: Session, con: compat.Connection) -> tuple[Relation, ...]:
    return tuple(dict.fromkeys(source for fetch in fetches for source in sources_of(fetch, session, con)))


def _called(plan: ReusablePlan) -> set[str]:
    """The functions that the planner asked about: also those that macros and temporary views call."""
    return {fold(given[0][-1]) for question, given, _ in plan.answers if question == "called_macros"}


def _calls(function: str, sql: str | None) -> bool:
    sql = fold(sql or "")
    return function in sql and re.search(rf'(?<!\w){re.escape(function)}"?\s*\(', sql) is not None


def _callers(target: Target, function: str | None) -> list[str | None]:
    """The columns that a function computes. None stands for the whole target."""
    if function is None or any(_calls(function, condition.text) for condition in target.conditions):
        return [None]
    return [logic.column for logic in target.logic if _calls(function, logic.expression)] or [None]


def _fetches_before_files(session: Session, lineage: QueryLineage) -> list[Fetch]:
    """The job's fetches that ran before an unrecorded write to a file which the statement reads."""
    read = (source.relation for target in lineage.targets for source in target.sources)
    stages = [each.name for each in read if each.kind == ObjectKind.STAGE and "://" not in each.name]
    fetches = session.group.fetches.of_job(session.jobs.current()) if stages else []
    if not fetches:
        return []
    since_ns = min(fetch.time_ns for fetch in fetches)
    latest_ns = max((time_ns for stage in stages for time_ns in _unseen_writes(stage, since_ns)), default=0)
    return [fetch for fetch in fetches if fetch.time_ns <= latest_ns]


def _unseen_writes(stage: str, since_ns: int) -> Iterator[int]:
    """When the files of a path, folder or glob were written, if not by a write that was recorded."""
    pattern = os.path.join(glob.escape(stage), "**") if os.path.isdir(stage) else stage
    for path in [stage] if os.path.isfile(stage) else glob.iglob(pattern, recursive=True):
        with suppress(OSError):
            time_ns = os.stat(path).st_mtime_ns
            if time_ns >= since_ns and all(
                written_files.get(each, 0) < time_ns for each in with_parents(path)
            ):
                yield time_ns
