"""What stands in a tree for text that could not be read."""

from __future__ import annotations

from itertools import islice
from typing import TypeAlias

from sqlglot import exp

from lineage_db.planner.gaps import GapCode
from lineage_db.planner.limits import MAX_TOKENS
from lineage_db.planner.parsing.reader import TokenReader
from lineage_db.text.names import fold
from lineage_db.text.tokens import tokenize

_ENDS_FROM = ("SELECT", "WHERE", "GROUP", "HAVING", "QUALIFY", "WINDOW", "ORDER", "UNION", "EXCEPT")


#: The compiled build of sqlglot allows no node types of our own.
Unparsed: TypeAlias = exp.Command


def unparsed(code: GapCode, message: str, text: str = "") -> Unparsed:
    """Its `meta` says why, and lists the dotted names in `text` that stand where a relation would."""
    node = Unparsed(this="...")
    node.meta.update(code=code, message=message, tables=_named_tables(text))
    return node


def _named_tables(text: str) -> tuple[tuple[str, ...], ...]:
    """The names after FROM, JOIN and a FROM clause's commas, other than those of CTEs and functions."""
    reader = TokenReader(text, islice(tokenize(text), MAX_TOKENS))
    names: dict[tuple[str, ...], None] = {}
    ctes = set()
    in_from = [False]
    previous = ""
    while reader.peek():
        if reader.peek(1) and reader.keyword(1) == "AS" and reader.keyword(2) in ("(", "MATERIALIZED", "NOT"):
            ctes.add((fold(reader.name()),))
        keyword = reader.take().keyword
        if keyword in "([{" and keyword:
            in_from.append(False)
        elif keyword in ")]}" and keyword and len(in_from) > 1:
            in_from.pop()
        elif keyword in _ENDS_FROM or (keyword == "FROM" and previous != "DISTINCT"):
            in_from[-1] = keyword == "FROM"
        if in_from[-1] and keyword in ("FROM", "JOIN", ",") and reader.at_name():
            parts = reader.dotted_name()
            if reader.keyword() != "(":
                names[parts] = None
        previous = keyword
    return tuple(parts for parts in names if tuple(map(fold, parts)) not in ctes)
