"""One event -> its row of `lineage_events`, and the sets of facets that the row points at."""

from __future__ import annotations

import json
import marshal
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypedDict

from lineage_db.history.ids import derive
from lineage_db.history.records import Record
from lineage_db.recording.privacy import TEXT_LIMIT, StatementText, storable_text
from lineage_db.service.events import facets, values
from lineage_db.service.events.facets import Meaning
from lineage_db.service.events.values import EventError, Json, Name
from lineage_db.text.redact import may_hold_secret, scrub_json
from lineage_db.text.redact.values import MAX_DEPTH

RUN, JOB, DATASET = "RUN", "JOB", "DATASET"
EVENT_TYPES = ("START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER")
#: Every input may feed every output.
MAX_PAIRS = 50_000

_PARTS = frozenset(("eventTime", "eventType", "run", "job", "inputs", "outputs", "dataset"))
#: The Python client's third argument is `outputFacets`, so these often end up there.
_DATASET_FACETS = frozenset(("schema", "columnLineage", "lineage"))
_CACHED_SIZE = 16_000
_encode = json.JSONEncoder(separators=(",", ":"), sort_keys=True, check_circular=False).encode


class DatasetUse(TypedDict):
    dataset_id: str
    namespace: str
    name: str
    facets: str | None
    #: `inputFacets` or `outputFacets`.
    usage_facets: str | None


@dataclass(eq=False)
class EventRow(Record):
    TABLE = "lineage_events"
    kind: str
    event_type: str | None
    event_us: int
    run_id: str
    job_id: str | None
    job_namespace: str | None
    job_name: str | None
    streaming: bool
    parent_run_id: str | None
    parent_job_id: str | None
    envelope: str | None
    run_facets: str | None
    job_facets: str | None
    inputs: list[DatasetUse]
    outputs: list[DatasetUse]
    written: list[str]


class Parsed(NamedTuple):
    row: EventRow
    #: JSON text, by key.
    facets: dict[str, str]


def parse(event: Any, mode: StatementText = "full") -> Parsed:
    """Raises `EventError`."""
    return _Parser(mode).parse(values.mapping(event, "the event", required=True))


def parent_of(run_facets: Json) -> tuple[str, Name] | None:
    """The parent's run id and job. Old Airflow producers call the facet `parentRun`."""
    at = "run.facets.parent"
    facet = values.mapping(run_facets.get("parent") or run_facets.get("parentRun"), at)
    if not facet:
        return None
    run_id = values.run_id(values.mapping(facet.get("run"), f"{at}.run").get("runId"), f"{at}.run.runId")
    return run_id, values.name_in(values.mapping(facet.get("job"), f"{at}.job"), "job", f"{at}.job")


def _kind(event: Json) -> str:
    declared = str(event.get("schemaURL")).rpartition("/")[2]
    if declared == "RunEvent" or event.get("run") is not None:
        return RUN
    if declared == "DatasetEvent" or (event.get("job") is None and "dataset" in event):
        return DATASET
    return JOB if declared == "JobEvent" or (event.get("eventType") is None and "job" in event) else RUN


