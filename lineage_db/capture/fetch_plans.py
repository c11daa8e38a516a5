"""What a fetched SELECT read, worked out when a write needs to know.

By then DDL may have changed what its names mean. So just before that, the table is recorded as copied to a
temporary stand-in, which the history bridges like any temporary table. No rows are copied.
"""

from __future__ import annotations

import itertools
import weakref
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from lineage_db.capture.fetches import Fetch
from lineage_db.capture.plans import Draft, PlanCache
from lineage_db.catalog import Catalog
from lineage_db.engine import compat
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.engine.decorators import CatalogDecorator
from lineage_db.errors import log_errors
from lineage_db.history.events import Action, Dropped, Wrote
from lineage_db.model import ColumnEdge, LineageKind, ObjectKind, QueryLineage, Relation, Source, Target
from lineage_db.text.names import fold
from lineage_db.text.tokens import tokenize

if TYPE_CHECKING:
    from lineage_db.capture.session import Session
    from lineage_db.recording.privacy import StatementText

#: The one target of a fetch's lineage.
RESULT = Relation("", "", "", ObjectKind.VIEW, "result")
_CATALOG = "lineage_fetched"
_READ_NO_ROWS = ("DESC", "DESCRIBE", "EXPLAIN", "SHOW", "")

_numbers = itertools.count(1)
#: The stand-ins that no fetch refers to any more, each with the instance whose history has it.
_unused: deque[tuple[str, Relation]] = deque(maxlen=10_000)


@dataclass(eq=False)
class Copy:
    """A stand-in for a table or view as it was."""

    relation: Relation
    #: It is known only to this opening of the database. None once its transaction was rolled back.
    instance: str | None


def lineage_of(
    fetch: Fetch,
    session: Session,
    con: compat.Connection,
    text: StatementText | None = None,
    decorate: Callable[[Catalog], Catalog] | None = None,
) -> QueryLineage:
    """A fetch as a write to `RESULT`, whose columns are the query's. `con` is any on its database."""
    catalog: Catalog = _AsFetched(_catalog(fetch, session, con), fetch, session.recorder.location.instance)
    catalog = decorate(catalog) if decorate else catalog
    policy = session.recorder.policy(text or session.group.statement_text)
    plans = PlanCache.of(session.recorder)

    def draft(catalog: Catalog) -> Draft:
        from lineage_db.planner import plan_read

        if next(tokenize(fetch.sql)).keyword in _READ_NO_ROWS:
            return Draft(QueryLineage(None))
        read = plan_read(fetch.sql, catalog, fetch.parameters, with_logic=policy.mode != "none")
        result = Target(
            RESULT, read.sources, written=read.columns, logic=read.logic, conditions=read.conditions
        )
        lineage = QueryLineage(LineageKind.CTAS, (result,), read.gaps, read.secrets)
        return Draft(lineage, (), read.fixed_literals, read.uses_parameters)

    plan, literals = plans.get(fetch.sql, catalog, None, policy, draft, search_path=fetch.search_path)
    return plan.with_literals(literals)


def possible_sources(session: Session, con: compat.Connection) -> tuple[Relation, ...]:
    """The objects behind all that the session's job, or else the process, has fetched from this database."""
    log, job = session.group.fetches, session.jobs.current()
    state = (log, log.version, job)
    if session.possible is None or session.possible[0] != state:
        found = (source for fetch in log.of_job(job) for source in sources_of(fetch, session, con))
        session.possible = (state, tuple(dict.fromkeys(found)))
    return session.possible[1]


def sources_of(fetch: Fetch, session: Session, con: compat.Connection) -> tuple[Relation, ...]:
    """The objects that a fetch read."""
    instance = session.recorder.location.instance
    if fetch.sources is None or any(copy.instance != instance for copy in fetch.copies.values()):
        fetch.sources = ()
        with log_errors("tell what a SELECT read"):
            targets = lineage_of(fetch, session, con, "none").targets
            fetch.sources = tuple(source.relation for target in targets for source in target.sources)
    return fetch.sources


def copy_before_change(session: Session, con: compat.Connection, names: Collection[str]) -> None:
    """DDL on some folded bare names is about to run. Give each fetch that mentions one a stand-in."""
    log, copies = session.group.fetches, dict[Relation, Copy]()
    for fetch in log.mentioning(names):
        for parts in _mentioned(fetch, names):
            relation = _catalog(fetch, session, con).locate(parts)
            if relation is None:
                fetch.absent |= {parts}
            elif relation.catalog_type != "system":
                copy = copies[relation] = copies.get(relation) or _copy(session, con, relation)
                fetch.copies[parts], fetch.sources = copy, None
                log.version += 1


def _mentioned(fetch: Fetch, names: Collection[str]) -> list[tuple[str, ...]]:
    if fetch.names is None:
        text = fold(fetch.sql)
        if not any(name in text or '"' in name for name in names):
            return []
        fetch.names = _dotted_names(text)
    waiting = fetch.names - fetch.absent
    return [parts for parts in waiting if parts[-1] in names and parts not in fetch.copies]


def _dotted_names(sql: str) -> frozenset[tuple[str, ...]]:
    found: list[tuple[str, ...]] = []
    previous = ""
    for token in tokenize(sql):
        if token.kind in ("word", "quoted"):
            found.append((*found.pop(), token.value) if previous == "." and found else (token.value,))
        previous = token.text
    return frozenset(found)


def _copy(session: Session, con: compat.Connection, original: Relation) -> Copy:
    recorder, catalog = session.recorder, session.catalog(con)
    instance = recorder.location.instance
    # The statement has not run, so nothing says that a view still binds.
    catalog.may_bind_views = False
    original = catalog.with_columns(original)
    name = f"{original.name} {next(_numbers)}"
    relation = Relation(_CATALOG, "main", name, transient=True, columns=original.columns)
    source = Source(original, tuple(ColumnEdge(column, column) for column in original.columns or ()))
    target = Target(relation, (source,), written=original.columns or (), replaces=True)
    lineage = recorder.policy("none").apply(QueryLineage(LineageKind.CTAS, (target,)))
    actions: list[Action] = [Wrote(lineage)]
    for _ in range(len(_unused)):
        owner, unused = _unused.popleft()
        if owner == instance:
            actions.append(Dropped(replace(unused, columns=None)))
    recorder.note_transients()
    session.note_actions("SELECT", actions)
    copy = Copy(relation, instance)
    weakref.finalize(copy, _unused.append, (instance, relation)).atexit = False
    if session.transaction is not None:
        session.transaction.copies.append(copy)
    return copy


def _catalog(fetch: Fetch, session: Session, con: compat.Connection) -> LiveCatalog:
    cache = session.recorder.catalog_cache
    is_open = session.transaction is not None
    path = fetch.search_path or ((cache.main, "main"),)
    catalog = LiveCatalog(con, cache, session.scope, in_transaction=is_open, path=path)
    catalog.may_bind_views = False
    return catalog


class _AsFetched(CatalogDecorator):
    """The catalog, but for the names that have stand-ins."""

    def __init__(self, inner: LiveCatalog, fetch: Fetch, instance: str) -> None:
        super().__init__(inner)
        self._absent = fetch.absent
        self._copies = {
            parts: copy.relation for parts, copy in fetch.copies.items() if copy.instance == instance
        }

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        if inside is None and tuple(map(fold, parts)) in self._absent:
            return None
        return self._copies.get(tuple(map(fold, parts))) or self._inner.relation(parts, inside)
