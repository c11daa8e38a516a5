"""The SQL behind a query, which may be a `Statement` object."""

from __future__ import annotations

import weakref
from typing import TYPE_CHECKING, Any

import duckdb

from lineage_db.capture.reading import read_statements
from lineage_db.capture.session import Session
from lineage_db.engine import compat
from lineage_db.errors import log_errors
from lineage_db.wrapper.registry import Method, hook

if TYPE_CHECKING:
    from lineage_db.text.statements import Statement

_WRITING_TYPES = ("CREATE", "INSERT", "UPDATE", "DELETE", "MERGE_INTO", "COPY")

#: 1.5 makes several objects of a statement with a PIVOT, with no text or a wrong one. These are right.
_texts: weakref.WeakKeyDictionary[duckdb.Statement, str] = weakref.WeakKeyDictionary()


def statements_of(session: Session, query: object) -> tuple[Statement, ...]:
    """Call it only for a query that is about to run."""
    if isinstance(query, str):
        return read_statements(query)
    if not isinstance(query, duckdb.Statement):
        return ()
    if query in _texts:
        return read_statements(_texts[query])
    from lineage_db.text.statements import Verb

    found, type_name = read_statements(query.query)[-1:], query.type.name
    fits = any(statement.verb is Verb.WRITE or statement.kind.startswith(type_name) for statement in found)
    if type_name in _WRITING_TYPES and not fits:
        session.note_unseen("UNPARSED_SQL", "a Statement object came without its whole text")
        return ()
    return found


@hook(*(() if compat.IS_2 else ("extract_statements",)))
def _extract(plain: Method, session: Session, con: compat.Connection, query: Any) -> Any:
    statements = plain(con, query)
    if not all(statement.query for statement in statements):
        with log_errors("follow Statement objects"):
            texts = [
                text for whole in read_statements(query) for text in _texts_of(whole, plain(con, whole.sent))
            ]
            _texts.update(list(zip(statements, texts, strict=True)))
    return statements


def _texts_of(whole: Statement, parts: list[duckdb.Statement]) -> list[str]:
    """The statement itself comes after its preparations, and all may stand in a transaction."""
    if len(parts) > 2 and parts[0].type.name == parts[-1].type.name == "TRANSACTION":
        return ["BEGIN", *_texts_of(whole, parts[1:-1]), "COMMIT"]
    return [*[""] * (len(parts) - 1), whole.sent]
