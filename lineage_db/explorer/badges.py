"""What the macros say of each object today: its gaps, tags, staleness, coverage and descriptions."""

from __future__ import annotations

from collections import defaultdict

from lineage_db.engine.compat import Connection
from lineage_db.explorer.page import Json
from lineage_db.graph.coverage import CoveredObject, read_coverage
from lineage_db.graph.queries import run
from lineage_db.remedies import remedy
from lineage_db.text.redact import scrub_text


class Badges:
    """Each is kept by object id. Gaps that belong to no object are under None."""

    def __init__(self, con: Connection) -> None:
        self.gaps: dict[str | None, list[Json]] = defaultdict(list)
        for key, column, code, message in run(con, "explorer/gaps"):
            self.gaps[key].append(
                {"column": column, "code": code, "message": message, "remedy": remedy(code)}
            )
        self._tags: dict[str, list[Json]] = defaultdict(list)
        for key, column_name, name, masked in run(con, "explorer/tags"):
            self._tags[key].append({"columnName": column_name, "name": name, "masked": masked})
        self._stale = {
            key: f"Older than {_listed(newer)}." if newer else f"Made from what is stale: {_listed(stale)}."
            for key, newer, stale in run(con, "explorer/stale")
        }
        self.coverage = read_coverage(con)
        self._covered = {each.object_id: coverage_entry(each) for each in self.coverage.objects}
        #: By object id and column name: the text, and the column that it is inherited from.
        self.descriptions: dict[tuple[str, str | None], tuple[str, str | None]] = {
            (key, column): (scrub_text(text), source)
            for key, column, text, source in run(con, "explorer/descriptions")
        }

    def of(self, key: str, *, is_today: bool) -> Json:
        return {
            "description": self.descriptions.get((key, None), (None,))[0],
            "gaps": self.gaps.get(key, []),
            "tags": self._tags.get(key, []),
            "stale": self._stale.get(key) if is_today else None,
            "coverage": self._covered.get(key),
        }


def coverage_entry(covered: CoveredObject) -> Json:
    return {
        "status": covered.status,
        "columns": covered.column_count,
        "traced": covered.traced_columns,
        "remedies": {code: remedy(code) for code in covered.gaps},
    }


def _listed(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
