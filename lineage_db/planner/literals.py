"""Which of a statement's literals shaped its plan, so that the plan can be reused for other values.

A literal is free only if it is known to be: the tree holds it exactly as it was written, and nothing
has read it. So one that a parser took for a name, respelled or dropped needs no rule of its own.
"""

from __future__ import annotations

from collections import Counter

from sqlglot import exp

from lineage_db.text.literals import shaped, value_of
from lineage_db.text.names import literal

#: Finding the free literals of a longer statement would cost more than it is likely to save.
_MAX_LENGTH = 50_000
#: sqlglot rewrites the literals in these, and adds some.
_REWRITTEN = (exp.Interval, exp.DataTypeParam)


class Literals:
    """The literals of one statement, each known by its value: a string's contents, or a number's text."""

    def __init__(self, sql: str) -> None:
        self._sql = sql
        self._all_fixed = False
        self._fixed: set[str] = set()
        self._written: set[str] = set()

    def compare(self, tree: exp.Expr | None) -> None:
        """Hold the statement's text against its tree, before anything has changed that."""
        if len(self._sql) > _MAX_LENGTH:
            self.fix_all()
            return
        balance = Counter((text, value_of(text)) for text in shaped(self._sql).literals)
        self._written = {value for _, value in balance}
        for node in _literals_in(tree) if tree and balance else ():
            value = node.name
            balance[literal(value) if node.is_string else value, value] -= 1
            if isinstance(node.parent, _REWRITTEN):
                self._fixed.add(value)
        self._fixed.update(value for (_, value), surplus in balance.items() if surplus)

    def fix(self, node: exp.Expr) -> None:
        """Note that the plan depends on the literals in a tree."""
        if self._written:
            self._fixed.update(found.name for found in _literals_in(node))

    def fix_values(self, values: frozenset[str] | None) -> None:
        """Take over what `fixed` gave for another reading of the statement."""
        self._all_fixed |= values is None
        self._fixed |= values or set()

    def fix_all(self) -> None:
        self._all_fixed = True

    def fixed(self) -> frozenset[str] | None:
        """None if any literal may have shaped the plan."""
        return None if self._all_fixed else frozenset(self._fixed & self._written)


def _literals_in(tree: exp.Expr) -> list[exp.Literal]:
    """Like `find_all`, which is slow since it makes a generator for each node."""
    found, pending = [], [tree]
    for node in pending:
        if isinstance(node, exp.Literal):
            found.append(node)
        elif not isinstance(node, exp.Identifier):
            for child in node.args.values():
                if isinstance(child, exp.Expr):
                    pending.append(child)
                elif isinstance(child, list):
                    pending += [item for item in child if isinstance(item, exp.Expr)]
    return found
