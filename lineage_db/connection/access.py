"""How the packages above the wrapper reach a connection's history. None of this is public."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from lineage_db.connection import hooks
from lineage_db.connection.session import Session
from lineage_db.engine import compat
from lineage_db.errors import LineageError
from lineage_db.history.events import Action, Event, Job
from lineage_db.recording.backlog import Entry
from lineage_db.recording.privacy import storable_text

if TYPE_CHECKING:
    from lineage_db.history.ledger.batch import Batch


class Handle:
    """The base of the groups of methods that make up `con.lineage`."""

    def __init__(self, con: compat.Connection) -> None:
        self._con = con
        self._session = session_of(con)


def session_of(con: compat.Connection) -> Session:
    session = hooks.SESSIONS.get(id(con))
    if session is None or session.family.is_closed:
        raise LineageError("this connection records no lineage: it is closed, or lineage_db did not open it")
    return session


def report(
    con: compat.Connection,
    kind: str,
    actions: Iterable[Action],
    *,
    job: Job | None = None,
    sql: str | None = None,
) -> None:
    """Record one event that is no statement of this connection. It is in the journal on return."""
    session = session_of(con)
    event = Event(session.origin, kind, tuple(actions), storable_text(sql, session.family.text), job)
    session.recorder.record([Entry(event)], session.family.keeper)


@contextmanager
def editing(con: compat.Connection, *, every_view: bool = False) -> Iterator[Batch]:
    """Flush, and in the same transaction write what the block saves in `batch.workspace`."""
    session = session_of(con)
    require_writable(session)
    with session.recorder.editing(session.family.keeper, every_view=every_view) as batch:
        yield batch


def require_writable(session: Session) -> None:
    if not session.recorder.site.can_be_written:
        raise LineageError("the history is read-only: open the database for writing, or pass history=")
