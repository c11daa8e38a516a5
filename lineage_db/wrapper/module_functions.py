"""DuckDB's module-level functions, such as `duckdb.execute`, in a form that is recorded."""

from __future__ import annotations

from collections.abc import Callable
from types import FunctionType
from typing import Any

import duckdb

from lineage_db.capture.session import SESSIONS
from lineage_db.engine.compat import PLAIN, Connection, named_like
from lineage_db.wrapper import HOOKS, trampoline
from lineage_db.wrapper.pending_write import WATCHED

#: Each is a method of the relation over its first argument, a DataFrame.
_FRAME_WRITERS = {"write_csv": "write_csv", "query_df": "query"}
_FRAME_READERS = ("aggregate", "alias", "arrow", "distinct", "filter", "limit", "order", "project")

#: Those that work on a connection, taken before anything is patched.
ORIGINALS: dict[str, Callable[..., Any]] = {
    name: getattr(duckdb, name)
    for name in (*PLAIN, *_FRAME_WRITERS, *_FRAME_READERS, "default_connection", "set_default_connection")
    if not name.startswith("_") and hasattr(duckdb, name)
}


#: DuckDB keeps its default connection open, but not the Python object, which is what we wrap.
_default: Connection | None = None


def recorded(name: str, wrap: Callable[[Connection], object]) -> Callable[..., Any]:
    """`wrap` is called with a default connection that does not record yet."""
    original = ORIGINALS[name]
    # One that is written in Python goes through the connection's methods by itself; C++ does not.
    is_native = not isinstance(original, FunctionType)

    @named_like(original)
    def function(*args: Any, **kwargs: Any) -> Any:
        global _default
        if name == "set_default_connection":
            original(*args, **kwargs)
            _default = ORIGINALS["default_connection"]()
            return None
        con = kwargs.get("connection")
        if con is None:
            con = _default = ORIGINALS["default_connection"]()
            if id(con) not in SESSIONS:
                wrap(con)
        if session := SESSIONS.get(id(con)):
            rest = {key: value for key, value in kwargs.items() if key != "connection"}
            settles = session.pending_write and name in WATCHED and (is_native or not args)
            if settles or (is_native and name in HOOKS):
                return getattr(con, name)(*args, **rest)
            if is_native and name in _FRAME_WRITERS and (args or "df" in rest):
                frame, *others = (rest.pop("df"), *args) if "df" in rest else args
                if "filename" in rest:
                    rest["file_name"] = rest.pop("filename")
                return getattr(con.from_df(frame), _FRAME_WRITERS[name])(*others, **rest)
        return trampoline.call(original, *args, **kwargs)

    function.__module__, function.__qualname__ = "lineage_db", name
    return function
