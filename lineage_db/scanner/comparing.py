"""Compares two sides, each of which is a weave file, a folder of code or a database."""

from __future__ import annotations

from pathlib import Path

from lineage_db.scanner.history.observed import observed
from lineage_db.scanner.history.recorded import recorded
from lineage_db.scanner.repository import SQL_SUFFIXES
from lineage_db.scanner.scanning import scan
from lineage_db.scanner.weave import files
from lineage_db.scanner.weave.diff import Difference, compare, facts
from lineage_db.scanner.weave.document import Weave


def differences(old: Path, new: Path) -> list[Difference]:
    databases = [path for path in (old, new) if _is_database(path)]
    if not databases:
        return compare(facts(_weave(old, None)), facts(_weave(new, None)))
    if len(databases) == 2:
        return compare(recorded(old), recorded(new))
    weave = _weave(new if databases[0] is old else old, databases[0])
    sides = facts(weave, edges_only=True), observed(databases[0], weave)
    return compare(*(sides[::-1] if databases[0] is old else sides))


def _is_database(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(12)[8:] == b"DUCK"


def _weave(path: Path, database: Path | None) -> Weave:
    is_code = path.is_dir() or path.name.lower().endswith((".py", *SQL_SUFFIXES))
    return scan(path, database_file=database) if is_code else files.read(path)
