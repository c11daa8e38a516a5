"""A session, with what only the Python side of a connection knows: its jobs, and its relations."""

from __future__ import annotations

import os
from collections.abc import Mapping
from threading import get_ident

from lineage_db.connection.capture import Capture
from lineage_db.connection.family import Family
from lineage_db.connection.job_scope import JobScope
from lineage_db.connection.profiles import ProfileKeeper
from lineage_db.connection.python_sources import PythonCatalog, PythonSources
from lineage_db.connection.session import Session
from lineage_db.engine import compat
from lineage_db.history.events import Job
from lineage_db.text.statements import Statement


class ClientSession(Session):
    def __init__(
        self, family: Family, parent: ClientSession | None = None, environ: Mapping[str, str] = os.environ
    ) -> None:
        """`parent` is the session of the connection that this is a cursor of."""
        self.jobs: JobScope = JobScope(parent.jobs if parent else None, environ)
        #: The thread that opened the connection, or last made a relation on it.
        self.thread = get_ident()
        self.python = PythonSources()
        self.profiles: ProfileKeeper | None = None
        super().__init__(family, is_root=parent is None)

    @property
    def job(self) -> Job | None:
        return self.jobs.current()

    @job.setter
    def job(self, job: Job | None) -> None:
        self.jobs.named[:] = [job] if job else []

    def capture(self, con: compat.Connection, statement: Statement) -> Capture:
        capture = super().capture(con, statement)
        # A view looks its variables up at each use, and a SELECT that writes is planned after its call.
        sees_variables = statement.kind != "CREATE_VIEW" and not statement.streams
        capture.catalog = PythonCatalog(
            con, self.recorder, self.python, private=self.has_private_routines, sees_variables=sees_variables
        )
        return capture
