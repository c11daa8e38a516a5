"""Makes our macros and views answer on every cursor, wherever the history is and whatever is in use."""

from __future__ import annotations

from typing import NamedTuple

from lineage_db import functions
from lineage_db.engine.catalog import HISTORY_SCHEMA
from lineage_db.text.names import fold, literal, quote
from lineage_db.text.tokens import Token, tokenize


class Mention(NamedTuple):
    """A macro call, or the name of the history's schema."""

    token: Token
    is_qualified: bool
    #: For a call with no `history` argument: where its closing bracket is.
    closes_at: int | None = None
    has_arguments: bool = True


def find_mentions(sql: str) -> tuple[Mention, ...]:
    lowered = sql.lower()
    if HISTORY_SCHEMA not in lowered and not (
        "lineage" in lowered and any(name in lowered for name in functions.macro_names())
    ):
        return ()
    tokens = list(tokenize(sql))
    mentions = []
    for index, token in enumerate(tokens[:-1]):
        name = fold(token.value) if token.kind in ("word", "quoted") else ""
        is_qualified = index > 0 and tokens[index - 1].text == "."
        if name == HISTORY_SCHEMA and tokens[index + 1].text == ".":
            mentions.append(Mention(token, is_qualified))
        elif name in functions.macro_names() and tokens[index + 1].text == "(":
            mentions.append(_call(token, is_qualified, tokens[index + 1 :]))
    return tuple(mentions)


def point_at(sql: str, mentions: tuple[Mention, ...], alias: str) -> str:
    """The same query, reading the history in the database `alias`."""
    insertions = []
    for mention in mentions:
        if not mention.is_qualified:
            is_macro = fold(mention.token.value) != HISTORY_SCHEMA
            insertions.append((mention.token.start, f"{quote(alias)}.{'main.' if is_macro else ''}"))
            if mention.closes_at is not None:
                comma = ", " if mention.has_arguments else ""
                insertions.append((mention.closes_at, f"{comma}history := {literal(alias)}"))
    for position, text in sorted(insertions, reverse=True):
        sql = sql[:position] + text + sql[position:]
    return sql


def _call(name: Token, is_qualified: bool, tokens: list[Token]) -> Mention:
    depth = 0
    for index, token in enumerate(tokens):
        depth += {"(": 1, ")": -1}.get(token.keyword, 0)
        if depth == 0:
            return Mention(name, is_qualified, token.start, tokens[index - 1].text not in "(,")
        if (
            depth == 1
            and token.keyword == "HISTORY"
            and tokens[index + 1 :][:1]
            and tokens[index + 1].text in ":="
        ):
            break
    return Mention(name, is_qualified)
