"""`get_lineage` and the other table macros. Each file of `macros/` is the macro of its name."""

from __future__ import annotations

import os
from functools import cache

from lineage_db.resolve.assembly import assemble, read_folder

_FOLDER = os.path.join(os.path.dirname(__file__), "macros")
# A macro binds in its caller's catalog, so each one takes the history's as its last parameter.
_TABLE = """query_table(coalesce('"' || replace(history, '"', '""') || '".', '') || 'system_history.{}')"""


def macros() -> dict[str, str]:
    """Name -> `(parameters) AS TABLE query`."""
    return {
        name: assemble(text, _TABLE.format, home="home_of_macro")
        for name, text in read_folder(_FOLDER).items()
    }


@cache
def macro_names() -> frozenset[str]:
    return frozenset(file.removesuffix(".sql") for file in os.listdir(_FOLDER))
