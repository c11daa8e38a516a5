"""Names the job and run behind statements."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from lineage_db.connection.access import Handle
from lineage_db.connection.hooks import SESSIONS


class JobMethods(Handle):
    @contextmanager
    def job(self, name: str, *, namespace: str | None = None, run_id: str | None = None) -> Iterator[str]:
        """Name the job behind the statements inside, on this connection and its cursors. Gives the run's id.

        The run is a child of the one around it. A `run_id` that is no UUID stands for one derived from it.
        """
        for what, value in (("name", name), ("namespace", namespace), ("run_id", run_id)):
            if (value is not None or what == "name") and not (isinstance(value, str) and value.strip()):
                raise ValueError(f"a job's {what} must be a string that is not empty, not {value!r}")
        scope = SESSIONS[id(self._con)].jobs
        job = scope.child_run(name, namespace, run_id)
        scope.named.append(job)
        try:
            yield str(job.run_id)
        finally:
            scope.named.remove(job)
