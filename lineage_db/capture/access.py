"""How the packages above the wrapper reach a connection's history. None of this is public."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from lineage_db.capture.session import SESSIONS, Session
from lineage_db.engine import compat
from lineage_db.errors import LineageError

if TYPE_CHECKING:
    from lineage_db.history.events import Action, Job
    from lineage_db.history.ledger.batch import Batch


def session_of(con: compat.Connection) -> Session:
    session = SESSIONS.get(id(con))
    if session is None or session.group.is_closed:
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
    from lineage_db.recording.pending import Pending
    from lineage_db.recording.privacy import storable_text

    session = session_of(con)
    event = session.event(kind, tuple(actions))
    event.sql, event.job = storable_text(sql, session.group.statement_text), job
    session.recorder.record([Pending(event)])


@contextmanager
def editing(con: compat.Connection, *, every_view: bool = False) -> Iterator[Batch]:
    """Flush, and in the same transaction write what the block saves in the batch."""
    session = session_of(con)
    require_writable(session)
    with session.recorder.edit(every_view=every_view) as batch:
        yield batch


def require_writable(session: Session) -> None:
    if not session.recorder.location.can_be_written:
        raise LineageError("the history is read-only: open the database for writing, or pass history=")
