"""The rows of `system_history`, as `sql/tables/` declares them. Times are microseconds since 1970."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, NotRequired, TypedDict

#: The `origin` of an edge from an object that rows of unknown origin may have come from.
POSSIBLE = "possible"
#: The `definition_hash` of a view that does not bind. It equals no real one, so the view is tried again.
BROKEN = "broken"


class Change(NamedTuple):
    """One row of `log_history`: the whole new state of a record, or its tombstone."""

    table: str
    key: str
    #: None deletes it, and text is their JSON. Columns that are left out are NULL.
    fields: dict[str, Any] | str | None


class Period(TypedDict):
    began_us: int
    ended_us: int | None
    #: It merely goes on where the period before left off, as when a table is rebuilt.
    resumed: bool
    name: NotRequired[str]


class EarlierType(TypedDict):
    #: None where it is no longer known.
    type: str | None
    until_us: int


class StoredColumn(TypedDict):
    column_id: str
    name: str
    type: str | None
    #: None while the object has no such column.
    position: int | None
    #: Dropped by ALTER: a later column of the same name is another column.
    retired: bool
    names: list[Period]
    earlier_types: list[EarlierType]


class StoredFlow(TypedDict):
    source_id: str
    target_id: str
    subtype: str | None
    masking: bool
    expression: str | None


class StoredField(TypedDict):
    source_id: str
    source_path: str
    #: None where the field steers.
    target_id: str | None
    target_path: str
    subtype: str | None
    masking: bool
    use: str


class StoredSteering(TypedDict):
    column_id: str
    subtype: str


class Annotation(TypedDict):
    kind: str
    value: str | None
    column_id: str | None
    path: list[str]
    scope: str | None


class SeenLogic(TypedDict):
    slot: str
    hash: str
    #: ONCE; RETURNED after another of its slot; or TAKES_TURNS with others.
    state: str
    #: The last build that it wrote to.
    build: int


class VersionedColumn(TypedDict):
    column_id: str
    expression: str | None
    type: str | None
    change: str | None
    old_expression: str | None
    old_type: str | None


class Vacancy(TypedDict):
    address: str
    since_us: int


@dataclass(eq=False, repr=False)
class Record:
    TABLE: ClassVar[str]
    record_key: str

    def fields(self) -> dict[str, Any]:
        return vars(self)


@dataclass(eq=False, repr=False)
class Node(Record):
    """A table, view or stage, through all its builds and names."""

    TABLE = "lineage_nodes"
    address: str
    container: str
    binding: str
    namespace: str
    catalog_name: str
    catalog_type: str
    location: str | None
    schema_path: list[str]
    object_name: str
    domain: str
    transient: bool = False
    build: int = 1
    built_us: int | None = None
    written_us: int | None = None
    dropped_us: int | None = None
    names: list[Period] = field(default_factory=list)
    vacated: list[Vacancy] = field(default_factory=list)
    columns: list[StoredColumn] = field(default_factory=list)
    depends_on: list[str] = field(default_factory=list)
    definition_hash: str | None = None
    annotations: list[Annotation] = field(default_factory=list)
    statement_hash: str | None = None
    stored_rows: int | None = None
    row_count: int | None = None
    seen_built: bool | None = True
    logic: list[SeenLogic] = field(default_factory=list)

    def meaning(self) -> object:
        """All that the edges of a view over this node depend on."""
        present = [(c["column_id"], c["name"], c["type"]) for c in self.columns if c["position"] is not None]
        return self.record_key, self.domain, self.definition_hash == BROKEN, present


@dataclass(eq=False, repr=False)
class Edge(Record):
    TABLE = "lineage_unresolved"
    source_lineage_key: str
    target_lineage_key: str
    lineage_kind: str
    column_lineage_hash: str = ""
    column_flows: list[StoredFlow] = field(default_factory=list)
    steering_columns: list[StoredSteering] = field(default_factory=list)
    written_columns: list[str] = field(default_factory=list)
    indirect: bool = False
    source_build: int | None = None
    target_build: int | None = None
    ended_us: int | None = None
    periods: list[Period] = field(default_factory=list)
    event_us: int = 0
    query_id: str | None = None
    query_kind: str | None = None
    query_text: str | None = None
    origin: str = "observed"
    confidence: float = 1.0
    scope: str | None = None
    job_namespace: str | None = None
    job_name: str | None = None
    run_id: str | None = None
    counted_columns: list[str] = field(default_factory=list)
    code_file: str | None = None
    code_line: int | None = None
    logic_hash: str | None = None
    logic_us: int | None = None
    text_us: int | None = None
    past_count: int | None = None
    field_flows: list[StoredField] = field(default_factory=list)

    def fields(self) -> dict[str, Any]:
        forward: dict[str, list[str]] = {}
        backward: dict[str, list[str]] = {}
        for source, target in dict.fromkeys((f["source_id"], f["target_id"]) for f in self.column_flows):
            forward.setdefault(source, []).append(target)
            backward.setdefault(target, []).append(source)
        return {**vars(self), "source_to_target_columns": forward, "target_to_source_columns": backward}


@dataclass(eq=False, repr=False)
class PastStatement(Record):
    """What an edge said before a later statement changed it."""

    TABLE = "lineage_past_statements"
    edge_id: str
    logic_us: int
    text_us: int
    ended_us: int
    expressions: list[str | None]
    event_us: int
    query_id: str | None
    query_kind: str | None
    query_text: str | None
    job_namespace: str | None
    job_name: str | None
    run_id: str | None


@dataclass(eq=False, repr=False)
class LogicVersion(Record):
    """One version of the logic that writes an object."""

    TABLE = "lineage_logic_versions"
    object_id: str
    logic_hash: str
    columns: list[VersionedColumn]
    conditions: list[str]
    conditions_hash: str
    slot: str = ""
    number: int = 0
    began_us: int = 0
    old_conditions: list[str] | None = None
    old_conditions_hash: str | None = None
    query_id: str | None = None
    query_kind: str | None = None
    query_text: str | None = None
    job_namespace: str | None = None
    job_name: str | None = None
    run_id: str | None = None


@dataclass(eq=False, repr=False)
class GapRecord(Record):
    TABLE = "lineage_gap_records"
    code: str
    message: str
    object_id: str | None
    column_id: str | None
    query_id: str | None
    event_us: int
    scope: str | None = None


@dataclass(eq=False, repr=False)
class Run(Record):
    """A run of a named job, or a lone statement."""

    TABLE = "lineage_runs"
    job_namespace: str | None
    job_name: str | None
    parent_run_id: str | None
    started_us: int
    ended_us: int
    query_id: str
    query_kind: str
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    state: str | None = None
    error: str | None = None
    rows_written: int | None = None

    def fields(self) -> dict[str, Any]:
        """Each object once. In memory they may repeat, which keeps a long job's flush linear."""
        return {
            **vars(self),
            "inputs": [*dict.fromkeys(self.inputs)],
            "outputs": [*dict.fromkeys(self.outputs)],
        }


@dataclass(eq=False, repr=False)
class NamedStage(Record):
    TABLE = "lineage_named_stages"
    stage_name: str
    prefix: str
