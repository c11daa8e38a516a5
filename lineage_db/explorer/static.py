"""The page with its data inside, to save or to show in a notebook."""

from __future__ import annotations

import heapq
from collections.abc import Collection

from lineage_db.engine.compat import Connection
from lineage_db.explorer import directory, page, revisions
from lineage_db.explorer.details import read_details
from lineage_db.explorer.page import Json
from lineage_db.explorer.start import Start, find
from lineage_db.graph.edits import newest_edits
from lineage_db.graph.objects import ObjectGraph

#: How many steps go in, with the latest; and the number of objects in a history above which only that does.
_STEPS, _MAX_OBJECTS_FOR_STEPS = 7, 500


def write_html(con: Connection, name: str | None = None, *, limit: int | None = None) -> str:
    """All lineage, or all that is upstream or downstream of `name`; at most the nearest `limit` objects."""
    start = None if name is None else find(con, name)
    with con.cursor() as cursor:
        revision = revisions.current(cursor)
        today = revision.graph(cursor, None)
        chosen = _choose(today, start, limit)
        step_count = _STEPS if len(today.nodes) <= _MAX_OBJECTS_FOR_STEPS else 1
        timeline = directory.timeline(
            *newest_edits(cursor, None if chosen is None else [*chosen], step_count)
        )
        records = _Records()
        states = []
        # The last step leads to today's state.
        for moment_us in (None, *(step["at"] for step in timeline["steps"][:-1])):
            graph = revision.graph(cursor, moment_us)
            among = _choose(graph, start, limit)
            shown = graph.nodes if among is None else among
            state = revision.listing(cursor, moment_us, among)
            state["details"] = read_details(cursor, graph, revision.badges, shown, shown)
            held = {part: records.positions(state[part]) for part in ("objects", "details", "jobs")}
            states.append({**state, **held, "moment": moment_us})
    data = {
        "about": revision.about(is_whole=start is None),
        "start": start and start._asdict(),
        "timeline": timeline,
        "records": records.listed,
        "states": states,
    }
    return page.render(revision.title, data)


class _Records:
    """The records of all states. Most are the same at every moment, and are stored once."""

    def __init__(self) -> None:
        self.listed: list[Json] = []
        self._positions: dict[str, int] = {}

    def positions(self, records: list[Json]) -> list[int]:
        found = []
        for record in records:
            found.append(self._positions.setdefault(page.to_json(record), len(self.listed)))
            if found[-1] == len(self.listed):
                self.listed.append(record)
        return found


def _choose(graph: ObjectGraph, start: Start | None, limit: int | None) -> Collection[str] | None:
    """None stands for all objects. Where those are too many, it is the ones around that written last."""
    if start is None and (limit is None or len(graph.nodes) <= limit):
        return None
    if start is None:
        key = max(graph.nodes, key=lambda key: (graph.is_linked(key), graph.nodes[key].written_us or 0))
    elif start.id in graph.nodes:
        key = start.id
    else:
        return ()
    distances = graph.reach(key, "down") | graph.reach(key, "up")
    return dict.fromkeys(heapq.nsmallest(limit or len(distances), distances, key=distances.__getitem__))
