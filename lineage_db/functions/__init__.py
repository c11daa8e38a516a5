"""`get_lineage` and the other table macros. Each file of `macros/` is the macro of its name."""

from __future__ import annotations

import os
from functools import cache, partial

from lineage_db.resolve.assembly import assemble, read_folder
from lineage_db.text.names import literal

_FOLDER = os.path.join(os.path.dirname(__file__), "macros")
# A macro binds in its caller's catalog, so each one takes the history's as its last parameter.
_TABLE = """query_table(coalesce('"' || replace({}, '"', '""') || '".', '') || 'system_history.{}')"""
#: What the fields of the fragments are, unless an `include` says otherwise.
_FIELDS = {"home": "home_of_macro", "start": "start", "at": "r.node", "next": "l.far"}
# What follows this line is stored as text, and parsed when the macro is called. Parsing a traversal takes
# some 15 ms, which every new database would pay for every macro. The text sees the CTEs before it.
_DEFERRED = "{{ deferred }}\n"
_HISTORY_AS_TEXT = """coalesce('''' || replace(history, '''', '''''') || '''', 'NULL')"""


def macros() -> dict[str, str]:
    """Name -> `(parameters) AS TABLE query`."""
    return {name: _macro(text) for name, text in read_folder(_FOLDER).items()}


def _macro(text: str) -> str:
    head, _, deferred = text.partition(_DEFERRED)
    if not deferred:
        return query(head, "history")
    body = literal(query(deferred, "$history"))
    return f"{query(head, 'history')}FROM query(replace({body}, '$history', {_HISTORY_AS_TEXT}))"


def query(text: str, history: str) -> str:
    """SQL with its fragments pasted in. `history` is an expression for the alias of the history's catalog."""
    return assemble(text, partial(_TABLE.format, history), history=history, **_FIELDS)


@cache
def macro_names() -> frozenset[str]:
    return frozenset(file.removesuffix(".sql") for file in os.listdir(_FOLDER))
