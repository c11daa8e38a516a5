"""`get_lineage` and the other table macros. Each file of `macros/` is the macro of its name."""

from __future__ import annotations

import os
import zlib
from collections.abc import Callable
from functools import cache

from lineage_db.own_objects import macro_names, table_names, view_names, views_folder
from lineage_db.text.files import PACKAGE, fill, read_sql, sql_names
from lineage_db.text.isolation import isolate
from lineage_db.text.names import literal

# A macro binds in its caller's catalog, so each one takes the history's as its last parameter.
_CATALOG = """coalesce('"' || replace({}, '"', '""') || '".', '')"""
# Naming the columns matters: DuckDB takes a millisecond to find out that those of a `*` are not needed.
_TABLE = "query('SELECT {} FROM ' || {} || 'system_history.{}')"
#: What the fields of the fragments are, unless an `include` says otherwise.
_FIELDS = {"home": "home_of_macro", "start": "start", "at": "r.node", "next": "l.far"}
# What follows this line is stored as text, and parsed when the macro is called. A parsed macro is slow to
# create, and slow to load and to write again whenever the file is opened. The text sees the CTEs before it.
_DEFERRED = "{{ deferred }}\n"
_RUN = "FROM query(printf({}, {}, {}))"
_HISTORY_AS_TEXT = """coalesce('''' || replace(history, '''', '''''') || '''', 'NULL')"""
#: All that the stored tables, views and macros are made from, but for the views' own folder.
_SOURCE_FOLDERS = ("functions/macros", "functions/sql", "resolve/sql", "history/sql/tables")
_SOURCE_FILES = ("functions/__init__.py", "resolve/assembly.py", "text/files.py", "text/isolation.py")
_LARGEST_SOURCE = 1 << 16


def macros() -> dict[str, str]:
    """Name -> `(parameters) AS TABLE query`."""
    return {name: _macro(read_sql(f"functions/macros/{name}")) for name in sorted(macro_names())}


def _macro(template: str) -> str:
    head, _, deferred = template.partition(_DEFERRED)
    if not deferred:
        return query(head, "history")
    text = _fill(deferred, lambda name, *_: f"$catalog system_history.{name}", "$history")
    text = text.replace("%", "%%").replace("$history", "%1$s").replace("$catalog ", "%2$s")
    values = isolate(_HISTORY_AS_TEXT), isolate(_CATALOG).format("history")
    return query(head, "history") + isolate(_RUN).format(literal(text), *values)


def query(template: str, history: str) -> str:
    """SQL with its fragments pasted in. `history` is an expression for the alias of the history's catalog."""

    def table(name: str, *columns: str) -> str:
        return isolate(_TABLE).format(", ".join(columns) or "*", isolate(_CATALOG).format(history), name)

    return _fill(template, table, history)


def _fill(template: str, table: Callable[..., str], history: str) -> str:
    return fill(template, table, history=history, own_names=own_names(), **_FIELDS)


@cache
def own_names() -> str:
    """Our tables and views, as a list of SQL strings. Any other in `system_history` is the user's."""
    return ", ".join(map(literal, sorted(table_names() | view_names())))


@cache
def fingerprint() -> str:
    """A checksum that changes whenever a stored table, view or macro would. It assembles none of them."""
    folders = (*(f"{PACKAGE}/{folder}" for folder in _SOURCE_FOLDERS), views_folder())
    files = [(PACKAGE, file) for file in _SOURCE_FILES]
    files += [(folder, f"{name}.sql") for folder in folders for name in sql_names(folder)]
    checksum = 0
    for folder, file in files:
        # Every process pays for this, and open() takes twice as long.
        descriptor = os.open(f"{folder}/{file}", os.O_RDONLY)
        try:
            checksum = zlib.crc32(file.encode() + os.read(descriptor, _LARGEST_SOURCE), checksum)
        finally:
            os.close(descriptor)
    return f"{checksum:08x}"
