"""The methods of `con.lineage` that look after the history."""

from __future__ import annotations

import os
from collections.abc import Callable
from datetime import datetime, timedelta

from lineage_db.connection.access import Handle, editing, require_writable
from lineage_db.errors import LineageError
from lineage_db.history import schema


class UpkeepMethods(Handle):
    def flush(self) -> None:
        """Write all committed lineage to the history now, as lineage queries and `close()` do."""
        self._session.recorder.flush(self._session.family.keeper)

    def backfill(self, progress: Callable[[int, int], None] | None = None) -> None:
        """Derive every view's lineage afresh, in attached files too, and note what other tools changed.

        `progress` is called with the number of views done and the number known.
        """
        self._session.recorder.facts.functions = None
        with editing(self._con, every_view=True) as batch:
            batch.derive_views(progress)

    def define_stage(self, name: str, prefix: str | os.PathLike[str]) -> None:
        """Count every file under a folder or URL prefix as one stage, those already recorded too."""
        from lineage_db.history import upkeep

        if not name or not os.fspath(prefix):
            raise LineageError("a stage needs a name and a prefix")
        path = self._session.catalog(self._con).stage(os.fspath(prefix)).name
        with editing(self._con) as batch:
            upkeep.define_stage(batch.nodes, name, path, batch.origin, batch.now_us)

    def set_retention(self, period: timedelta | None) -> None:
        """Let a DML edge expire when no statement has renewed it for `period`. None keeps them for ever.

        The setting is stored in the history.
        """
        from lineage_db.history import upkeep

        if period is not None and period <= timedelta(0):
            raise LineageError(f"the retention period must be positive, not {period}")
        period_us = None if period is None else period // timedelta(microseconds=1)
        with editing(self._con) as batch:
            batch.workspace.settings["retention_us"] = period_us
            if period_us:
                upkeep.expire(batch.workspace, period_us, batch.now_us)

    def vacuum(self, before: datetime | None = None) -> int:
        """Remove edges that have ended, and dropped objects from which nothing live descends.

        `before` keeps what `as_of` needs from that moment on. Returns the number of edges removed.
        """
        from lineage_db.history import upkeep

        with editing(self._con):
            pass  # what is to go is found in the stored tables
        with editing(self._con) as batch:
            before_us = batch.now_us if before is None else round(before.timestamp() * 1e6)
            return upkeep.vacuum(batch.workspace, before_us)

    def remove(self) -> None:
        """Take the history, its views and its macros out of the database. The next write starts a new one."""
        recorder, keeper = self._session.recorder, self._session.family.keeper
        require_writable(self._session)
        if recorder.site.is_shared:
            raise LineageError("a shared history is removed on its server, by DROP SCHEMA lineage_db CASCADE")
        with recorder.lock:
            store = recorder.site.store(keeper, recorder.databases(keeper))
            macros = store.settings(of_any_format=True).get("macros", "").split()
            store.run_all(schema.uninstall(store.alias, macros))
            recorder.forget_everything()
