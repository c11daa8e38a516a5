"""Column lineage, from each form in which producers send it, in one form."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from lineage_db.exports.openlineage.facets import FIELD_MARK
from lineage_db.model import Subtype
from lineage_db.service.events.values import Json, Name, mapping, name_in, objects, prose, word

#: These decide which rows are written. The other subtypes make up values.
_STEERING = (Subtype.JOIN, Subtype.FILTER, Subtype.GROUP_BY, Subtype.SORT)
#: For an INDIRECT transformation whose subtype we do not know.
OTHER = "OTHER"


class ReportedFlow(NamedTuple):
    source: Name
    #: None for the dataset as a whole; so too `target_column`.
    column: str | None = None
    target_column: str | None = None
    #: None when the producer does not say.
    subtype: str | None = None
    masking: bool = False
    expression: str | None = None

    @property
    def steers(self) -> bool:
        return self.subtype in _STEERING or self.subtype == OTHER


@dataclass(frozen=True)
class Feed:
    """What flows into one dataset."""

    flows: tuple[ReportedFlow, ...]
    columns: tuple[str, ...]
    #: It names all the sources, so that the run's other inputs are none.
    is_complete: bool


def from_column_lineage(facet: Json, at: str) -> Feed:
    return _feed(facet, at, "dataset", "inputFields", (), is_complete=False)


def from_lineage(entry: Json, at: str, through_job: tuple[ReportedFlow, ...] = ()) -> Feed:
    return _feed(entry, at, "inputs", "inputs", through_job, is_complete=True)


def from_job_lineage(facet: Json, at: str) -> dict[Name, Feed]:
    """A source that is the job itself stands for the datasets that feed the job."""
    entries = objects(facet.get("entries"), f"{at}.entries")
    own = tuple(
        ReportedFlow(flow.source)
        for where, entry in entries
        if _is_job(entry) and "name" not in entry
        for flow in from_lineage(entry, where).flows
    )
    feeds: dict[Name, Feed] = {}
    for where, entry in entries:
        if not _is_job(entry):
            target, feed = name_in(entry, "dataset", where), from_lineage(entry, where, own)
            if known := feeds.get(target):
                feed = Feed(known.flows + feed.flows, known.columns + feed.columns, True)
            feeds[target] = feed
    return feeds


def _is_job(item: Json) -> bool:
    return item.get("type") == "JOB"


def is_field(item: object) -> bool:
    """Whether this is a part of our own event that repeats a column or a flow for a field within it."""
    return isinstance(item, dict) and item.get(FIELD_MARK) is True


def _feed(
    facet: Json,
    at: str,
    whole_key: str,
    column_key: str,
    through_job: tuple[ReportedFlow, ...],
    *,
    is_complete: bool,
) -> Feed:
    fields = mapping(facet.get("fields"), f"{at}.fields")
    fields = {name: entry for name, entry in fields.items() if not is_field(entry)}
    groups: list[tuple[str | None, Json, Any, str]] = [(None, {}, facet.get(whole_key), f"{at}.{whole_key}")]
    for column, entry in fields.items():
        where = f"{at}.fields.{prose(column) or ''}"
        entry = mapping(entry, where)
        groups.append((word(column, where), entry, entry.get(column_key), f"{where}.{column_key}"))
    flows: list[ReportedFlow] = []
    for target_column, entry, items, where in groups:
        for place, item in objects(items, where):
            if is_field(item):
                continue
            if not _is_job(item):
                flows += _flows(item, place, target_column, entry, needs_field=not is_complete)
            elif "name" not in item:
                flows += through_job
    return Feed(tuple(dict.fromkeys(flows)), tuple(fields), is_complete)


def _flows(
    item: Json, at: str, target_column: str | None, entry: Json, *, needs_field: bool
) -> Iterator[ReportedFlow]:
    source = name_in(item, "dataset", at)
    has_field = item.get("field") is not None or (needs_field and target_column is not None)
    column = word(item.get("field"), f"{at}.field") if has_field else None
    transformations = objects(item.get("transformations"), f"{at}.transformations")
    for _, transformation in transformations or [("", _legacy(entry))]:
        subtype: str | None = str(transformation.get("subtype")).upper()
        if subtype not in Subtype.__members__:
            subtype = OTHER if str(transformation.get("type")).upper() == "INDIRECT" else None
        if column and not target_column and subtype not in _STEERING:
            # A column that bears on the whole dataset gives values to no column.
            subtype = subtype if subtype in (Subtype.WINDOW, Subtype.CONDITIONAL) else OTHER
        masking, expression = transformation.get("masking") is True, prose(transformation.get("description"))
        yield ReportedFlow(source, column, target_column, subtype, masking, expression)


def _legacy(entry: Json) -> Json:
    """The older form describes each output column once, as IDENTITY or MASKED."""
    kind = str(entry.get("transformationType")).upper()
    return {
        "subtype": Subtype.TRANSFORMATION if kind == "MASKED" else kind,
        "masking": kind == "MASKED",
        "description": entry.get("transformationDescription"),
    }
