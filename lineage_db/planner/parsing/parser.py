"""Chooses how each piece of text is parsed."""

from __future__ import annotations

import json
from functools import cache

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from lineage_db.catalog import Catalog
from lineage_db.planner.gaps import GapCode, UntraceableError
from lineage_db.planner.parsing import plain, rewrites
from lineage_db.planner.parsing.statements import StatementReader
from lineage_db.planner.parsing.unparsed import unparsed


@cache
def dialect_named(name: str) -> sqlglot.Dialect:
    return sqlglot.Dialect.get_or_raise(name)


class Parser:
    """Parses for one plan. Text that cannot be parsed becomes an `Unparsed` node."""

    def __init__(self, catalog: Catalog, dialect: str, *, prefer_engine: bool) -> None:
        self._catalog = catalog
        self._dialect = dialect
        self._prefer_engine = prefer_engine
        self._trees: dict[str, exp.Expr] = {}
        #: When set, only the frame of a statement is read, and this is why.
        self.refusal: UntraceableError | None = None
        #: A WITH clause that was not read for that reason. Its relations are sources all the same.
        self.skipped_ctes = ""
        self.saw_columns = False
        #: Some text was read by sqlglot alone, though it is not standard SQL.
        self.is_unreliable = False
        #: The trees handed out, by their text.
        self.parsed: dict[str, exp.Expr] = {}

    def statement(self, sql: str) -> exp.Expr | None:
        """None for a statement of a kind that has no lineage."""
        if self._dialect != "duckdb":
            return self._foreign(sql)
        sql = rewrites.number_parameters(sql)
        try:
            sql = rewrites.shortened(sql) if self.refusal is None else sql
        except UntraceableError as error:
            self.refusal = error
        return StatementReader(sql, self).statement()

    def query(self, text: str) -> exp.Expr:
        if self.refusal is not None:
            return unparsed(self.refusal.code, self.refusal.message, f"{self.skipped_ctes} {text}")
        if text not in self._trees:
            self.saw_columns |= "columns" in text.lower()
            tree = self._duckdb(text) if self._dialect == "duckdb" else self._foreign(text)
            self._trees[text] = tree or unparsed(GapCode.UNPARSED_SQL, "a query could not be parsed", text)
        self.parsed[text] = self._trees[text]
        return self._trees[text]

    def expression(self, text: str) -> exp.Expr:
        query = self.query(f"SELECT {text}")
        return query.expressions[0] if isinstance(query, exp.Select) else query

    def from_clause(self, text: str) -> exp.Expr:
        """The first item, with the others as its joins."""
        query = self.query(f"SELECT 1 FROM {text}").copy()
        if not isinstance(query, exp.Select):
            return query
        item: exp.Expr = query.args["from_"].this
        item.set("joins", [*(item.args.get("joins") or ()), *(query.args.get("joins") or ())])
        return item

    def _duckdb(self, text: str) -> exp.Expr | None:
        trusted = None if self._prefer_engine else plain.parse_standard(text)
        if tree := trusted or self._by_engine(text):
            return tree
        self.is_unreliable = True
        return plain.parse_anything(text)

    def _by_engine(self, text: str) -> exp.Expr | None:
        from lineage_db.planner.parsing.engine_queries import QueryConverter

        attempts = [text]
        if "pivot" in text.lower():
            attempts = [rewrites.with_static_pivots(text, every_key=every) for every in (False, True)]
        serialized = next(filter(None, map(self._catalog.parse_tree, attempts)), None)
        if serialized is None:
            return None
        try:
            return QueryConverter().query(json.loads(serialized)["statements"][0]["node"])
        except KeyError:
            return unparsed(GapCode.UNSUPPORTED_SYNTAX, "DuckDB's parse tree has a form that is new", text)

    def _foreign(self, sql: str) -> exp.Expr:
        try:
            tree = (
                None
                if self.refusal
                else sqlglot.parse_one(rewrites.shortened(sql), read=dialect_named(self._dialect))
            )
        except SqlglotError:
            tree = None
        if tree is None or isinstance(tree, exp.Command):
            raise self.refusal or UntraceableError(GapCode.UNPARSED_SQL, "the statement could not be parsed")
        return tree
