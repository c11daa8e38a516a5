"""Loads the package's `.sql` files, and fills in their templates.

{{ schema }}                        the value of a field, as it is: quote a user's text first
{{ table lineage_nodes }}           a table of the history
{{ table lineage_nodes a b }}       the same, of which only these columns are needed
{{ include resolve/objects }}       the file `resolve/sql/objects.sql`, with the same fields
{{ include resolve/fold x=name }}   the same, with one more field, whose value has no space in it
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import cache

from lineage_db.text.isolation import isolate

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

#: The first line of a file that a PostgreSQL server runs.
_FOR_POSTGRES = "-- PostgreSQL"
_COMMENT = re.compile(r"^\s*--.*\n", re.MULTILINE)
_PLACE = re.compile(r"\{\{ (\w+)((?: (?:\{\{ \w+ \}\}|\S)+?)*?) \}\}")
_ARGUMENT = re.compile(r"(?:\{\{ \w+ \}\}|\S)+")


def render(path: str, /, **fields: object) -> str:
    """The SQL of `<path>.sql`, filled in. Tables are in the field `schema`, or else in `system_history`."""
    schema = fields.get("schema", "system_history")
    return fill(read_sql(path), lambda table, *_: f"{schema}.{table}", **fields)


@cache
def read_sql(path: str) -> str:
    """The template in `<path>.sql`, relative to the package. SQL for DuckDB has been through `isolate`."""
    with open(os.path.join(PACKAGE, f"{path}.sql"), encoding="utf-8") as file:
        text = file.read()
    return text if text.startswith(_FOR_POSTGRES) else isolate(_COMMENT.sub("", text))


def fill(template: str, table: Callable[..., str], /, **fields: object) -> str:
    """`table` gives the SQL for a table of the history. A field's value is never read as a template."""

    def expand(place: re.Match[str]) -> str:
        word = place[1]
        if not place[2]:
            return str(fields[word])
        name, *arguments = (_PLACE.sub(expand, argument) for argument in _ARGUMENT.findall(place[2]))
        if word == "table":
            return table(name, *arguments)
        package, _, file = name.rpartition("/")
        given = dict(argument.split("=", 1) for argument in arguments)
        return fill(read_sql(f"{package}/sql/{file}"), table, **{**fields, **given}).strip()

    return _PLACE.sub(expand, template)


def sql_names(folder: str) -> list[str]:
    """The names of a folder's `.sql` files, sorted."""
    files = os.listdir(os.path.join(PACKAGE, folder))
    return sorted(file.removesuffix(".sql") for file in files if file.endswith(".sql"))
