"""What events add up to. Each field is a least or greatest value, so their order makes no difference."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Any, TypedDict

from lineage_db.history.records import Record
from lineage_db.service.events.facets import DELETED
from lineage_db.service.events.values import Json, Name

#: The start of the scope of every edge that comes from an event.
SCOPE = "openlineage:"


class Claim(TypedDict):
    """The run whose edges are those of a scope."""

    #: [has it surely written, when, run_id]. The greatest wins.
    rank: list[Any]
    job_id: str | None
    #: While these two stay the same, a later run only moves the edges' time.
    signature: str
    edges: list[str]


class RunSummary(TypedDict):
    id: str
    state: str
    created_us: int
    updated_us: int
    started_us: int | None
    ended_us: int | None


class JobDefinition(TypedDict):
    rank: list[Any]
    version: str
    inputs: list[str]
    outputs: list[str]


@dataclass(eq=False)
class Subject(Record):
    namespace: str
    name: str
    created_us: int
    updated_us: int
    facets: dict[str, list[Any]] = field(default_factory=dict)

    def note(self, first_us: int, last_us: int, key: str | None, gists: Json) -> None:
        """Events from `first_us` to `last_us` named it, with the facets stored under `key`."""
        self.created_us, self.updated_us = min(self.created_us, first_us), max(self.updated_us, last_us)
        for name, gist in gists.items():
            if name not in self.facets or self.facets[name][:2] < [last_us, key or ""]:
                self.facets[name] = [last_us, key or "", gist]

    def identity(self) -> Name:
        return Name(self.namespace, self.name, self.record_key)

    def gist(self, facet: str) -> Any:
        return (self.facets[facet][2] or None) if facet in self.facets else None

    def facet_keys(self) -> dict[str, str]:
        return {name: key for name, (_, key, gist) in self.facets.items() if key and gist is not DELETED}


@dataclass(eq=False)
class EventJob(Subject):
    """Among its `facets`, without a key, is `PARENT`."""

    TABLE = "lineage_jobs"
    latest_run: RunSummary | None = None
    definition: JobDefinition | None = None
    declaration: Claim | None = None

    def dbt_node(self) -> str | None:
        """If dbt-ol reported it, the `unique_id` of the model or snapshot that it builds."""
        if node := self.gist("dbt_node"):
            return None if self.name.endswith(".test") else str(node)
        # Without that facet: DATABASE.SCHEMA.PACKAGE.MODEL, and what the command adds.
        named = re.fullmatch(
            r"[^.]+\.[^.]+\.(\w+\.\w+(?:\.v\w+)?)(?:\.build\.run|(?:\.build)?\.(snapshot))?", self.name
        )
        return named and f"{named[2] or 'model'}.{named[1]}"


#: Its gist is the id of the job's parent.
PARENT = " parent"


@dataclass(eq=False)
class Dataset(Subject):
    TABLE = "lineage_datasets"
    address: str | None = None
    alias_of: list[Any] | None = None
    declared: list[Any] | None = None
    #: By scope.
    claims: dict[str, Claim] = field(default_factory=dict)

    def last_write(self) -> list[Any] | None:
        """[time, run_id] of the last run that has surely written it."""
        ranks = [claim["rank"] for claim in self.claims.values() if claim["job_id"]]
        return max((rank[1:] for rank in ranks if rank[0]), default=None)


@dataclass(eq=False)
class Label(Record):
    TABLE = "lineage_labels"
    kind: str
    name: str
    created_us: int
    updated_us: int
    properties: Json = field(default_factory=dict)
