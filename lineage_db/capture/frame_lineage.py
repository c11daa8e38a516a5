"""The lineage of what followed frames are written to: a statement's target, or a library's file."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from lineage_db.capture import fetch_plans
from lineage_db.capture.frame_origins import Fetched
from lineage_db.capture.python_rows import IN_MEMORY_SOURCE, note_files
from lineage_db.catalog import Catalog
from lineage_db.engine import compat
from lineage_db.engine.decorators import CatalogDecorator
from lineage_db.errors import log_errors
from lineage_db.frames.bridge import UNFOLLOWED, Read, as_relation, bridge
from lineage_db.frames.files import Written
from lineage_db.frames.following import Followed
from lineage_db.frames.trace import File, Origin, Result
from lineage_db.history.events import Wrote
from lineage_db.model import (
    Column,
    ColumnEdge,
    Gap,
    LineageKind,
    ObjectKind,
    QueryLineage,
    Relation,
    Source,
    Target,
)
from lineage_db.recording.pending import Pending
from lineage_db.text.names import fold

if TYPE_CHECKING:
    from lineage_db.capture.session import Session


def without_frames(
    lineage: QueryLineage, frames: Mapping[str, Followed], session: Session, con: compat.Connection
) -> QueryLineage:
    """A lineage as it may be stored, with each frame's sources in place of the frame."""
    traces = {name: found.trace for name, found in frames.items()}
    return session.policy.apply(bridge(lineage, traces, _Origins(session, con)))


def note_file(written: Written, session: Session, con: compat.Connection) -> None:
    """Record that a library has written a frame to a file, which no transaction can take back."""
    from lineage_db.capture.writes import note_objects

    frame = as_relation("frame", written.names)
    columns = frame.columns or ()
    stage = replace(session.catalog(con).stage(written.file.path), columns=columns)
    source = Source(frame, tuple(ColumnEdge(column, column) for column in columns))
    target = Target(stage, (source,), written=columns, replaces=not written.appends)
    frames = {"frame": Followed(written.names, written.trace)}
    lineage = without_frames(QueryLineage(LineageKind.DML, (target,)), frames, session, con)
    note_files(lineage)
    if any(each.sources or each.possible for each in lineage.targets):
        note_objects(session, lineage)
        event = session.event("COPY", (Wrote(lineage),))
        event.sql = None if session.group.statement_text == "none" else f"-- {written.call}"
        session.recorder.record([Pending(event)])


class _Origins:
    """What frames' origins read, as a write through one connection can name it."""

    def __init__(self, session: Session, con: compat.Connection) -> None:
        self._session, self._con = session, con
        self._reads: dict[object, Read] = {}

    def everything(self) -> Iterable[Relation]:
        return fetch_plans.possible_sources(self._session, self._con)

    def read(self, origin: Origin, columns: Iterable[str]) -> Read:
        if isinstance(origin, File):
            stage = self._session.catalog(self._con).stage(origin.path)
            edges = tuple(ColumnEdge(Column(name), Column(name)) for name in columns)
            return Read((Source(stage, edges),), {edge.source.name: edge.source.name for edge in edges})
        fetched = origin.query
        assert isinstance(fetched, Fetched)
        key = fetched if fetched.frames else (fetched.fetch, origin.names, origin.is_by_name)
        if key not in self._reads:
            self._reads[key] = _unknown("the query behind a frame could not be traced", self.everything())
            with log_errors("trace the query behind a frame"):
                self._reads[key] = self._planned(origin, fetched)
        return self._reads[key]

    def _planned(self, origin: Result, fetched: Fetched) -> Read:
        session, con = fetched.session(), fetched.con()
        if fetched.log is self._session.group.fetches:
            if fetched.is_private and session is not self._session:
                return _unknown("a frame came from another connection's temporary objects", self.everything())
            return self._read(origin, self._lineage(fetched, self._session, self._con))
        if session is None or con is None or session.group.is_closed or fetched.is_private:
            return _unknown("a frame came from another database, which is closed")
        with compat.cursor(con) as side:
            lineage = self._lineage(fetched, session, side)
        if not all(
            self._can_name(source.relation) for target in lineage.targets for source in target.sources
        ):
            return _unknown("a frame came from another database, which this one cannot name")
        return self._read(origin, lineage)

    def _can_name(self, relation: Relation) -> bool:
        """Whether a table of another connection's database keeps its meaning in this one's history."""
        if relation.kind == ObjectKind.STAGE or relation.catalog_type == "frame":
            return True
        ours = self._session.catalog(self._con).databases().get(fold(relation.catalog))
        return relation.location is not None and (ours is None or ours.location == relation.location)

    def _lineage(self, fetched: Fetched, session: Session, con: compat.Connection) -> QueryLineage:
        text = self._session.group.statement_text
        return fetch_plans.lineage_of(
            fetched.fetch, session, con, text, lambda inner: _WithFrames(inner, fetched)
        )

    def _read(self, origin: Result, lineage: QueryLineage) -> Read:
        assert isinstance(origin.query, Fetched)
        lineage = bridge(lineage, {name: each.trace for name, each in origin.query.frames.items()}, self)
        if not lineage.targets:
            return _unknown("the query behind a frame could not be traced", self.everything())
        (target,) = lineage.targets
        names = [column.name for column in target.written]
        if len(names) == len(origin.names) and not origin.is_by_name:
            columns = {str(position): name for position, name in enumerate(names)}
        else:
            known = {fold(name): name for name in names}
            columns = {
                str(at): known[fold(name)] for at, name in enumerate(origin.names) if fold(name) in known
            }
        is_blind = any(gap.code == IN_MEMORY_SOURCE for gap in lineage.gaps)
        return Read(
            target.sources,
            columns,
            lineage.gaps,
            (*target.possible, *(self.everything() if is_blind else ())),
            {each.column: each.expression for each in target.logic if each.expression},
            target.conditions,
        )


def _unknown(message: str, possible: Iterable[Relation] = ()) -> Read:
    return Read(gaps=(Gap(UNFOLLOWED, message),), possible=tuple(possible))


class _WithFrames(CatalogDecorator):
    """The catalog, with the frames and Python relations that a query named when it ran."""

    def __init__(self, inner: Catalog, fetched: Fetched) -> None:
        super().__init__(inner)
        self._fetched = fetched

    def relation(self, parts: tuple[str, ...], inside: Relation | None = None) -> Relation | None:
        found, name = self._inner.relation(parts, inside), parts[-1]
        frame = self._fetched.frames.get(fold(name))
        if frame and len(parts) == 1 and (found is None or fold(name) in self._fetched.registered):
            return as_relation(name, frame.names)
        if found is None and self._fetched.views.get(name):
            return Relation("temp", "main", name, ObjectKind.VIEW, transient=True)
        return found

    def view_definition(self, view: Relation) -> str | None:
        query = self._fetched.views.get(view.name)
        return f"CREATE VIEW v AS {query}" if query else self._inner.view_definition(view)
