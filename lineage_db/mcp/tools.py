"""The tools. Each asks a private copy of the database, and its docstring is what the assistant reads."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal

import duckdb
from pydantic import Field

from lineage_db.answers.migration.empty_copy import empty_copy
from lineage_db.answers.migration.findings import check_migration
from lineage_db.answers.migration.verdict import Verdict
from lineage_db.answers.tags import locate
from lineage_db.api import connect
from lineage_db.dbt.backfill import for_connection
from lineage_db.dbt.manifest import read_compiled_project
from lineage_db.dbt.review.findings import review_project
from lineage_db.engine import compat, probes
from lineage_db.errors import LineageError
from lineage_db.explorer.snapshot import Snapshot
from lineage_db.mcp.replies import MAX_ROWS, Json, fetch, reply
from lineage_db.text.files import render
from lineage_db.text.names import display, literal
from lineage_db.text.scripts import split_script
from lineage_db.text.tokens import tokenize

Name = Annotated[
    str,
    Field(
        description="A table, view, file or column (orders, main.orders.discount), or a dbt unique_id",
        min_length=1,
        max_length=2000,
    ),
]
Depth = Annotated[int | None, Field(description="How many hops to follow; null for all", ge=1)]
Limit = Annotated[int, Field(description="The most rows to return", ge=1, le=MAX_ROWS)]
Offset = Annotated[int, Field(description="The next_offset of the previous reply", ge=0)]

_CHECK_SECONDS = 60


class Tools:
    """The questions that an assistant may ask of one database."""

    def __init__(self, snapshot: Snapshot, *, has_database: bool) -> None:
        """`has_database` is false when the snapshot holds only a history that is kept elsewhere."""
        self._snapshot = snapshot
        self._has_database = has_database

    def search(
        self, text: Annotated[str, Field(max_length=200)], limit: Limit = 25, offset: Offset = 0
    ) -> Json:
        """Find tables, views, files and columns by words in their names or descriptions."""
        with self._connection() as con:
            return reply(
                con, fetch(con, render("mcp/sql/search"), text.lower().split() or [""]), limit, offset
            )

    def schema(self, name: Name, limit: Limit = 100, offset: Offset = 0) -> Json:
        """List an object's columns, with their types, descriptions and the tags that reach them."""
        with self._connection() as con:
            object_id, parts, _ = locate(con, name)
            rows = fetch(con, render("mcp/sql/schema"), object_id)
            if len(rows) < 2 and (
                columns := probes.table_columns(con, parts)
            ):  # nothing recorded has touched it
                rows += ({"column_name": each.name, "data_type": each.type} for each in columns)
            return reply(con, rows, limit, offset, _full_name(con, name))

    def trace(
        self,
        name: Name,
        direction: Literal["upstream", "downstream"] = "upstream",
        depth: Depth = None,
        indirect: Annotated[
            bool, Field(description="Also columns that only filter, join, group or sort")
        ] = False,
        limit: Limit = 50,
        offset: Offset = 0,
    ) -> Json:
        """Follow a column or object to its sources or to what it feeds: edges, with their expressions."""
        with self._connection() as con:
            rows = fetch(con, render("mcp/sql/trace"), name, direction, depth, indirect)
            return reply(con, rows, limit, offset, _full_name(con, name))

    def impact(self, name: Name, depth: Depth = None, limit: Limit = 50, offset: Offset = 0) -> Json:
        """List the objects, columns, tests, exposures and queries that a change of `name` reaches.

        The effect is VALUES, ROWS (it only filters or joins) or UNKNOWN (a gap hides how).
        """
        with self._connection() as con:
            rows = fetch(con, "FROM lineage_impact($1, $2)", name, depth)
            return reply(con, rows, limit, offset, _full_name(con, name))

    def tags(self, tag: str | None = None, limit: Limit = 50, offset: Offset = 0) -> Json:
        """List the columns that tagged values, such as pii, reach. `masked` is null if it is not known."""
        with self._connection() as con:
            return reply(con, fetch(con, "FROM lineage_tags($1)", tag), limit, offset)

    def coverage(self, limit: Limit = 50, offset: Offset = 0) -> Json:
        """Say how much of each object's lineage is known: UNKNOWN, PARTIAL, SOURCE or TRACED."""
        with self._connection() as con:
            rows = fetch(con, "FROM lineage_coverage()")
            rows.sort(key=lambda row: ("UNKNOWN", "PARTIAL", "SOURCE", "TRACED").index(row["status"]))
            return reply(con, rows, limit, offset)

    def check(
        self,
        sql: Annotated[str | None, Field(description="A migration script", max_length=1_000_000)] = None,
        dbt_project: Annotated[str | None, Field(description="The folder of a compiled dbt project")] = None,
        limit: Limit = 50,
        offset: Offset = 0,
    ) -> Json:
        """Say what a SQL migration or a compiled dbt project would break, and where tags would go.

        Give one of the two. It is tried on an empty copy, and the database is not touched.
        A NOTE says what was not checked.
        """
        if (sql is None) == (dbt_project is None):
            raise LineageError("give either sql or dbt_project")
        if not self._has_database:
            raise LineageError(
                "the history is kept outside the database: run `lineage-db check` with --history"
            )
        project = read_compiled_project(dbt_project) if dbt_project is not None else None
        with self._connection() as con, empty_copy(con, connect) as copy:
            with _confined(copy, project.root if project else None):
                if project:
                    findings = review_project(copy, for_connection(con, project)).findings
                else:
                    findings = check_migration(con, copy, list(_statements(sql or "")))
            verdict = Verdict.of(findings, con)
            answer = reply(con, [each._asdict() for each in findings], limit, offset)
            return {"breaks": verdict.breaks, "verdict": str(verdict) or "Something would break.", **answer}

    @contextmanager
    def _connection(self) -> Iterator[compat.Connection]:
        with self._snapshot.connection(fresh=True, at_once=True) as con:
            yield con


def _full_name(con: compat.Connection, name: str) -> list[str]:
    sql = "SELECT object_name FROM system_history.lineage_objects WHERE object_id = $1"
    object_id, parts, _ = locate(con, name)
    return [row["object_name"] for row in fetch(con, sql, object_id)] if object_id else [display(parts)]


def _statements(script: str) -> Iterator[tuple[str, str]]:
    for piece in split_script(script):
        if first := next(tokenize(piece.text), None):
            yield f"sql:{script.count(chr(10), 0, piece.start + first.start) + 1}", piece.text[first.start :]


@contextmanager
def _confined(copy: compat.Connection, folder: str | None) -> Iterator[None]:
    """The SQL that is checked reaches no file outside `folder` and no server, and runs for a limited time."""
    if folder:
        compat.run(copy, f"SET allowed_directories = [{literal(folder)}]")
    compat.run(copy, "SET enable_external_access = false")
    timer = threading.Timer(_CHECK_SECONDS, copy.interrupt)
    timer.start()
    try:
        yield
    except duckdb.InterruptException:
        raise LineageError(
            f"the check was stopped after {_CHECK_SECONDS} s: run `lineage-db check`"
        ) from None
    finally:
        timer.cancel()
