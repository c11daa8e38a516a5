"""Makes our macros and views answer on every cursor, wherever the history is and whatever is in use."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import duckdb

from lineage_db.capture.reading import may_read_lineage
from lineage_db.engine import compat
from lineage_db.own_objects import HISTORY_SCHEMA, is_own, macro_names
from lineage_db.text.names import fold, literal, quote
from lineage_db.text.statements import Statement, Verb
from lineage_db.text.tokens import Token, tokenize

if TYPE_CHECKING:
    from lineage_db.capture.session import Session


class Mention(NamedTuple):
    """A macro call, or the schema of one of the history's tables and views."""

    token: Token
    is_qualified: bool
    #: For a call with no `history` argument: where its closing bracket is.
    closes_at: int | None = None
    has_arguments: bool = True
    #: For the schema: the table or view that follows it.
    table: str = ""


def prepare_lineage_query(session: Session, con: compat.Connection, statement: Statement) -> str:
    """The text to run. If the statement reads lineage, the history is first brought up to date."""
    sql, recorder = statement.sent, session.group.recorder_if_open
    if statement.verb is Verb.EXECUTE and (prepared := session.prepared.get(fold(statement.name[-1]))):
        if find_mentions(prepared.text):
            session.history_alias()
    elif not _is_own(statement.name) and (mentions := _of_ours(session, con, find_mentions(sql))):
        if statement.kind in ("CREATE_VIEW", "CREATE_MACRO", "CREATE_FUNCTION"):
            session.recorder.note_lineage_reader(fold(statement.name[-1]))
        alias = session.history_alias()
        try:
            is_current = session.catalog(con).search_path()[-1][0] == alias
        except duckdb.Error:
            return sql  # the query is about to fail for the same reason
        return sql if is_current else point_at(sql, mentions, alias)
    elif recorder and recorder.lineage_readers.intersection(re.findall(r"[^\s.,;()\"]+", fold(sql))):
        session.history_alias()
    return sql


def _of_ours(session: Session, con: compat.Connection, mentions: tuple[Mention, ...]) -> tuple[Mention, ...]:
    """Without those of a user's table that has the name of one of ours."""

    def is_users(mention: Mention) -> bool:
        with suppress(duckdb.Error):
            found = mention.table and session.catalog(con).locate((HISTORY_SCHEMA, mention.table))
            return bool(found and found.catalog_type != "system")
        return False

    return tuple(mention for mention in mentions if mention.is_qualified or not is_users(mention))


def _is_own(name: tuple[str, ...]) -> bool:
    return len(name) > 1 and is_own(fold(name[-2]), fold(name[-1]))


def find_mentions(sql: str) -> tuple[Mention, ...]:
    if not may_read_lineage(sql):
        return ()
    tokens = list(tokenize(sql))
    mentions = []
    for index, token in enumerate(tokens[:-1]):
        name = fold(token.value) if token.kind in ("word", "quoted") else ""
        is_qualified = index > 0 and tokens[index - 1].text == "."
        after = tokens[index + 1 : index + 3]
        if name == HISTORY_SCHEMA and after[0].text == "." and is_own(name, fold(after[-1].value)):
            mentions.append(Mention(token, is_qualified, table=after[-1].value))
        elif name in macro_names() and tokens[index + 1].text == "(":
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
