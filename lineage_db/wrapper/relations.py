"""The connection's methods that make a relation or bind a name, where 1.5 and 2.0 are alike."""

from __future__ import annotations

import os
from contextlib import nullcontext
from threading import get_ident
from typing import Any

from lineage_db.capture.reading import may_read_lineage, read_statements
from lineage_db.capture.session import Session
from lineage_db.engine import compat, compat_api
from lineage_db.engine.cache import ROUTINES
from lineage_db.engine.compat import Connection
from lineage_db.errors import log_errors
from lineage_db.own_objects import macro_names
from lineage_db.text.names import fold, literal, quote, split_name
from lineage_db.wrapper import trampoline
from lineage_db.wrapper.frames import note_frame
from lineage_db.wrapper.registry import Method, hook
from lineage_db.wrapper.scripts import text_to_run

_KEPT_VALUES, _KEPT_LENGTH = 100, 200


@hook("table", "view")
def _table(plain: Method, session: Session, con: Connection, *args: Any, **kwargs: Any) -> Any:
    session.thread = get_ident()
    if len(args) == 1 and isinstance(args[0], str):
        query = f"FROM {quote(*split_name(args[0]))}"
        if (
            may_read_lineage(query)
            and (text := text_to_run(session, con, read_statements(query)[0])) != query
        ):
            args = (text.removeprefix("FROM "),)
        if not compat.IS_2:  # its relations fetch with no SQL that we could see
            session.note_fetch(query)
    return trampoline.call(plain, con, *args, **kwargs)


@hook(*(() if compat.IS_2 else ("read_csv", "from_csv_auto", "read_parquet", "from_parquet", "read_json")))
def _read_file(plain: Method, session: Session, con: Connection, *args: Any, **kwargs: Any) -> Any:
    relation = trampoline.call(plain, con, *args, **kwargs)
    if args and isinstance(args[0], str | os.PathLike):
        session.note_fetch(f"FROM read_blob({literal(os.fsdecode(args[0]))})")
    return relation


@hook("values")
def _values(plain: Method, session: Session, con: Connection, *args: Any, **kwargs: Any) -> Any:
    """Its rows become literals, so a statement that writes them is known by how their list begins."""
    relation = trampoline.call(plain, con, *args, **kwargs)
    log = session.group.fetches
    with log_errors("follow a relation"):
        if log.version and (start := (query := compat_api.query_of(relation)).find("(VALUES ")) >= 0:
            log.inputs.values = [*log.inputs.values[-_KEPT_VALUES:], query[start : start + _KEPT_LENGTH]]
    return relation


@hook("table_function")
def _table_function(
    plain: Method, session: Session, con: Connection, name: Any, parameters: Any = None
) -> Any:
    if isinstance(name, str) and fold(name) in macro_names():
        markers = ", ".join("?" for _ in parameters or ())
        return con.sql(f"FROM {quote(name)}({markers})", params=parameters)
    return trampoline.call(plain, con, name, parameters)


@hook("register", "unregister", "create_function", "remove_function")
def rebind(plain: Method, session: Session, con: Connection, *args: Any, **kwargs: Any) -> Any:
    """These change what a name means, and 2.0 counts some of them as statements."""
    recorder = session.group.recorder_if_open
    try:
        with recorder.accounted() if recorder else nullcontext():
            result = trampoline.call(plain, con, *args, **kwargs)
        if plain.__name__.endswith("register"):
            name, source, *_ = *args, *(kwargs[key] for key in sorted(kwargs, reverse=True)), None
            note_frame(session, name, source)
        else:
            with log_errors("follow a function"):
                _note_function(session, *args[:2], **kwargs)
        return result
    finally:
        session.scope.has_private_objects = True
        session.names_changed()
        if recorder and plain.__name__.endswith("function"):
            recorder.catalog_cache.invalidate([ROUTINES])


def _note_function(session: Session, name: str, function: object = None, **_: object) -> None:
    """A Python function was made, or without `function` removed."""
    from lineage_db.capture.python_functions import may_hold_rows

    functions = session.group.fetches.inputs.functions
    functions.discard(fold(name))
    if function is not None and may_hold_rows(function):
        functions.add(fold(name))
