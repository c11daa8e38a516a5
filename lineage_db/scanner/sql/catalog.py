"""The planner's `Catalog`, answered from what the scan has seen."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from lineage_db.catalog import Catalog, Macro
from lineage_db.model import Column, ObjectKind, Relation
from lineage_db.scanner.flow.frames import Frame
from lineage_db.scanner.flow.jobs import Storage
from lineage_db.scanner.flow.names import looks_like_a_file
from lineage_db.scanner.weave.document import Fqn
from lineage_db.text.names import fold

#: The table into which a query is planned, to learn its result.
RESULT = "lineage_db_result"
_FILE_FORMATS = ("parquet", "csv", "json", "delta", "orc", "avro", "text")


class StaticCatalog(Catalog):
    """Serves one statement. Any name is taken to exist, with unknown columns if the scan has seen none.

    `local` finds temporary tables and data frames. `assumed` lists columns, by relation id, to answer
    with where not all are known.
    """

    def __init__(
        self,
        storage: Storage,
        defaults: Fqn,
        local: Callable[[str], Frame | None],
        assumed: Mapping[str, Sequence[str]] | None = None,
    ) -> None:
        self._storage = storage
        self._defaults = defaults
        self._local = local
        self._assumed = assumed or {}
        #: By relation id: the rows of each relation that was looked up.
        self.frames: dict[str, Frame] = {}

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        if len(parts) == 1 and (frame := self._local(parts[0])) is not None:
            return self._with_rows(self._temporary(parts[0]), frame)
        if parts[0].startswith("@") or "://" in parts[0]:
            return self._stored(self.stage(".".join(parts)))
        if looks_like_a_file(parts[-1]) and (len(parts) == 1 or fold(parts[0]) in _FILE_FORMATS):
            return self._stored(self.stage(parts[-1]))
        return self._stored(self.destination(parts, ObjectKind.TABLE, temporary=False))

    def destination(self, parts: tuple[str, ...], kind: ObjectKind, temporary: bool) -> Relation:
        if temporary or parts == (RESULT,):
            return self._temporary(parts[-1])
        dataset = self._storage.names.table(parts, self._defaults)
        *_, catalog, schema, name = ("", "", *parts)
        return Relation(
            catalog or self._defaults.database, schema or self._defaults.schema, name, kind, id=dataset
        )

    def stage(self, path: str) -> Relation:
        dataset = self._storage.names.file(path)
        return Relation("", "", dataset, ObjectKind.STAGE, "file", id=dataset)

    def view_definition(self, view: Relation) -> str | None:
        return None

    def macros(self, parts: tuple[str, ...]) -> tuple[Macro, ...]:
        return ()

    def triggers(self, table: Relation) -> tuple[str, ...]:
        return ()

    def is_aggregate(self, function: str) -> bool:
        return False

    def describe(self, query: str) -> tuple[Column, ...] | None:
        return None

    def describe_files(self, query: str, paths: tuple[str, ...]) -> tuple[Column, ...] | None:
        """A file's columns are known from the job that writes it."""
        first, *others = (self._stored(self.stage(path)).columns for path in paths)
        return first if all(other == first for other in others) else None

    def rows(self, relation: Relation) -> Frame:
        key = relation.id or relation.name
        return self.frames.get(key) or self._storage.peek(key, only_if_complete=not self._assumed)

    def partly_known(self, key: str) -> Frame:
        """A relation that was looked up, with the columns that it is known to have among others."""
        return self.frames[key] if key.startswith("\0") else self._storage.peek(key)

    def _temporary(self, name: str) -> Relation:
        return Relation("temp", "main", name, id="\0" + fold(name), transient=True)

    def _stored(self, relation: Relation) -> Relation:
        return self._with_rows(relation, self.rows(relation))

    def _with_rows(self, relation: Relation, frame: Frame) -> Relation:
        key = relation.id or ""
        self.frames[key] = frame
        names = self._assumed.get(key) if frame.rest else list(frame.columns)
        return relation if names is None else replace(relation, columns=tuple(map(Column, names)))
