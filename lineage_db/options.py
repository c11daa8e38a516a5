"""The keyword arguments that `connect` and `wrap` add to DuckDB's, and what they switch on."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, TypedDict, cast, get_args

from lineage_db.engine.catalog import Facts
from lineage_db.engine.databases import Database
from lineage_db.recording import site
from lineage_db.recording.privacy import StatementText
from lineage_db.recording.recorder import Recorder

_SERVER_SCHEMES = ("postgresql://", "postgres://")
_TRUE = ("1", "true", "yes", "on")


class Options(TypedDict, total=False):
    """Each defaults to the environment variable of its name: LINEAGE_DB_HISTORY and so on."""

    #: Another DuckDB file, or a PostgreSQL URL, to keep the lineage in.
    history: str | os.PathLike[str] | None
    #: What is kept of the SQL: "full", "blank" (without literals) or "none".
    statement_text: StatementText | None
    #: Also record which columns SELECTs use.
    record_reads: bool | None
    #: Also send OpenLineage events: True for the official client's own configuration, or a client.
    openlineage: Any


class Settings:
    def __init__(self, options: Options, environ: Mapping[str, str] = os.environ) -> None:
        if unknown := set(options) - set(Options.__annotations__):
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")

        def given(name: str) -> Any:
            value = cast(dict[str, Any], options).get(name)
            return environ.get(f"LINEAGE_DB_{name.upper()}") if value is None else value

        def switch(name: str) -> Any:
            value = given(name)
            return value.lower() in _TRUE if isinstance(value, str) else value

        self.environ = environ
        history = os.fspath(given("history") or "")
        self.history = (
            history if history.startswith(_SERVER_SCHEMES) else site.absolute(history) if history else None
        )
        self.text: StatementText = given("statement_text") or "full"
        if self.text not in get_args(StatementText):
            raise ValueError(
                f"statement_text must be one of {', '.join(get_args(StatementText))}, not {self.text!r}"
            )
        self.record_reads = bool(switch("record_reads"))
        self.openlineage = switch("openlineage")

    def make_recorder(self, main: Database, facts: Facts) -> Recorder:
        if self.history and self.history.startswith(_SERVER_SCHEMES):
            from lineage_db.shared.recorder import SharedRecorder

            return SharedRecorder(main, self.history, facts, self.text)
        return Recorder(main, self.history, facts, self.text)

    def extend(self, recorder: Recorder) -> None:
        """Connections to one file share a recorder, so a feature that one of them asks for is on for all."""
        if self.record_reads and "reads" not in recorder.extensions:
            from lineage_db.answers.reads import ReadRecorder

            recorder.extend("reads", ReadRecorder(recorder))
        if self.openlineage and "openlineage" not in recorder.extensions:
            from lineage_db.exports.live import Emitter

            recorder.extend("openlineage", Emitter(recorder, self.openlineage))
