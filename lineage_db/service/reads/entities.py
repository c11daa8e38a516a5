"""Datasets and jobs as the API sees them, whether events or the wrapper told of them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, cast

from lineage_db.errors import LineageError
from lineage_db.history.ids import derive
from lineage_db.history.records import Run as StatementRun
from lineage_db.service.ingest.records import Dataset, EventJob, RunSummary, Subject


class NotFound(LineageError):
    def __init__(self, kind: str, name: object) -> None:
        super().__init__(f"{kind} '{name}' not found.")


class Page(NamedTuple):
    limit: int
    offset: int

    @property
    def slice(self) -> slice:
        return slice(self.offset, self.offset + self.limit)


@dataclass(eq=False)
class DatasetNode:
    id: str
    domain: str
    is_dropped: bool
    #: Its own namespace and name, and the facets of all its spellings.
    about: Subject
    written_us: int | None
    tags: list[str]
    #: We follow it ourselves, so our columns are better than any schema facet.
    is_followed: bool
    spellings: list[Dataset] = field(default_factory=list)
    is_hidden: bool = False
    readers: list[JobNode] = field(default_factory=list)
    writers: list[JobNode] = field(default_factory=list)
    #: [time, run id] of the recorded statements that wrote it.
    statement_writes: list[tuple[int, str]] = field(default_factory=list)

    def names(self) -> list[tuple[str, str]]:
        """(namespace, name), the one to show first."""
        own = (self.about.namespace, self.about.name)
        given = [(spelling.namespace, spelling.name) for spelling in self.spellings]
        return list(dict.fromkeys([own, *given])) if self.is_followed or not given else given

    def name_in(self, namespace: str | None) -> tuple[str, str]:
        names = self.names()
        return next((name for name in names if name[0] == namespace), names[0])

    def version(self, run_id: str | None) -> str:
        """None: as it was before any write that we know of."""
        return derive("dataset version", self.id, run_id)

    def current_version(self) -> str:
        return self.version(self.last_writer())

    def last_writer(self) -> str | None:
        """The id of the run that last wrote it."""
        writes = [tuple(w) for s in self.spellings for w in (s.last_write(), s.declared) if w]
        return cast("str | None", max((*writes, *self.statement_writes), default=(0, None))[1])


@dataclass(eq=False)
class JobNode:
    about: EventJob
    #: False for a job that only recorded statements belong to.
    has_events: bool = False
    inputs: dict[DatasetNode, None] = field(default_factory=dict)
    outputs: dict[DatasetNode, None] = field(default_factory=dict)
    #: Oldest first.
    statement_runs: list[StatementRun] = field(default_factory=list)
    parent: JobNode | None = None
    #: `file:line`, for a job that a scan found.
    code_location: str | None = None
    tags: list[str] = field(default_factory=list)
    is_hidden: bool = False

    @property
    def id(self) -> str:
        return self.about.record_key

    def latest_run(self) -> RunSummary | None:
        runs = [*filter(None, [self.about.latest_run]), *map(summary_of, self.statement_runs[-1:])]
        return max(runs, key=lambda run: (run["updated_us"], run["id"]), default=None)

    def version_with(self, inputs: list[str], outputs: list[str]) -> str:
        return derive("job version", self.id, sorted(inputs), sorted(outputs), None)

    def current_version(self) -> str | None:
        if definition := self.about.definition:
            return definition["version"] if definition["rank"][1] else None
        if not self.outputs:
            return None
        return self.version_with([node.id for node in self.inputs], [node.id for node in self.outputs])


class DatasetLink(NamedTuple):
    """A row of `lineage_unresolved`."""

    id: str
    source: DatasetNode
    target: DatasetNode
    indirect: bool
    origin: str
    job_id: str | None
    #: Where a scan found the statement.
    code_file: str | None = None
    code_line: int | None = None


def summary_of(run: StatementRun) -> RunSummary:
    """Only statements that succeed are recorded."""
    return RunSummary(
        id=run.record_key,
        state="COMPLETED",
        created_us=run.started_us,
        updated_us=run.ended_us,
        started_us=run.started_us,
        ended_us=run.ended_us,
    )
