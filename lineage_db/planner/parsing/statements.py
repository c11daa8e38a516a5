"""Reads the clauses that follow a DuckDB statement's head. The parser gets the pieces between them.

sqlglot does not know several of these forms, and the engine shows its parse tree for queries only.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from sqlglot import exp

from lineage_db.planner.parsing.nodes import identifier, table
from lineage_db.planner.parsing.reader import TokenReader
from lineage_db.text.names import quote
from lineage_db.text.statements import DML_WORDS, QUERY_WORDS, Head, classify, read_head

if TYPE_CHECKING:
    from lineage_db.planner.parsing.parser import Parser

_WRITES = (*DML_WORDS, "COPY", "TRUNCATE")
_QUERIES = (*QUERY_WORDS, "WITH", "(")
_INSPECTIONS = ("SUMMARIZE", "DESCRIBE", "SHOW")
_MAY_WRITE = r"\b(insert|update|delete|merge|copy|truncate)\b"
_MAY_HAVE_TAIL = re.compile(r"conflict|returning|\sdata\b")


class StatementReader(TokenReader):
    """Builds a statement's tree from its clauses."""

    def __init__(self, text: str, parser: Parser) -> None:
        super().__init__(text)
        self._parser = parser

    def statement(self) -> exp.Expr | None:
        if self.at("CREATE"):
            head, rest = read_head(self.rest())
            return StatementReader(rest, self._parser)._create(head)
        if self.at("(") and classify(self.text).streams:  # Only ORDER BY and LIMIT can follow the brackets.
            return StatementReader(self.bracketed(), self._parser).statement()
        if self.keyword() in (*_WRITES, *_QUERIES, *_INSPECTIONS):
            return self._body()
        return None

    def _inner(self, text: str) -> exp.Expr:
        return StatementReader(text, self._parser)._body()

    def _body(self) -> exp.Expr:
        """A query or a write, after any CTEs, which may write too."""
        ctes = None
        if self.at("WITH") and re.search(_MAY_WRITE, self.text.lower()):
            if self._parser.refusal is None:
                ctes = self._ctes()
            else:
                self._parser.skipped_ctes = self.until(*_WRITES)
        verb = self.keyword()
        if self.accept("COPY"):
            tree = self._copy()
        elif verb in _WRITES:
            head, rest = read_head(self.rest())
            tree = getattr(StatementReader(rest, self._parser), f"_{verb.lower()}")(head)
        else:
            tree = self._parser.query(self.rest())
            tree = exp.Subquery(this=tree) if ctes else tree
        if ctes:
            tree.set("with_", ctes)
        return tree

    def _ctes(self) -> exp.Expr | None:
        """Each CTE that writes is parsed apart, and put in the place of a stand-in."""
        pieces = [self.take().text]
        writes: list[exp.Expr | None] = []
        while True:
            pieces.append(self.until("AS"))
            self.expect("AS")
            self.accept("NOT")
            self.accept("MATERIALIZED")
            text = self.bracketed()
            may_write = TokenReader(text).keyword() in (*_WRITES, "WITH") and re.search(
                _MAY_WRITE, text.lower()
            )
            writes.append(self._inner(text) if may_write else None)
            pieces.append("AS (SELECT 1)" if may_write else f"AS ({text})")
            if not self.accept(","):
                break
            pieces.append(",")
        query = self._parser.query(" ".join(pieces) + " SELECT 1").copy()
        clause: exp.Expr | None = query.args.get("with_")
        if clause is None:
            raise self.unexpected()
        for cte, write in zip(clause.expressions, writes, strict=True):
            if write is not None:
                cte.set("this", write)
        return clause

    def _create(self, head: Head) -> exp.Expr | None:
        kind, modifiers, _, parts = head
        if kind == "TRIGGER":
            return self._trigger()
        if kind not in ("TABLE", "VIEW"):
            return None
        columns = [self._column_definition(text) for text in self.listed()] if self.at("(") else []
        temporary = [exp.TemporaryProperty()] if head.is_temporary else []
        tree = exp.Create(
            kind=kind,
            this=exp.Schema(this=table(parts), expressions=list(filter(None, columns))),
            properties=exp.Properties(expressions=temporary),
        )
        self.until("AS")
        if self.accept("AS"):
            text = self._query_text("WITH")
            if "RECURSIVE" in modifiers:
                name, listed = quote(parts[-1]), ", ".join(quote(c.name) for c in columns if c)
                text = f"WITH RECURSIVE {name} ({listed}) AS ({TokenReader(text).until()}) FROM {name}"
            tree.set("expression", self._inner(text))
            tree.meta["query"] = text
        return tree

    def _column_definition(self, text: str) -> exp.ColumnDef | None:
        reader = StatementReader(text, self._parser)
        if reader.keyword() in ("CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN"):
            return None
        column = exp.ColumnDef(this=identifier(reader.name()))
        reader.until("AS")
        if reader.accept("AS") and reader.at("("):
            computed = exp.ComputedColumnConstraint(this=self._parser.expression(reader.bracketed()))
            column.set("constraints", [computed])
        return column

    def _query_text(self, *words: str) -> str:
        """A query, up to the clause of the statement that may follow it."""
        if self._parser.refusal is not None or not _MAY_HAVE_TAIL.search(self.text.lower()):
            return self.rest()
        return self.until(*words, stop=self._at_tail)

    def _at_tail(self) -> bool:
        if self.at("WITH"):
            return self.at("WITH", "NO", "DATA") or (self.at("WITH", "DATA") and self.peek(2) is None)
        return self.at("RETURNING") or (self.at("ON", "CONFLICT") and self.keyword(2) in ("(", "DO", "ON"))

    def _target(self, name: tuple[str, ...], *followers: str) -> exp.Table:
        """A table with its alias. `followers` are the keywords that may come next, and are no alias."""
        target = table(name)
        if self.accept("AS") or (followers and self.at_name() and self.keyword() not in followers):
            target.set("alias", exp.TableAlias(this=identifier(self.name())))
        return target

    def _column_list(self) -> list[exp.Expr]:
        self.expect("(")
        names: list[exp.Expr] = []
        while not self.accept(")"):
            names.append(identifier(self.name()))
            self.accept(",")
        return names

    def _by_name(self) -> bool:
        return not self.accept("BY", "POSITION") and self.accept("BY", "NAME")

    def _insert(self, head: Head) -> exp.Expr:
        target = self._target(head.name)
        by_name = self._by_name()
        has_list = (
            self.at("(")
            and self.keyword(1) != "("
            and (self.keyword(2) in (",", ")") or self.keyword(1) not in _QUERIES)
        )
        tree = exp.Insert(this=exp.Schema(this=target, expressions=self._column_list() if has_list else []))
        tree.set("by_name", by_name or self._by_name())
        tree.set("alternative", "REPLACE" if "REPLACE" in head.modifiers else None)
        if not self.accept("DEFAULT", "VALUES"):
            tree.set("expression", self._inner(self._query_text("ON", "RETURNING")))
        if self.accept("ON", "CONFLICT"):
            self.until("DO")
            if self.accept("DO", "UPDATE", "SET"):
                assignments = self._assignments("WHERE", "RETURNING")
                tree.set("conflict", exp.OnConflict(expressions=assignments, where=self._where("RETURNING")))
        return self._returning(tree)

    def _update(self, head: Head) -> exp.Expr:
        target = self._target(head.name, "SET")
        self.expect("SET")
        tree = exp.Update(this=target, expressions=self._assignments("FROM", "WHERE", "RETURNING"))
        if self.accept("FROM"):
            tree.set("from_", exp.From(this=self._parser.from_clause(self.until("WHERE", "RETURNING"))))
        tree.set("where", self._where("RETURNING"))
        return self._returning(tree)

    def _delete(self, head: Head) -> exp.Expr:
        tree = exp.Delete(this=self._target(head.name, "USING", "WHERE", "RETURNING"))
        if self.accept("USING"):
            tree.set("using", [self._parser.from_clause(self.until("WHERE", "RETURNING"))])
        tree.set("where", self._where("RETURNING"))
        return self._returning(tree)

    def _truncate(self, head: Head) -> exp.Expr:
        return exp.Delete(this=self._target(head.name))

    def _merge(self, head: Head) -> exp.Expr:
        tree = exp.Merge(this=self._target(head.name, "USING"))
        self.expect("USING")
        # The source may be a join, so the merge's own condition is the last before WHEN.
        first = last = self.position
        while self.until("ON", "USING", "WHEN") and self.keyword() in ("ON", "USING"):
            last = self.position
            self.take()
        self.position = last
        tree.set("using", self._parser.from_clause(self.since(first)))
        if self.accept("USING"):
            tree.set("using_cond", self._column_list())
        else:
            self.expect("ON")
            tree.set("on", self._parser.expression(self.until("WHEN")))
        whens = []
        while self.accept("WHEN"):
            when = exp.When(matched=not self.accept("NOT"))
            self.expect("MATCHED")
            when.set("source", not self.accept("BY", "TARGET") and self.accept("BY", "SOURCE"))
            if self.accept("AND"):
                when.set("condition", self._parser.expression(self.until("THEN")))
            self.expect("THEN")
            when.set("then", self._merge_action())
            self.until("WHEN", "RETURNING")
            whens.append(when)
        tree.set("whens", exp.Whens(expressions=whens))
        return self._returning(tree)

    def _merge_action(self) -> exp.Expr:
        verb = self.take().keyword
        if verb == "UPDATE":
            if self.accept("SET") and not self.accept("*"):
                return exp.Update(expressions=self._assignments("WHEN", "RETURNING"))
            return exp.Update(expressions=[exp.Star()], by_name=self._by_name())
        if verb != "INSERT" or self.accept("DEFAULT", "VALUES"):
            return exp.var(verb)
        by_name = self._by_name()
        columns = exp.Tuple(expressions=self._column_list()) if self.at("(") else None
        if not self.accept("VALUES"):
            return exp.Insert(this=exp.Star(), by_name=by_name)
        return exp.Insert(
            this=columns, expression=exp.Tuple(expressions=list(map(self._value, self.listed())))
        )

    def _copy(self) -> exp.Expr:
        tree = exp.Copy()
        if self.at("("):
            text = tree.meta["query"] = self.bracketed()
            tree.set("this", exp.Subquery(this=self._inner(text)))
        elif self.at("FROM", "DATABASE"):
            return exp.Copy()
        else:
            tree.set(
                "this",
                exp.Schema(
                    this=table(self.dotted_name()), expressions=self._column_list() if self.at("(") else []
                ),
            )
        tree.set("kind", self.take().keyword == "FROM")
        if self.at("("):
            path = self._parser.expression(self.bracketed())
        elif self.at_name():
            path = exp.Literal.string(".".join(self.dotted_name()))
        else:
            path = self._parser.expression(self.take().text)
        tree.set("files", [path])
        self.accept("WITH")
        tree.set("params", self._copy_options())
        return tree

    def _copy_options(self) -> list[exp.Expr]:
        """Each option with its value, if that is one token. Brackets and commas are optional."""
        options: list[exp.Expr] = []
        bracketed = self.accept("(")
        while self.peek() and not self.at(")"):
            name = exp.var(self.name())
            if bracketed:
                text = self.until(",")
                self.accept(",")
            else:
                self.accept("AS")
                text = self.take().text if (token := self.peek()) and token.kind == "string" else ""
            value = TokenReader(text)
            single = value.peek() is not None and value.peek(1) is None
            options.append(
                exp.CopyParameter(this=name, expression=exp.Literal.string(value.name()) if single else None)
            )
        return options

    def _trigger(self) -> exp.Expr:
        """As a CREATE whose `meta` holds the event, its columns, and the names for the changed rows."""
        tree = exp.Create(kind="TRIGGER")
        self.until("INSERT", "UPDATE", "DELETE")
        tree.meta["event"] = self.take().keyword
        tree.meta["columns"] = columns = []
        while self.accept("OF") or self.accept(","):
            columns.append(self.name())
        self.expect("ON")
        self.dotted_name()
        tree.meta["tables"] = tables = []
        self.accept("REFERENCING")
        while self.accept("NEW", "TABLE", "AS") or self.accept("OLD", "TABLE", "AS"):
            tables.append(self.name())
        tree.meta["per_row"] = self.accept("FOR", "EACH", "ROW")
        self.accept("FOR", "EACH", "STATEMENT")
        tree.set("expression", self._body())
        return tree

    def _assignments(self, *ends: str) -> list[exp.Expr]:
        assignments: list[exp.Expr] = []
        while self.peek() and self.keyword() not in ends:
            columns = exp.Tuple(expressions=self._column_list()) if self.at("(") else identifier(self.name())
            self.expect("=")
            text = self.until(
                ",", *ends, stop=lambda: not (self.at("FROM") and self.keyword(-1) == "DISTINCT")
            )
            assignments.append(exp.EQ(this=columns, expression=self._value(text)))
            if not self.accept(","):
                break
        return assignments

    def _value(self, text: str) -> exp.Expr:
        return exp.var("DEFAULT") if text.upper() == "DEFAULT" else self._parser.expression(text).copy()

    def _where(self, *ends: str) -> exp.Expr | None:
        return exp.Where(this=self._parser.expression(self.until(*ends))) if self.accept("WHERE") else None

    def _returning(self, tree: exp.Expr) -> exp.Expr:
        self.until("RETURNING")
        if self.accept("RETURNING"):
            query = self._parser.query(f"SELECT {self.until()}")
            tree.set(
                "returning",
                exp.Returning(expressions=query.expressions if isinstance(query, exp.Select) else [query]),
            )
        return tree
