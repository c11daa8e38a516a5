"""A wrapped connection with its cursors, and the recorder that they share with others on the same file."""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress

import duckdb

from lineage_db.engine import compat
from lineage_db.engine.catalog import Facts, LiveCatalog
from lineage_db.engine.databases import Database
from lineage_db.recording.privacy import StatementText
from lineage_db.recording.recorder import Recorder
from lineage_db.text.names import fold

_lock = threading.RLock()
_families: dict[Hashable, list[Family]] = {}


class Family:
    """`keeper` is the cursor that we flush on. It holds the database open until the last member is gone."""

    def __init__(
        self,
        con: compat.Connection,
        identity: tuple[str | None, str | None],
        text: StatementText,
        make_recorder: Callable[[Database, Facts], Recorder],
    ) -> None:
        """`identity` is the `history=` given, and the name of the database if it is in memory and has one."""
        history, name = identity
        self.text = text
        self.members = 0
        self.is_closed = False
        self.keeper = compat.cursor(con)
        self._pid = os.getpid()
        facts = Facts(compat.evaluate(self.keeper, "current_database()"))
        main = LiveCatalog(self.keeper, facts).databases()[fold(facts.main)]
        self._key = (main.location or name or id(self), history, main.read_only)
        with _lock:
            others = _families.setdefault(self._key, [])
            self.recorder: Recorder = others[0].recorder if others else make_recorder(main, facts)
            self.recorder.keepers.append(self.keeper)
            if not others:
                self.recorder.recover(self.keeper)
            others.append(self)

    def leave(self) -> None:
        with _lock:
            self.members -= 1
            if self.members == 0:
                self.close()

    def close(self) -> None:
        if self._pid != os.getpid():
            return  # a forked child must not write to its parent's database
        with _lock, self.recorder.lock:
            if self.is_closed:
                return
            self.is_closed = True
            others = _families[self._key]
            others.remove(self)
            self.recorder.release_keeper(self.keeper)
            if not others:
                del _families[self._key]
                self.recorder.close(self.keeper)
            with suppress(duckdb.Error):
                compat.PLAIN["close"](self.keeper)


@atexit.register
def _close_all() -> None:
    for families in list(_families.values()):
        for family in list(families):
            family.close()
