"""Plans the SELECTs that were counted, and adds them to the stored readers."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypedDict

import duckdb

from lineage_db.answers.past_catalog import PastCatalog
from lineage_db.engine import compat
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.errors import warn
from lineage_db.history.events import Event
from lineage_db.history.ids import derive
from lineage_db.history.ledger import columns
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.ledger.writes import Writer
from lineage_db.history.records import Record
from lineage_db.model import ObjectKind, Source
from lineage_db.planner import plan_read
from lineage_db.recording.privacy import storable_text
from lineage_db.text.literals import shaped
from lineage_db.text.names import fold, literal
from lineage_db.text.tokens import tokenize

if TYPE_CHECKING:
    from lineage_db.answers.reads import CountedRead

_READ_NO_ROWS = ("DESC", "DESCRIBE", "EXPLAIN", "SHOW")


class Use(TypedDict):
    """A column that a reader uses. With no column, it stands for the object's rows."""

    object_id: str
    column_id: str | None
    steers: bool


@dataclass(eq=False)
class Reader(Record):
    """The SELECTs of one job that use the same columns; or a dbt test or exposure, counted 0 times."""

    TABLE = "lineage_read_records"
    job_namespace: str | None
    job_name: str | None
    query_text: str | None
    sources: list[Use]
    gap_codes: list[str]
    read_count: int
    first_us: int
    last_us: int


def save_readers(batch: Batch, reads: Sequence[CountedRead]) -> None:
    # A cursor of its own can take each read's search path, and a failure there does not abort the flush.
    with compat.cursor(batch.catalog.con) as side:
        readers = list(_readers(batch, side, reads))
    batch.load_keys(Reader, (reader.record_key for reader in readers))
    for reader in readers:
        if known := batch.get(Reader, reader.record_key):
            reader = replace(
                max(known, reader, key=lambda each: each.last_us),
                read_count=known.read_count + reader.read_count,
                first_us=min(known.first_us, reader.first_us),
            )
        batch.save(reader)


def _readers(batch: Batch, side: compat.Connection, reads: Sequence[CountedRead]) -> Iterator[Reader]:
    """Queries that differ only in their literals are planned once."""
    planned: dict[Hashable, Reader | None] = {}
    for read in reads:
        job = read.job and (read.job.namespace, read.job.name)
        key = (shaped(read.sql).shape, read.search_path, job, read.change_count, read.keeps_text)
        if key in planned:
            reader = planned[key]
        else:
            reader, is_general = _plan(batch, side, read)
            if is_general:
                planned[key] = reader
        if reader:
            yield replace(reader, read_count=read.count, first_us=read.first_us, last_us=read.last_us)


def _plan(batch: Batch, side: compat.Connection, read: CountedRead) -> tuple[Reader | None, bool]:
    """The reader, unless the query reads nothing of the user's; and whether other literals give the same."""
    first = next(tokenize(read.sql), None)
    if first is None or first.keyword in _READ_NO_ROWS:
        return None, True
    catalog = PastCatalog(LiveCatalog(side, batch.catalog.cache), batch, read.first_us)
    try:
        compat.run(side, f"SET search_path = {literal(read.search_path)}")
        plan = plan_read(read.sql, catalog, read.parameters)
        uses = [
            use
            for source in plan.sources
            if source.relation.kind == ObjectKind.STAGE or source.relation.catalog in batch.aliases
            for use in _uses(batch, catalog, source, read)
        ]
    except duckdb.Error:  # its database was detached, or its schema dropped
        return _reader(read, [], {"UNKNOWN_RELATION"}), False
    except Exception as error:
        warn("could not tell what a SELECT reads", error)
        return _reader(read, [], {"INTERNAL_ERROR"}), False
    codes = {gap.code for gap in plan.gaps}
    is_general = plan.fixed_literals == frozenset() and not plan.uses_parameters
    return _reader(read, uses, codes) if uses or codes else None, is_general


def _uses(batch: Batch, catalog: PastCatalog, source: Source, read: CountedRead) -> Iterator[Use]:
    steers = {step.column: True for step in source.steering} | {edge.source: False for edge in source.columns}
    if source.relation in catalog.recalled:
        object_id, ids = catalog.recalled[source.relation]
    else:
        writer = Writer(batch, Event(batch.origin, "SELECT", (), time_us=read.first_us))
        node = writer.observe(source.relation, steers)
        object_id, ids = node.record_key, columns.ids(node)
    yield Use(object_id=object_id, column_id=None, steers=True)
    for column, only_steers in steers.items():
        yield Use(object_id=object_id, column_id=ids.get(fold(column.name)), steers=only_steers)


def _reader(read: CountedRead, uses: list[Use], codes: set[str]) -> Reader:
    def order(use: Any) -> tuple[str, ...]:
        return tuple(map(str, use.values()))

    namespace, name = (read.job.namespace, read.job.name) if read.job else (None, None)
    uses = sorted(uses, key=order)
    key = derive("reader", namespace, name, list(map(order, uses)), sorted(codes))
    text = storable_text(read.sql, "blank" if read.keeps_text else "none")
    return Reader(key, namespace, name, text, uses, sorted(codes), 0, 0, 0)
