"""The SQL behind a query, which may be a `Statement` object."""

from __future__ import annotations

import weakref
from typing import Any

import duckdb

from lineage_db.connection.client_session import ClientSession
from lineage_db.connection.hooks.registry import Method, hook
from lineage_db.connection.scripts import note_unseen
from lineage_db.connection.session import shielded
from lineage_db.connection.steps import Step, read_steps
from lineage_db.engine import compat
from lineage_db.text.statements import Verb

_WRITING_TYPES = ("CREATE", "INSERT", "UPDATE", "DELETE", "MERGE_INTO", "COPY")

#: 1.5 makes several objects of a statement with a PIVOT, with no text or a wrong one. These are right.
_texts: weakref.WeakKeyDictionary[duckdb.Statement, str] = weakref.WeakKeyDictionary()


def steps_of(session: ClientSession, query: object) -> tuple[Step, ...]:
    """Call it only for a query that is about to run."""
    if isinstance(query, str):
        return read_steps(query)
    if not isinstance(query, duckdb.Statement):
        return ()
    if query in _texts:
        return read_steps(_texts[query])
    steps, type_name = read_steps(query.query)[-1:], query.type.name
    fits = any(
        step.statement.verb is Verb.WRITE or step.statement.kind.startswith(type_name) for step in steps
    )
    if type_name in _WRITING_TYPES and not fits:
        note_unseen(session, "UNPARSED_SQL", "a Statement object came without its whole text")
        return ()
    return steps


@hook(*(() if compat.IS_2 else ("extract_statements",)))
def _extract(plain: Method, session: ClientSession, con: compat.Connection, query: Any) -> Any:
    statements = plain(con, query)
    if not all(statement.query for statement in statements):
        with shielded("follow Statement objects"):
            texts = [text for step in read_steps(query) for text in _texts_of(step, plain(con, step.text))]
            _texts.update(list(zip(statements, texts, strict=True)))
    return statements


def _texts_of(step: Step, parts: list[duckdb.Statement]) -> list[str]:
    """The statement itself comes after its preparations, and all may stand in a transaction."""
    if len(parts) > 2 and parts[0].type.name == parts[-1].type.name == "TRANSACTION":
        return ["BEGIN", *_texts_of(step, parts[1:-1]), "COMMIT"]
    return [*[""] * (len(parts) - 1), step.text]
