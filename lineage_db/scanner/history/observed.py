"""What a database has seen run, under a scan's names, to compare the two."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

import lineage_db
from lineage_db.capture import access
from lineage_db.errors import LineageError
from lineage_db.model import Relation
from lineage_db.scanner.history.relations import relations
from lineage_db.scanner.weave.diff import Fact, FactSet
from lineage_db.scanner.weave.document import Weave
from lineage_db.text.files import read_sql
from lineage_db.text.names import fold, split_name


def observed(path: str | os.PathLike[str], weave: Weave) -> FactSet:
    if not os.path.isfile(path):
        raise LineageError(f"{os.fspath(path)} does not exist")
    with lineage_db.connect(path, read_only=True) as con:
        scanned = _scanned_names(relations(weave, access.session_of(con).catalog(con)))
        rows = con.execute(read_sql("scanner/history/sql/observed")).fetchall()
    return FactSet.of(
        (Fact("column" if to else "edge", scanned(source), scanned(target), from_, to), None)
        for source, target, from_, to in rows
    )


def _scanned_names(nodes: dict[str, Relation]) -> Callable[[str], str]:
    """A name with placeholders stands for all those that it could have become."""
    exact = {fold(".".join(relation.parts)): name for name, relation in nodes.items()}
    patterns = [
        (re.compile(r"(?:.*\.)?" + ".+".join(map(re.escape, re.split(r"\{\w*\}", key)))), name)
        for key, name in exact.items()
        if re.search(r"\{\w*\}", key) and not re.fullmatch(r"\{\w*\}", key)
    ]

    def scanned(name: str) -> str:
        key = fold(name if "/" in name else ".".join(split_name(name)))
        return exact.get(key) or next((own for pattern, own in patterns if pattern.fullmatch(key)), name)

    return scanned
