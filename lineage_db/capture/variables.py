"""SQL variables that a query filled. A statement that uses one may depend on all that the query read."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lineage_db.text.names import fold
from lineage_db.text.tokens import tokenize

if TYPE_CHECKING:
    from lineage_db.capture.fetches import Fetch
    from lineage_db.capture.session import Session


def note_setting(session: Session, sql: str) -> None:
    """A SET or a RESET has run. Most are of no variable."""
    tokens = list(tokenize(sql))
    if len(tokens) < 3 or tokens[0].keyword not in ("SET", "RESET") or tokens[1].keyword != "VARIABLE":
        return
    name, value = fold(tokens[2].value), tokens[4:]
    queries = queries_behind(session, sql)
    if any(token.keyword in ("SELECT", "FROM") for token in value):
        query, job = f"SELECT {sql[value[0].start :]}", session.jobs.current()
        queries += (session.group.fetches.note(query, None, job, session.search_path),)
    session.variables.pop(name, None)
    if queries:
        session.variables[name] = queries


def queries_behind(session: Session, sql: str) -> tuple[Fetch, ...]:
    """The queries that filled the variables which a statement names in `getvariable`."""
    if not session.variables or "getvariable" not in sql.lower():
        return ()
    words = [fold(token.value) for token in tokenize(sql)]
    names = (name for word, name in zip(words, words[2:], strict=False) if word == "getvariable")
    return tuple(dict.fromkeys(query for name in names for query in session.variables.get(name, ())))
