"""The last word of a check. It is a bare all-clear only when nothing could be hiding a break."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lineage_db.answers.migration.findings import Finding
from lineage_db.engine import compat
from lineage_db.graph.coverage import read_coverage


class Verdict(NamedTuple):
    """How much a check found broken, and what it could not see."""

    breaks: int
    notes: int
    #: Says how many objects have unknown sources, if any do. Each of those may read what changes.
    caveat: str

    @classmethod
    def of(cls, findings: Sequence[Finding], con: compat.Connection) -> Verdict:
        kinds = [each.finding for each in findings]
        return cls(kinds.count("BREAK"), kinds.count("NOTE"), read_coverage(con).caveat())

    def fails(self, *, strict: bool) -> bool:
        return any(self) if strict else bool(self.breaks)

    def __str__(self) -> str:
        if not any(self):
            return "Nothing recorded would break."
        notes = "NOTE" if self.notes == 1 else f"{self.notes} NOTEs"
        sentences = (
            "" if self.breaks else "No break was found.",
            f"Not all was checked: see the {notes}." if self.notes else "",
            self.caveat,
        )
        return " ".join(filter(None, sentences))
