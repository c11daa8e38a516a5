"""One state of a history, with what has been worked out about it. The page asks many small questions."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection
from typing import TypeVar

from lineage_db.engine.compat import Connection
from lineage_db.explorer import directory
from lineage_db.explorer.badges import Badges
from lineage_db.explorer.page import Json
from lineage_db.graph.edits import recent_edits
from lineage_db.graph.jobs import JobSummary, read_jobs
from lineage_db.graph.objects import ObjectGraph
from lineage_db.graph.queries import run
from lineage_db.history.tables import SCHEMA, record_tables

K = TypeVar("K")
V = TypeVar("V")

_KEPT_REVISIONS, _KEPT_MOMENTS = 2, 4
#: The listing has this many runs of each job, and the edits of this many moments.
_LISTED_RUNS, _LISTED_MOMENTS = 12, 500
_lock = threading.RLock()


class Revision:
    def __init__(self, con: Connection, key: str, title: str) -> None:
        self.key = key
        self.title = title
        self.badges = Badges(con)
        self._graphs: dict[int | None, ObjectGraph] = {}
        self._jobs: dict[int | None, dict[str, JobSummary]] = {}

    def graph(self, con: Connection, moment_us: int | None) -> ObjectGraph:
        return _recall(self._graphs, moment_us, lambda: ObjectGraph(con, moment_us), _KEPT_MOMENTS)

    def jobs(self, con: Connection, moment_us: int | None) -> dict[str, JobSummary]:
        graph = self.graph(con, moment_us)
        return _recall(self._jobs, moment_us, lambda: read_jobs(con, graph, _LISTED_RUNS), _KEPT_MOMENTS)

    def about(self, *, is_hub: bool = False, is_whole: bool = True) -> Json:
        """A page that holds a part of the graph has none of the gaps outside it."""
        coverage = self.badges.coverage
        unrecorded = [each.object_name for each in coverage.unknown if each.object_id is None]
        return {
            "revision": self.key,
            "title": self.title,
            "isHub": is_hub,
            "gaps": self.badges.gaps.get(None, []) if is_whole else [],
            "caveat": coverage.caveat(),
            "coverage": coverage.percent if coverage.objects else None,
            "unrecorded": unrecorded if is_whole else [],
        }

    def listing(self, con: Connection, moment_us: int | None, among: Collection[str] | None = None) -> Json:
        """The directory of the objects `among`, or of all."""
        graph, is_whole = self.graph(con, moment_us), among is None
        among = graph.nodes if among is None else among
        edits = recent_edits(con, moment_us, _LISTED_MOMENTS)
        return {
            "objects": directory.entries(graph, self.badges, among),
            "jobs": directory.job_entries(self.jobs(con, moment_us), among, is_whole=is_whole),
            "flows": directory.flows(graph, among),
            "edits": [directory.edit_entry(edit) for edit in edits if is_whole or edit.object_id in among],
            "total": len(graph.nodes),
        }


_revisions: dict[tuple[str, str], Revision] = {}


def current(con: Connection) -> Revision:
    """The key is a hash of the records, so it holds for any connection."""
    records = " UNION ALL ".join(
        f"SELECT record_key, version FROM {SCHEMA}.{name}" for name in record_tables()
    )
    ((key, title),) = run(con, "explorer/revision", records=records)
    return _recall(_revisions, (key, title), lambda: Revision(con, key, title), _KEPT_REVISIONS)


def _recall(kept: dict[K, V], key: K, make: Callable[[], V], limit: int) -> V:
    with _lock:
        kept[key] = kept.pop(key) if key in kept else make()
        if len(kept) > limit:
            del kept[next(iter(kept))]
        return kept[key]
