"""Follows the SQL that one job runs, statement by statement."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from lineage_db.scanner.flow.frames import Cell, Frame, warning
from lineage_db.scanner.flow.jobs import Storage
from lineage_db.scanner.flow.names import overlay, table_parts
from lineage_db.scanner.placeholders import has_placeholder
from lineage_db.scanner.sql import dialects, script, statements
from lineage_db.scanner.sql.planning import NotTracedError, Planning
from lineage_db.scanner.sql.statements import Effects
from lineage_db.scanner.weave.document import FROM_SQL, Fqn, Location
from lineage_db.text.names import fold

_PARAMETERS = "lineage_db_parameters"
_USE = re.compile(
    r"(?:use\s+(?P<kind>database\s+|catalog\s+|schema\s+)?(?!role\b|warehouse\b|secondary\b)"
    r"|set\s+(?P<path>(?:local\s+)?search_path|schema)\s*(?:=|to)?\s*)'?(?P<name>[^\s,']+)",
    re.IGNORECASE,
)
# In the other dialects `USE x` chooses a schema.
_USES_DATABASES = ("snowflake", "tsql")


@dataclass(frozen=True, slots=True)
class Request:
    """Where and how a script runs."""

    at: Location
    defaults: Fqn
    dialect: str | None = None
    #: `at` is where the script begins, so each statement's line is known.
    is_file: bool = False
    #: Finds the data frames that SQL can read by their variables' names.
    variable: Callable[[str], Frame | None] | None = None
    #: The rows from which parameters are bound, with the parameters by position or name.
    bound: tuple[Frame, Mapping[int | str, Cell]] | None = None


@contextmanager
def quiet_parser() -> Iterator[None]:
    """sqlglot logs SQL that it does not understand, literals and all. A scan reports that itself."""
    logger, silence = logging.getLogger("sqlglot"), lambda _: False
    logger.addFilter(silence)
    try:
        yield
    finally:
        logger.removeFilter(silence)


class SqlSession:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        #: By folded name: temporary tables and views, which lineage bridges.
        self.temporary: dict[str, Frame] = {}
        self._used: dict[str, str] = {}

    def run(self, text: str, request: Request) -> Frame | None:
        """The rows of the script's last query. What cannot be traced is reported."""
        result = None
        for statement, line in script.statements(text, request.dialect):
            at = Location(request.at.file, request.at.line + line) if request.is_file else request.at
            if use := _USE.match(statement):
                self._use(use, request.dialect)
            elif not statements.moves_no_data(statement):
                self.storage.job.statements.append(statement)
                rows = self._statement(statement, replace(request, at=at))
                result = result if rows is None else rows
        return result

    def in_use(self, defaults: Fqn) -> Fqn:
        """What completes a bare name after the USE statements so far."""
        return overlay(defaults, **self._used) if self._used else defaults

    def query(self, text: str, request: Request) -> Frame:
        """Like `run`, for SQL whose rows are used."""
        rows = self.run(text, request)
        if rows is None:
            return Frame().opaque("the rows come from SQL that could not be traced", request.at)
        return rows

    def expression(
        self, text: str, column: Callable[[tuple[str, ...]], Cell], request: Request
    ) -> tuple[str, Cell]:
        """The name and the makings of one SQL expression, whose columns `column` finds."""
        dialect = request.dialect or dialects.FALLBACKS[0]
        try:
            select = sqlglot.parse_one(f"SELECT {script.fill(text, lambda _: 'NULL')}", read=dialect)
            name, cells = select.expressions[0].output_name or text, {}
            for position, node in enumerate(list(select.find_all(exp.Column))):
                if node.parent_select is select:
                    cells[f"c{position}"] = column(tuple(part.name for part in node.parts))
                    node.replace(exp.column(f"c{position}"))
            inputs = {_PARAMETERS: Frame(cells)}
            local = lambda table: inputs.get(table) or self.temporary.get(fold(table))  # noqa: E731
            effects = Effects(Planning(self.storage, request.defaults, local, dialect, request.at), {}, text)
            rows = effects.query(
                f"SELECT {select.expressions[0].unalias().sql(dialect)} AS v FROM {_PARAMETERS}"
            )
        except (SqlglotError, NotTracedError, IndexError):
            return text, warning(
                "W_SQL_NOT_PARSED", f"not understood: {statements.excerpt(text)}", request.at
            )
        cell = rows.everything(request.at)
        return name, replace(cell, expression=text) if cell.expression else cell

    def _statement(self, sql: str, request: Request) -> Frame | None:
        bound, cells = request.bound or (Frame(), {})
        parameters = bound.only({f"p{key}": cell for key, cell in cells.items()})
        filled = script.fill(
            sql, lambda key: f"(SELECT p{key} FROM {_PARAMETERS})" if key in cells else "NULL"
        )

        def local(name: str) -> Frame | None:
            found = parameters if name == _PARAMETERS else self.temporary.get(fold(name))
            return request.variable(name) if found is None and request.variable else found

        defaults = self.in_use(request.defaults)
        problem = ("W_SQL_NOT_PARSED", f"not understood as {request.dialect or 'any dialect of'} SQL")
        for dialect in dialects.candidates(sql, request.dialect):
            effects = Effects(
                Planning(self.storage, defaults, local, dialect, request.at), self.temporary, sql
            )
            try:
                rows = statements.follow(filled, effects)
            except SqlglotError:
                continue
            except NotTracedError as error:
                if error.args[0] == "W_SQL_NOT_PARSED":
                    continue
                problem = error.args
                break
            for dataset in sorted(rows.sources | rows.consulted) if rows else ():
                self.storage.job.reads.setdefault(dataset, FROM_SQL)
            return rows
        code, message = problem
        if code == "W_SQL_NOT_PARSED" and has_placeholder(sql):
            code, message = "W_DYNAMIC_SQL", "a part of the SQL is known only at run time"
        self.storage.job.report(code, f"{message}: {statements.excerpt(sql)}", request.at)
        return None

    def _use(self, match: re.Match[str], dialect: str | None) -> None:
        *outer, name = table_parts(match["name"])
        kind = fold(match["kind"] or "").strip()
        is_database = kind in ("database", "catalog") or (
            not kind and not outer and not match["path"] and dialect in _USES_DATABASES
        )
        self._used["database" if is_database else "schema"] = name
        if outer:
            self._used["database"] = outer[-1]
