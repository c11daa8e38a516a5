"""What DuckDB has told us about its catalog, and until when that holds."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from lineage_db.attributes import read_only
from lineage_db.engine import compat

T = TypeVar("T")

#: Topics, besides the folded bare name of a table or view. No name can be taken for one.
DATABASES, ROUTINES, TRIGGERS, SETTINGS = ("databases",), ("routines",), ("triggers",), ("settings",)

_MAX_ANSWERS = 10_000
_versions = itertools.count(1)


class ConnectionScope:
    """What one connection sees differently from the others, and the answers that hold for it alone."""

    def __init__(self) -> None:
        #: Its temporary or uncommitted macros and triggers.
        self.has_private_routines = False
        #: Its temporary or uncommitted tables and views, and its variables.
        self.has_private_objects = False
        self.answers: dict[Hashable, tuple[int, Any]] = {}


class CatalogCache:
    """The answers of one database instance. Each holds until its topic is invalidated."""

    #: Moves with every invalidation.
    version: int = read_only("_version")
    #: Moves whenever the list of databases is invalidated.
    databases_version: int = read_only("_databases_version")
    #: How often statements were found to have run that we did not see.
    unseen_count: int = read_only("_unseen_count")

    def __init__(self, main: str) -> None:
        #: The alias of the database passed to `connect`, which counts as durable even in memory.
        self.main = main
        self._version = self._databases_version = self._cleared_at = next(_versions)
        self._changed_at: dict[Hashable, int] = {}
        self._shared: dict[Hashable, tuple[int, Any]] = {}
        #: Each attachment as it was first seen: its secret or the environment may change afterwards.
        self.attachments: dict[compat.Row, Any] = {}
        self._running: set[Hashable] = set()
        self._statement_count: int | None = None
        self._unseen_count = 0

    def invalidate(self, topics: Iterable[Hashable] | None = None) -> None:
        """Forget the answers on some topics, or on all."""
        version = next(_versions)
        if topics is None or len(self._changed_at) > _MAX_ANSWERS:
            self._cleared_at, self._changed_at = version, {}
        else:
            self._changed_at.update(dict.fromkeys(topics, version))
        self._databases_version = max(self._cleared_at, self._changed_at.get(DATABASES, 0))
        self._version = version

    def answer(
        self, topic: Hashable, key: Hashable, ask: Callable[[], T], scope: ConnectionScope | None = None
    ) -> T:
        """The remembered answer, or else `ask()`. With no scope it holds for every connection."""
        answers = self._shared if scope is None else scope.answers
        known = answers.get((topic, key))
        if known is not None and known[0] >= max(self._cleared_at, self._changed_at.get(topic, 0)):
            remembered: T = known[1]
            return remembered
        version = self._version  # taken first: another thread may invalidate while we ask
        found = ask()
        if len(answers) > _MAX_ANSWERS:
            answers.clear()
        answers[topic, key] = (version, found)
        return found

    def begin_statement(self, con: compat.Connection, runner: Hashable) -> bool:
        """Note that statements which we know of are about to run. Have others run since the last?

        Only DuckDB 2.0 can tell. If so, they may have changed anything, and all is invalidated.
        """
        count = compat.statement_count(con)
        is_unseen = not self._running and self._statement_count not in (None, count)
        self._running.add(runner)
        if is_unseen:
            self._unseen_count += 1
            self.invalidate()
        return is_unseen

    def end_statement(self, con: compat.Connection, runner: Hashable) -> None:
        self._statement_count = compat.statement_count(con)
        self._running.discard(runner)
