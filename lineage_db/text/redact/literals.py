"""Takes all literals out of SQL, and out of the names that DuckDB gives to expressions with no alias."""

from __future__ import annotations

from collections.abc import Iterable

from lineage_db.text.names import quote
from lineage_db.text.tokens import Token, tokenize

_BLANKS = {"string": "?", "number": "?", "comment": ""}


def blank(sql: str) -> str:
    replaced = []
    for token in tokenize(sql, comments=True):
        if token.kind in _BLANKS:
            replaced.append((token, _BLANKS[token.kind]))
        elif token.kind == "quoted" and holds_string(token.value):
            replaced.append((token, quote(blank(token.value))))
    return splice(sql, replaced)


def holds_string(name: str) -> bool:
    """Whether a name has a string literal in it. The apostrophes of `men's and women's` are none."""
    return "'" in name and any(
        token.kind == "string" and not name[token.start - 1 : token.start].isalnum()
        for token in tokenize(name)
    )


def splice(sql: str, replaced: Iterable[tuple[Token, str]]) -> str:
    pieces, position = [], 0
    for token, text in replaced:
        pieces += [sql[position : token.start], text]
        position = token.end
    return "".join(pieces) + sql[position:]
