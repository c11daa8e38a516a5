"""The SELECTs whose rows this process may hold. Rows that Python writes back may have come from any of them.

Noting one costs a dictionary lookup. `fetch_plans.py` plans it, only when a write needs that.
"""

from __future__ import annotations

import re
import sys
import time
import weakref
from collections.abc import Collection, Hashable
from functools import partial
from typing import TYPE_CHECKING, Any

from lineage_db.text.names import fold

if TYPE_CHECKING:
    from lineage_db.capture.fetch_plans import Copy
    from lineage_db.engine.databases import SearchPath
    from lineage_db.history.events import Job
    from lineage_db.model import Relation

_MAX_FETCHES, _MAX_TEXT, _MAX_DATABASES = 1000, 4_000_000, 64
#: Only in such a query can a parameter decide what is read.
_TAKES_NAMES = r"(?i)(?:query|query_table|columns|read_\w+|\w+_scan)\s*\([^()]*[?$]"

#: The time that a file gets if it is written now. Linux takes it from CLOCK_REALTIME_COARSE, which lags.
file_time_ns = partial(time.clock_gettime_ns, 5) if sys.platform == "linux" else time.time_ns

_logs: dict[str, FetchLog] = {}


class Fetch:
    """One SELECT, with what is needed to tell later what its names meant."""

    __slots__ = (
        "__weakref__",
        "absent",
        "copies",
        "job",
        "names",
        "parameters",
        "search_path",
        "sources",
        "sql",
        "time_ns",
    )

    def __init__(self, sql: str, parameters: Any, job: Job | None, search_path: SearchPath | None) -> None:
        self.sql = sql
        self.parameters = parameters
        self.job = job
        #: When it first ran.
        self.time_ns = file_time_ns()
        #: None for the default.
        self.search_path = search_path
        #: The dotted names in the text, folded, once they were looked for.
        self.names: frozenset[tuple[str, ...]] | None = None
        #: For each name that DDL has touched since: a stand-in for what it meant.
        self.copies: dict[tuple[str, ...], Copy] = {}
        #: The names that meant nothing in the catalog, and that DDL has touched since. Some meant frames.
        self.absent: frozenset[tuple[str, ...]] = frozenset()
        #: The objects that it read, once it was planned.
        self.sources: tuple[Relation, ...] | None = None


class PythonInputs:
    """What Python has handed to a database, apart from frames. Fetched rows may come back in any of it."""

    def __init__(self) -> None:
        #: The statements that have written parameters since the first fetch, each with its job's run.
        self.statements: set[Hashable] = set()
        #: How the SQL of the latest relations from `con.values` begins.
        self.values: list[str] = []
        #: The folded names of the Python functions that can reach data besides their arguments.
        self.functions: set[str] = set()


class FetchLog:
    """The latest fetches from one database. It outlives the connections, as their rows do."""

    def __init__(self) -> None:
        self._fetches: dict[Hashable, Fetch] = {}
        self._held: weakref.WeakSet[Fetch] = weakref.WeakSet()
        self._text_size = 0
        #: Moves whenever the fetches, or what they read, have changed.
        self.version = 0
        #: The text of all fetches, as of a version.
        self._text = (0, "")
        self.inputs = PythonInputs()

    def note(self, sql: str, parameters: Any, job: Job | None, search_path: SearchPath | None) -> Fetch:
        if parameters is not None and not takes_names(sql):
            parameters = None
        key = (sql, job and job.run_id, search_path, parameters and repr(parameters))
        fetch = self._fetches.get(key)
        if fetch is None or fetch.copies or fetch.absent:
            if len(self._fetches) >= _MAX_FETCHES or self._text_size > _MAX_TEXT:
                self._make_room()
            self._text_size += len(sql)
            fetch = self._fetches[key] = Fetch(sql, parameters, job, search_path)
            self.version += 1
        return fetch

    def hold(self, fetch: Fetch) -> None:
        """Keep a fetch up to date for as long as anything refers to it, also once the log has dropped it."""
        self._held.add(fetch)

    def has_unheld(self) -> bool:
        """Whether some fetch's rows went elsewhere than into a frame."""
        return len(self._fetches) > len(self._held)

    def mentioning(self, names: Collection[str]) -> list[Fetch]:
        """The fetches whose text may have one of some folded names. Most often one search finds none."""
        if self._text[0] != self.version:
            self._text = (self.version, fold(" ".join(fetch.sql for fetch in self._all())))
        return list(self._all()) if any(name in self._text[1] or '"' in name for name in names) else []

    def _all(self) -> set[Fetch]:
        return {*list(self._fetches.values()), *list(self._held)}

    def of_job(self, job: Job | None) -> list[Fetch]:
        """Those of a job's run and of the runs within it. Outside any job, all."""
        fetches = list(self._fetches.values())
        if job is None:
            return fetches
        return [
            each for each in fetches if each.job and job.run_id in (each.job.run_id, each.job.parent_run_id)
        ]

    def _make_room(self) -> None:
        """Of queries that differ only in plain values one is enough. Only after that do the oldest go."""
        from lineage_db.text.literals import sketch

        distinct = {
            (sketch(fetch.sql), *key[1:]): (key, fetch)  # type: ignore[index]
            for key, fetch in list(self._fetches.items())
        }
        kept = list(distinct.values())[-_MAX_FETCHES // 2 :]
        while sum(len(fetch.sql) for _, fetch in kept) > _MAX_TEXT // 2:
            del kept[: len(kept) // 2 + 1]
        self._fetches, self._text_size = dict(kept), sum(len(fetch.sql) for _, fetch in kept)


def fetch_log(database: str | None) -> FetchLog:
    """The log of a database that can be opened again by a path or a name; for any other, a new one."""
    if database is None:
        return FetchLog()
    log = _logs[database] = _logs.pop(database) if database in _logs else FetchLog()
    if len(_logs) > _MAX_DATABASES:
        del _logs[next(iter(_logs))]
    return log


def takes_names(sql: str) -> bool:
    """Whether a query's parameters may name what it reads."""
    return "(" in sql and re.search(_TAKES_NAMES, sql) is not None
