"""Gives each table and file one name, however the code spells it."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from lineage_db.scanner.placeholders import shown
from lineage_db.scanner.weave.document import Fqn
from lineage_db.text.datasets import file_location
from lineage_db.text.names import fold, quote, split_name

_FILE_SUFFIX = re.compile(
    r"\.(csv|tsv|parquet|jsonl?|ndjson|xlsx?|avro|orc|txt)(\.gz|\.zst)?$", re.IGNORECASE
)


def looks_like_a_file(name: str) -> bool:
    return "/" in name or _FILE_SUFFIX.search(name) is not None


def table_parts(name: str) -> tuple[str, ...]:
    """The parts of a name as code writes it: `project:dataset.table`, `[dbo].[t]`, quoted or not."""
    plain = re.sub(r"\[([^\]]*)\]", r'"\1"', name.replace("`", "").replace(":", ".", 1))
    return split_name(plain) or (name,)


class Names:
    def __init__(self, relative: Callable[[str], str], locate: Callable[[Fqn], Fqn]) -> None:
        self._relative = relative
        self._locate = locate
        self._spelling: dict[str, str] = {}
        self._known: dict[tuple[tuple[str, ...], Fqn], str] = {}
        #: Files have no entry.
        self.tables: dict[str, Fqn] = {}

    def table(self, parts: Sequence[str], defaults: Fqn) -> str:
        """Tables are the same whatever their case; the first spelling seen is kept."""
        key = (tuple(parts), defaults)
        if key not in self._known:
            fqn = self._locate(_complete([shown(part) for part in parts], defaults))
            written = (fqn.service, fqn.database, fqn.schema, fqn.table)
            name = ".".join(quote(part) if "." in part or '"' in part else part for part in written if part)
            self._known[key] = self._spelling.setdefault(fold(name), name)
            self.tables.setdefault(self._known[key], fqn)
        return self._known[key]

    def file(self, path: str) -> str:
        path = file_location(shown(path))
        if "://" not in path:
            return self._relative(posixpath.normpath(path))
        return path

    def dataset(self, name: str, defaults: Fqn) -> str:
        return self.file(name) if looks_like_a_file(name) else self.table(table_parts(name), defaults)


def _complete(parts: list[str], defaults: Fqn) -> Fqn:
    given = zip(("table", "schema", "database", "service"), reversed(parts), strict=False)
    return replace(defaults, **{key: part for key, part in given if part})


def overlay(defaults: Fqn, **parts: object) -> Fqn:
    """Defaults, with those of `parts` that are text in their place."""
    return replace(defaults, **{key: shown(p) for key, p in parts.items() if isinstance(p, str) and p})
