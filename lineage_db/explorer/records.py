"""Objects as the page draws them: columns, the edges into them, statements and badges."""

from __future__ import annotations

import json
from collections.abc import Collection, Container, Iterable

from lineage_db.engine.compat import Connection
from lineage_db.explorer.atlas import Atlas, Direction, Place
from lineage_db.explorer.marks import Marks
from lineage_db.explorer.queries import Json, id_list, run

#: Up to this many objects with lineage, the page opens on all of them.
_OVERVIEW_LIMIT = 40


def read_objects(
    con: Connection, atlas: Atlas, marks: Marks, ids: Iterable[str], among: Container[str]
) -> list[Json]:
    """Neighbours that are not `among` those to be shown are counted, and not named."""
    places = [atlas.places[key] for key in ids if key in atlas.places]
    columns: dict[str, str] = dict(
        run(
            con,
            "columns",
            moment=atlas.moment_us,
            ids=id_list(place.id for place in places),
            outgoing=id_list(key for place in places for key in place.output_ids),
        )
    )
    edge_ids = id_list(edge.id for place in places for edge in place.inputs if edge.source in among)
    edges = {key: (mapping, statement) for key, mapping, statement in run(con, "edges", ids=edge_ids)}

    def neighbours(place: Place, direction: Direction) -> list[Json]:
        """Those that only steer come last, since the page draws the first few."""
        return [
            {
                "id": key,
                "label": atlas.places[key].label,
                "kind": atlas.places[key].kind,
                "indirect": indirect,
            }
            for key, indirect in sorted(place.neighbours[direction].items(), key=lambda pair: pair[1])
            if key in among
        ]

    return [
        {
            **place.summary(),
            "status": place.status,
            "namespace": place.namespace,
            "written": place.written_us if atlas.moment_us is None else None,
            "columns": json.loads(columns.get(place.id, "[]")),
            **_inputs(place, edges),
            "up": neighbours(place, "up"),
            "down": neighbours(place, "down"),
            "omitted": {way: sum(key not in among for key in keys) for way, keys in place.neighbours.items()},
            "gaps": marks.gaps.get(place.id, []),
            "tags": marks.tags.get(place.id, []),
            "stale": marks.stale.get(place.id) if atlas.moment_us is None else None,
        }
        for place in places
    ]


def outline(atlas: Atlas, among: Collection[str]) -> Json:
    """Where the page starts when it is given no object."""
    linked = [key for key in among if atlas.places[key].degree]
    return {
        "count": len(among),
        "overview": linked if len(linked) <= _OVERVIEW_LIMIT else None,
        "latest": atlas.latest(linked),
    }


def _inputs(place: Place, edges: dict[str, tuple[str, str]]) -> Json:
    statements: dict[str, int] = {}
    inputs = [
        {
            "source": edge.source,
            "indirect": edge.indirect,
            "replaced": edge.replaced,
            "statement": statements.setdefault(edges[edge.id][1], len(statements)),
            **json.loads(edges[edge.id][0]),
        }
        for edge in place.inputs
        if edge.id in edges
    ]
    return {"inputs": inputs, "statements": list(map(json.loads, statements))}
