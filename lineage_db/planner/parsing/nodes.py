"""Builds the sqlglot nodes for names."""

from __future__ import annotations

from collections.abc import Sequence

from sqlglot import exp


def identifier(name: str) -> exp.Identifier:
    return exp.Identifier(this=name, quoted=not name.isidentifier() or name.lower() == "all")


def dotted(first: exp.Expr, parts: Sequence[str]) -> exp.Expr:
    for part in parts:
        first = exp.Dot(this=first, expression=identifier(part))
    return first


def column(parts: Sequence[str]) -> exp.Expr:
    """A Column holds four parts. Any more follow as dots."""
    head = dict(zip(("this", "table", "db", "catalog"), map(identifier, reversed(parts[:4])), strict=False))
    return dotted(exp.Column(**head), parts[4:])


def table(parts: Sequence[str], function: exp.Expr | None = None) -> exp.Table:
    """A table's name, or a table function's under its qualifier."""
    names: list[exp.Expr] = [*map(identifier, parts), *filter(None, [function])]
    if len(names) > 3:
        names = [*names[:2], exp.Dot.build(names[2:])]
    return exp.Table(**dict(zip(("this", "db", "catalog"), reversed(names), strict=False)))


def aliased(node: exp.Expr, name: str | None) -> exp.Expr:
    return exp.Alias(this=node, alias=identifier(name)) if name else node
