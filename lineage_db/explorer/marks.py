"""The badges: gaps, tags and staleness, as they are today."""

from __future__ import annotations

from collections import defaultdict

from lineage_db.engine.compat import Connection
from lineage_db.explorer.queries import Json, run


class Marks:
    """Each is kept by object id. Gaps that belong to no object are under None."""

    def __init__(self, con: Connection) -> None:
        self.gaps: dict[str | None, list[Json]] = defaultdict(list)
        self.tags: dict[str, list[Json]] = defaultdict(list)
        self.stale: dict[str, str] = {}
        for key, column, code, message in run(con, "gaps"):
            self.gaps[key].append({"column": column, "code": code, "message": message})
        for key, column_name, name, masked in run(con, "tags"):
            self.tags[key].append({"columnName": column_name, "name": name, "masked": masked})
        for key, newer, stale in run(con, "stale"):
            self.stale[key] = (
                f"Older than {_listed(newer)}." if newer else f"Made from what is stale: {_listed(stale)}."
            )


def _listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