class _Parser:
    def __init__(self, mode: StatementText) -> None:
        self._mode = mode
        self._texts: dict[str, str] = {}

    def parse(self, event: Json) -> Parsed:
        kind, time_us = _kind(event), values.instant(event.get("eventTime"), "eventTime")
        envelope = self._keep({key: event[key] for key in event.keys() - _PARTS}, "the event")
        row = EventRow(
            "", kind, None, time_us, "", None, None, None, False, None, None, envelope, None, None, [], [], []
        )
        if kind == RUN:
            self._read_run(event, row)
        if kind == DATASET:
            dataset = values.mapping(event.get("dataset"), "dataset", required=True)
            row.outputs = [self._use(dataset, "dataset", "outputFacets")]
        else:
            self._read_job(event, row)
        row.written = list(dict.fromkeys((*(use["dataset_id"] for use in row.outputs), *row.written)))
        if len(row.inputs) * len(row.outputs) > MAX_PAIRS:
            raise EventError("inputs", f"and outputs make more than {MAX_PAIRS} pairs")
        uses = [(u["dataset_id"], u["facets"], u["usage_facets"]) for u in (*row.inputs, *row.outputs)]
        said = (row.event_type, time_us, row.run_id, row.job_id, envelope, row.run_facets, row.job_facets)
        row.record_key = derive(*said, len(row.inputs), uses)
        row.run_id = row.run_id or row.record_key
        return Parsed(row, self._texts)

    def _read_run(self, event: Json, row: EventRow) -> None:
        run = values.mapping(event.get("run"), "run", required=True)
        row.run_id = values.run_id(run.get("runId"), "run.runId")
        if (event_type := event.get("eventType")) is not None:
            row.event_type = str(event_type).upper()
            if row.event_type not in EVENT_TYPES:
                raise EventError("eventType", f"must be one of {', '.join(EVENT_TYPES)}")
        row.run_facets = self._keep(run.get("facets"), "run.facets")
        if row.run_facets and (parent := parent_of(run["facets"])):
            row.parent_run_id, row.parent_job_id = parent[0], parent[1].id

    def _read_job(self, event: Json, row: EventRow) -> None:
        job = values.mapping(event.get("job"), "job", required=True)
        row.job_namespace, row.job_name, row.job_id = values.name_in(job, "job", "job")
        row.job_facets = self._keep(job.get("facets"), "job.facets")
        meaning = self._meaning(facets.of_job, row.job_facets, "job")
        row.streaming = meaning.gists.get("jobType") == "STREAMING"
        row.written = [target.id for target in meaning.targets or ()]
        inputs, outputs = (values.objects(event.get(key), key) for key in ("inputs", "outputs"))
        row.inputs = [self._use(dataset, at, "inputFacets") for at, dataset in inputs]
        row.outputs = [self._use(dataset, at, "outputFacets") for at, dataset in outputs]

    def _use(self, dataset: Json, at: str, usage: str) -> DatasetUse:
        namespace, name, key = values.name_in(dataset, "dataset", at)
        given, of_use = dataset.get("facets"), dataset.get(usage)
        if isinstance(of_use, dict) and (misplaced := of_use.keys() & _DATASET_FACETS):
            given = {name: of_use[name] for name in misplaced} | values.mapping(given, f"{at}.facets")
        own = self._keep(given, f"{at}.facets")
        self._meaning(facets.of_dataset, own, at)
        usage_facets = self._keep(of_use, f"{at}.{usage}")
        return {
            "dataset_id": key,
            "namespace": namespace,
            "name": name,
            "facets": own,
            "usage_facets": usage_facets,
        }

    def _meaning(self, read: Callable[[str], Meaning], key: str | None, owner: str) -> Meaning:
        try:
            return read(self._texts[key]) if key else facets.NOTHING
        except EventError as error:
            raise error.under(f"{owner}.facets") from None

    def _keep(self, value: Any, at: str) -> str | None:
        if not values.mapping(value, at):
            return None
        try:
            # This is several times quicker to make than JSON, and most sets have been seen before.
            packed = marshal.dumps(value, 2)
            key, text = (
                _stored(packed, self._mode) if len(packed) < _CACHED_SIZE else _store(value, self._mode)
            )
        except (RecursionError, ValueError):
            raise EventError(at, f"is nested more than {MAX_DEPTH} deep") from None
        self._texts[key] = text
        return key


@lru_cache(maxsize=8192)
def _stored(packed: bytes, mode: StatementText) -> tuple[str, str]:
    return _store(marshal.loads(packed), mode)


def _store(value: Json, mode: StatementText) -> tuple[str, str]:
    """The key and the text of a set of facets."""
    text = _encode(value)
    may_be_deep = text.count("{") + text.count("[") > MAX_DEPTH
    if mode != "full" or may_be_deep or len(text) > TEXT_LIMIT or '"query"' in text or may_hold_secret(text):
        text = _encode(scrub_json(value, partial(storable_text, mode=mode)))
    return derive(text), text
