"""The run of a job that the user has named."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from lineage_db.capture.session import Session
from lineage_db.errors import describe, log_errors
from lineage_db.history import clock
from lineage_db.history.events import Job, RunEnded
from lineage_db.recording.pending import Pending


@contextmanager
def running(session: Session, job: Job) -> Iterator[None]:
    """The block's statements belong to the job. Its end is recorded at once, also within a transaction."""
    started_us, failure = clock.now_us(), None
    session.jobs.named.append(job)
    try:
        yield
    except BaseException as error:
        if not (isinstance(error, SystemExit) and not error.code):
            failure = type(error).__name__ if session.group.statement_text == "none" else describe(error)
        raise
    finally:
        session.jobs.named.remove(job)
        recorder = session.group.recorder_if_open
        if recorder is not None and not session.group.is_closed:
            with log_errors("record the end of a job"):
                event = replace(session.event("JOB", (RunEnded(started_us, failure),)), job=job)
                if session.transaction:  # the run's writes come with the commit, and its end must follow them
                    session.submit([Pending(replace(event))])
                recorder.record([Pending(event)])
