"""`con.lineage`: all that is ours on a connection. Each method is a thin call into another package."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta
from typing import TYPE_CHECKING

from lineage_db.capture.access import editing, require_writable, session_of
from lineage_db.engine import compat
from lineage_db.errors import LineageError
from lineage_db.text.names import literal

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

    from lineage_db.explorer.notebook import InlinePage

Name = str | os.PathLike[str]


class Lineage:
    """The history of one connection. Each `con.lineage` makes a new one: it holds no state of its own."""

    def __init__(self, con: compat.Connection) -> None:
        self._con = con
        self._session = session_of(con)

    # Recording.

    @contextmanager
    def job(self, name: str, *, namespace: str | None = None, run_id: str | None = None) -> Iterator[str]:
        """Name the job behind the statements inside, on this connection and its cursors. Gives the run's id.

        The run is a child of the one around it. A `run_id` that is no UUID stands for one derived from it.
        """
        from lineage_db.capture.runs import running

        for what, value in (("name", name), ("namespace", namespace), ("run_id", run_id)):
            if (value is not None or what == "name") and not (isinstance(value, str) and value.strip()):
                raise ValueError(f"a job's {what} must be a string that is not empty, not {value!r}")
        job = self._session.jobs.child_run(name, namespace, run_id)
        with running(self._session, job):
            yield str(job.run_id)

    def flush(self) -> None:
        """Write all committed lineage to the history now, as lineage queries and `close()` do."""
        self._session.recorder.write()

    # Upkeep.

    def backfill(self, progress: Callable[[int, int], None] | None = None) -> None:
        """Derive every view's lineage afresh, in attached files too, and note what other tools changed.

        `progress` is called with the number of views done and the number known.
        """
        self._session.recorder.catalog_changed()
        with editing(self._con, every_view=True) as batch:
            batch.derive_views(progress)

    def define_stage(self, name: str, prefix: str | os.PathLike[str]) -> None:
        """Count every file under a folder or URL prefix as one stage, those already recorded too."""
        from lineage_db.history import upkeep

        if not name or not os.fspath(prefix):
            raise LineageError("a stage needs a name and a prefix")
        path = self._session.catalog(self._con).stage(os.fspath(prefix)).name
        with editing(self._con) as batch:
            upkeep.define_stage(batch, name, path)

    def set_retention(self, period: timedelta | None) -> None:
        """Let a DML edge expire when no statement has renewed it for `period`. None keeps them for ever.

        The setting is stored in the history.
        """
        from lineage_db.history import upkeep

        if period is not None and period <= timedelta(0):
            raise LineageError(f"the retention period must be positive, not {period}")
        period_us = None if period is None else period // timedelta(microseconds=1)
        with editing(self._con) as batch:
            batch.settings["retention_us"] = period_us
            if period_us:
                upkeep.expire(batch, period_us, batch.now_us)

    def vacuum(self, before: datetime | None = None) -> int:
        """Remove edges that have ended, and dropped objects from which nothing live descends.

        `before` keeps what `as_of` needs from that moment on. Returns the number of edges removed.
        """
        from lineage_db.history import upkeep
        from lineage_db.recording import plan_store

        with editing(self._con):
            pass  # what is to go is found in the stored tables
        with editing(self._con) as batch:
            before_us = batch.now_us if before is None else round(before.timestamp() * 1e6)
            plan_store.delete_all(batch)  # they may name what is removed
            return upkeep.vacuum(batch, before_us)

    def remove(self) -> None:
        """Take the history, its views and its macros out of the database. The next write starts a new one."""
        require_writable(self._session)
        self._session.recorder.remove_history()

    # Answers. Each gives the rows of the macro that it names.

    def graph(self, name: str | None = None, *, height: int = 600) -> InlinePage:
        """The lineage around a table, view, file or column, or all of it, for a notebook to show."""
        from lineage_db.explorer.notebook import graph

        return graph(self._con, name, int(height))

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

    def coverage(self) -> DuckDBPyRelation:
        """`lineage_coverage`: how much is known of where each table, view and written file comes from."""
        return self._call("lineage_coverage")

    def tags(self, tag: str | None = None) -> DuckDBPyRelation:
        """`lineage_tags`: every column that tagged values reach, and whether they are masked there."""
        return self._call("lineage_tags", tag)

    def stale(self) -> DuckDBPyRelation:
        """`lineage_stale`: what is older than its sources, in an order in which to rebuild it."""
        return self._call("lineage_stale")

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
