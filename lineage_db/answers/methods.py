"""The answers, as methods of `con.lineage`. Each gives the rows of the macro that it names."""

from __future__ import annotations

import os
from datetime import date, datetime
from typing import TYPE_CHECKING

from lineage_db.connection.access import Handle
from lineage_db.errors import LineageError
from lineage_db.text.names import literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

Name = str | os.PathLike[str]


class AnswerMethods(Handle):
    def impact(self, name: Name, distance: int | None = None) -> DuckDBPyRelation:
        """`lineage_impact`: every object and column downstream of a table, view, file or column."""
        return self._call("lineage_impact", _text(name), distance)

    def origins(self, name: Name) -> DuckDBPyRelation:
        """`lineage_origins`: the root columns and files whose values make up a column."""
        return self._call("lineage_origins", _text(name))

    def neighbors(self, name: Name, domain: str = "TABLE") -> DuckDBPyRelation:
        """`get_lineage_neighbors`: the objects one hop away, each with its column map."""
        return self._call("get_lineage_neighbors", _text(name), domain)

    def tag(self, name: Name, tag: str) -> None:
        """Tag a column, or all columns of a table, view or file. It is committed at once."""
        from lineage_db.answers.tags import change_tags

        if not isinstance(tag, str) or not tag.strip():
            raise LineageError(f"a tag must be some text, not {tag!r}")
        change_tags(self._con, _text(name), lambda tags: tags | {tag})

    def untag(self, name: Name, tag: str) -> None:
        """Take a tag off the column or object that it was put on."""
        from lineage_db.answers.tags import change_tags

        def remove(tags: set[str]) -> set[str]:
            if tag not in tags:
                raise LineageError(f'{name} has no tag "{tag}" of its own')
            return tags - {tag}

        change_tags(self._con, _text(name), remove)

    def mark_source(self, name: Name, is_source: bool = True) -> None:
        """Say that a table is raw data, which other tools may load. Pass False to take the mark off."""
        from lineage_db.answers.tags import mark_source

        mark_source(self._con, _text(name), is_source=is_source)

    def tags(self, tag: str | None = None) -> DuckDBPyRelation:
        """`lineage_tags`: every column that tagged values reach, and whether they are masked there."""
        return self._call("lineage_tags", tag)

    def stale(self) -> DuckDBPyRelation:
        """`lineage_stale`: what is older than its sources, in an order in which to rebuild it."""
        return self._call("lineage_stale")

    def coverage(self) -> DuckDBPyRelation:
        """`lineage_coverage`: how much is known of where each table, view and written file comes from."""
        return self._call("lineage_coverage")

    def reads(self) -> DuckDBPyRelation:
        """`lineage_reads`: how often, and when last, SELECTs used each column. See `record_reads`."""
        return self._call("lineage_reads")

    def unused(self) -> DuckDBPyRelation:
        """`lineage_unused`: the columns that nothing reads. It needs `record_reads=True`."""
        return self._call("lineage_unused")

    def changes(self, since: datetime | date | str) -> DuckDBPyRelation:
        """`lineage_changes`: the edges and columns that have appeared or gone since a moment."""
        moment = since.astimezone() if isinstance(since, datetime) else since
        return self._call("lineage_changes", moment)

    def _call(self, macro: str, *arguments: object) -> DuckDBPyRelation:
        # With parameters DuckDB would run the query now; with literals the relation stays lazy.
        listed = ", ".join("NULL" if value is None else literal(str(value)) for value in arguments)
        return self._con.sql(f"FROM {macro}({listed})")


def _text(name: Name) -> str:
    return name if isinstance(name, str) else os.path.abspath(name)
