"""Builds self-contained views and macros from shared SQL fragments.

IMPORT DATABASE creates macros before views, and each in order of name. So a macro cannot use a view or
a later macro, and what they share is pasted into each:

    {{ include resolve/objects }}       the file `resolve/sql/objects.sql`
    {{ include resolve/fold x=name }}   the same, with `{{ x }}` filled in
    {{ table lineage_nodes }}           a table of the history
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from lineage_db.text.files import PACKAGE, read_sql

_DIRECTIVE = re.compile(r"\{\{ (include|table) ([\w/]+)((?: \w+=\S+)*) \}\}")
_COMMENT = re.compile(r"^\s*--.*\n", re.MULTILINE)


def assemble(text: str, table: Callable[[str], str], /, **fields: str) -> str:
    def expand(match: re.Match[str]) -> str:
        directive, name, arguments = match.groups()
        if directive == "table":
            return table(name)
        package, _, file = name.partition("/")
        given = dict(argument.split("=", 1) for argument in arguments.split())
        return assemble(read_sql(f"{package}/sql/{file}"), table, **{**fields, **given}).strip()

    for name, value in fields.items():
        text = text.replace(f"{{{{ {name} }}}}", value)
    return _DIRECTIVE.sub(expand, _COMMENT.sub("", text))


def read_folder(folder: str) -> dict[str, str]:
    """The `.sql` files of a folder, by name, in the order in which IMPORT DATABASE creates them."""
    texts = {}
    for name in sorted(file.removesuffix(".sql") for file in os.listdir(folder) if file.endswith(".sql")):
        with open(os.path.join(folder, f"{name}.sql"), encoding="utf-8") as file:
            texts[name] = file.read()
    return texts


def views_folder() -> str:
    """A wheel has `sql/views` inside the package; a checkout has it beside."""
    packaged = os.path.join(PACKAGE, "resolve", "views")
    return packaged if os.path.isdir(packaged) else os.path.join(os.path.dirname(PACKAGE), "sql", "views")


def views() -> dict[str, str]:
    """Name -> query. A view binds in its own catalog, so it names tables plainly."""
    return {
        name: assemble(text, "system_history.{}".format, home="home_of_view")
        for name, text in read_folder(views_folder()).items()
    }
