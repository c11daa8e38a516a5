"""Builds the views of `system_history` from the shared SQL fragments.

IMPORT DATABASE creates macros before views, and each in order of name. So a macro cannot use a view or a
later macro, and what they share is pasted into each. `text/files.py` explains the templates.
"""

from __future__ import annotations

import os

from lineage_db.own_objects import views_folder
from lineage_db.text.files import render, sql_names
from lineage_db.text.names import literal


def views() -> dict[str, str]:
    """Name -> query. A view binds in its own catalog, so it names tables plainly.

    Each holds its SQL as text, to be parsed when it is used. Parsed, it would be loaded and written again
    whenever the file is opened.
    """
    folder = views_folder()
    texts = {name: render(os.path.join(folder, name), home="home_of_view") for name in sql_names(folder)}
    return {name: f"FROM system.main.query({literal(text)})" for name, text in texts.items()}
