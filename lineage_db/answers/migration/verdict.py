"""The last word of a check. It is a bare all-clear only when nothing could be hiding a break."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from lineage_db.answers.migration.findings import Finding
from lineage_db.engine import compat

_UNKNOWN = "SELECT count(DISTINCT object_id) FROM system_history.lineage_gaps"


class Verdict(NamedTuple):
    """How much a check found broken, and how much it could not see."""

    breaks: int
    notes: int
    #: The objects whose sources are not all known. Any of them may read what changes.
    unknown_objects: int

    @classmethod
    def of(cls, findings: Sequence[Finding], con: compat.Connection) -> Verdict:
        kinds = [each.finding for each in findings]
        ((unknown,),) = con.execute(_UNKNOWN).fetchall()
        return cls(kinds.count("BREAK"), kinds.count("NOTE"), unknown)

    def fails(self, *, strict: bool) -> bool:
        return any(self) if strict else bool(self.breaks)

    def __str__(self) -> str:
        if not any(self):
            return "Nothing recorded would break."
        sentences = [] if self.breaks else ["No break was found."]
        if self.notes:
            sentences.append(
                f"Not all was checked: see the {'NOTE' if self.notes == 1 else f'{self.notes} NOTEs'}."
            )
        if count := self.unknown_objects:
            have = "object has" if count == 1 else "objects have"
            sentences.append(
                f"{count} {have} unknown sources, and may be affected: see `lineage-db coverage`."
            )
        return " ".join(sentences)
