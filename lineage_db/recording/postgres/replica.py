"""A copy of the server's records in a hidden DuckDB database, which the usual macros read.

It holds only what the server has committed, so it can be thrown away at any time. It is kept between
runs, and a process takes the first copy that no other is using.
"""

from __future__ import annotations

import itertools
import json
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import duckdb

from lineage_db.engine import compat
from lineage_db.engine.databases import Database
from lineage_db.errors import warn
from lineage_db.history import schema, tables
from lineage_db.history.events import Origin
from lineage_db.history.ids import derive
from lineage_db.history.records import Change
from lineage_db.history.store import LogRow, Store
from lineage_db.recording import file_locks, location
from lineage_db.recording.postgres import naming
from lineage_db.recording.postgres.address import this_host
from lineage_db.text.files import render
from lineage_db.text.names import literal

#: On the server the team's settings are records of this table.
SETTINGS = "lineage_meta"
#: The settings that describe a copy's own tables and macros.
_OWN_SETTINGS = ("format_version", "definitions", "macros")
#: With a container after it, a setting that `resolve/sql/objects.sql` reads.
_SHOWN = "shown "
#: Changes are applied all at once up to this much JSON, and a first load in steps of it.
_STEP = 32_000_000
_MAX_COPIES, _UNUSED_SECONDS = 64, 30 * 86_400


class Replica(location.HistoryLocation):
    is_shared = True

    def __init__(self, main: Database, place: Path, instance: str) -> None:
        super().__init__(main, None, instance)
        self.without_journal = f"no journal can be kept in {place}, so undelivered lineage is in memory only"
        self._host = this_host()
        self.path, self.is_embedded, self.can_be_written = None, False, True
        self.is_durable = True
        self._folder = place
        self._alias: str | None = None
        self._claim: file_locks.FileLock | None = None
        self._position: int | None = None
        #: The DuckDB databases that have been attached here. Only those can be DETACHED.
        self._seen: set[str] = set()
        self._presented: object = None

    @property
    def waiting_folder(self) -> str:
        return str(self._folder)

    def origin(self, session: str, databases: dict[str, Database]) -> Origin:
        return Origin(session, self.instance, None, self._host, *self._chosen_namespace())

    def store(self, cursor: compat.Connection, databases: dict[str, Database]) -> Store:
        self._alias = self._alias or self._attach(cursor)
        return Store(cursor, self._alias)

    def position(self, store: Store) -> int:
        """The server's version that this is a copy of; 0 for none."""
        if self._position is None:
            self._position = int(location.set_up(store).get("position", 0))
        return self._position

    def apply(self, store: Store, rows: Iterable[LogRow], version: int) -> None:
        """Take in all that changed between the position and `version`."""
        for step, is_last in _steps(rows):
            with store.transaction():
                # A table that we do not know is a later release's.
                store.write_rows([row for row in step if row[1] in tables.record_tables()])
                settings = {
                    key: json.loads(text)["value"] if text else None
                    for _, table, key, text in step
                    if table == SETTINGS
                }
                # A load that stops half-way is a copy of no version.
                store.set({**settings, "position": version if is_last else None})
            self._position = version if is_last else 0

    def clear(self, store: Store) -> None:
        with store.transaction():
            for table in schema.all_tables():
                kept = f"WHERE setting NOT IN {_OWN_SETTINGS}" if table == SETTINGS else ""
                store.run(f"DELETE FROM {store.schema}.{table} {kept}")
        self._position, self._presented = 0, None

    def see(self, databases: Mapping[str, Database], origin: Origin) -> None:
        own = (database for database in databases.values() if database.type == "duckdb")
        self._seen.update(naming.container_of(database, origin) for database in own)

    def present(self, store: Store, databases: Mapping[str, Database], origin: Origin, main: str) -> bool:
        """Set the settings by which the macros and the ledger see the records from this process.

        Returns whether any changed.
        """
        state = (self._position, dict(databases), main)
        if state == self._presented:
            return False
        self.see(databases, origin)
        recorded = store.run(render("recording/postgres/sql/databases", schema=store.schema))
        here = {naming.container_of(db, origin): db.alias for db in databases.values() if db.type != "duckdb"}
        away = {key: alias for key, alias in recorded if key not in self._seen and key not in here}
        detached = [alias for key, alias in recorded if key in self._seen]
        shown = here | naming.distinct_names(away, (*databases, *detached))
        stored = store.settings()
        wanted = {
            **{name: None for name in stored if name.startswith(_SHOWN)},
            **{_SHOWN + container: name for container, name in shown.items()},
            "home_alias": main,
        }
        if changed := {name: value for name, value in wanted.items() if stored.get(name) != value}:
            with store.transaction():
                store.set(changed)
        self._presented = state
        return bool(changed)

    def team_settings(self, settings: Mapping[str, object]) -> list[Change]:
        """Those of a batch's settings that belong on the server."""
        return [
            Change(SETTINGS, name, None if value is None else {"value": str(value)})
            for name, value in settings.items()
            if name != "applied_us"
        ]

    def close(self, cursor: compat.Connection) -> None:
        if self._alias:
            compat.run(cursor, f"DETACH {self._alias}")
        if self._claim:
            self._claim.release()

    def _attach(self, cursor: compat.Connection) -> str:
        alias = next(name for name in _aliases() if not _is_attached(cursor, name))
        try:
            path = self._claim_file()
            try:
                location.attach_hidden(cursor, str(path), alias)
            except (duckdb.IOException, duckdb.SerializationException):
                file_locks.remove(path, Path(f"{path}.wal"))  # damaged
                location.attach_hidden(cursor, str(path), alias)
        except (OSError, duckdb.Error) as error:
            warn("no copy of the shared history can be kept on disk, so this process loads all of it", error)
            location.attach_hidden(cursor, ":memory:", alias)
        return alias

    def _claim_file(self) -> Path:
        file_locks.create_folder(self._folder)
        self._remove_unused()
        kind = derive(duckdb.__version__, tables.FORMAT_VERSION, tables.record_tables())[:8]
        for number in range(_MAX_COPIES):
            path = self._folder / f"replica_{kind}_{number}.duckdb"
            with suppress(OSError):
                self._claim = file_locks.FileLock(path.with_suffix(".lock"))
                return path
        raise OSError(f"no file in {self._folder} can be locked")

    def _remove_unused(self) -> None:
        for path in self._folder.glob("replica_*.duckdb"):
            with suppress(OSError):
                if path.stat().st_mtime < time.time() - _UNUSED_SECONDS:
                    claim = file_locks.FileLock(path.with_suffix(".lock"))
                    file_locks.remove(Path(f"{path}.wal"), path)
                    claim.release()


def _aliases() -> Iterator[str]:
    """Views that a user makes over the history name the first, so it is the same in every run."""
    yield location.ELSEWHERE
    yield from (f"{location.ELSEWHERE}_{number}" for number in itertools.count(2))


def _is_attached(cursor: compat.Connection, alias: str) -> bool:
    """A hidden database is listed nowhere."""
    try:
        compat.run(cursor, f"SELECT 1 FROM pragma_metadata_info({literal(alias)}) LIMIT 0")
    except duckdb.Error:
        return False
    return True


def _steps(rows: Iterable[LogRow]) -> Iterator[tuple[list[LogRow], bool]]:
    step: list[LogRow] = []
    size = 0
    for row in rows:
        if size > _STEP:
            yield step, False
            step, size = [], 0
        step.append(row)
        size += len(row[3])
    yield step, True
