"""The keyword arguments that `connect` and `wrap` add to DuckDB's, and what they switch on."""

from __future__ import annotations

import os
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypedDict, cast

if TYPE_CHECKING:
    from lineage_db.engine import compat
    from lineage_db.engine.cache import CatalogCache
    from lineage_db.engine.databases import Database
    from lineage_db.recording.privacy import StatementText
    from lineage_db.recording.recorder import Recorder

_TEXT_MODES = ("full", "blank", "none")
_SERVER_SCHEMES = ("postgresql://", "postgres://")
_TRUE = ("1", "true", "yes", "on")


class Options(TypedDict, total=False):
    """Each defaults to the environment variable of its name: LINEAGE_DB_HISTORY and so on."""

    #: Another DuckDB file, or a PostgreSQL URL, to keep the lineage in.
    history: str | os.PathLike[str] | None
    #: What is kept of the SQL: "full", "blank" (without literals) or "none".
    statement_text: Literal["full", "blank", "none"] | None
    #: Also record which columns SELECTs use.
    record_reads: bool | None
    #: Also send OpenLineage events: True for the official client's own configuration, or a client.
    openlineage: Any
    #: The OpenLineage namespace of the database's tables, in place of `duckdb://` and its absolute path.
    namespace: str | None
    #: False leaves pandas, polars and Arrow alone. True follows them in full on Python 3.11 too.
    frames: bool | None


class Settings:
    """The options of one connection, checked, with the environment's defaults filled in."""

    def __init__(self, options: Options, *, attaches_late: bool = False) -> None:
        """`attaches_late` leaves a `history=` file alone until an in-memory database needs it."""
        if unknown := set(options) - set(Options.__annotations__):
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")

        def given(name: str) -> Any:
            value = cast(dict[str, Any], options).get(name)
            return os.environ.get(f"LINEAGE_DB_{name.upper()}") if value is None else value

        def switch(name: str) -> Any:
            value = given(name)
            return value.lower() in _TRUE if isinstance(value, str) else value

        history = os.fspath(given("history") or "")
        if history and not history.startswith(_SERVER_SCHEMES):
            history = os.path.realpath(os.path.expanduser(history))  # as DuckDB reports a path
        self.history = history or None
        self.statement_text: StatementText = given("statement_text") or "full"
        if self.statement_text not in _TEXT_MODES:
            raise ValueError(
                f"statement_text must be one of {', '.join(_TEXT_MODES)}, not {self.statement_text!r}"
            )
        self.record_reads = bool(switch("record_reads"))
        self.openlineage = switch("openlineage")
        self.namespace = given("namespace") or None
        if not isinstance(self.namespace, str | None):
            raise TypeError(f"namespace must be a string, not {type(self.namespace).__name__}")
        self.frames = None if given("frames") in (None, "") else bool(switch("frames"))
        self._attaches_late = attaches_late

    @property
    def has_extensions(self) -> bool:
        return bool(self.record_reads or self.openlineage)

    def make_recorder(
        self, cursor: compat.Connection, cache: CatalogCache, main: Database, instance: str
    ) -> Recorder:
        """Chooses the backend."""
        from lineage_db.recording.recorder import Recorder

        if self.history and self.history.startswith(_SERVER_SCHEMES):
            from lineage_db.recording.postgres.address import Address, state_folder
            from lineage_db.recording.postgres.backend import PostgresBackend
            from lineage_db.recording.postgres.replica import Replica

            address = Address(self.history)
            replica = Replica(main, state_folder(address), instance)
            replica.namespace = self.namespace
            return Recorder(
                cursor, cache, replica, self.statement_text, partial(PostgresBackend, address, replica, cache)
            )
        from lineage_db.recording.local import LocalBackend
        from lineage_db.recording.location import HistoryLocation, default_path

        location = HistoryLocation(main, self.history or default_path(main), instance)
        location.namespace = self.namespace
        is_late = (self._attaches_late and main.location is None) or (
            not self.history and not location.is_embedded
        )
        return Recorder(
            cursor,
            cache,
            location,
            self.statement_text,
            partial(LocalBackend, location, attaches_late=is_late),
        )

    def extend(self, recorder: Recorder) -> None:
        """Connections to one file share a recorder, so a feature that one of them asks for is on for all."""
        if self.record_reads:
            from lineage_db.answers.reads import ReadRecorder

            recorder.extension("reads", partial(ReadRecorder, recorder))
        if self.openlineage:
            from lineage_db.exports.live import Emitter

            recorder.extension("openlineage", partial(Emitter, recorder, self.openlineage))
