"""The explorer, in a notebook."""

from __future__ import annotations

from lineage_db.engine.compat import Connection
from lineage_db.explorer.static import write_html

#: A notebook keeps its outputs, so they should be small.
_MAX_OBJECTS = 300


class InlinePage:
    """The explorer's page, which a notebook shows inline."""

    def __init__(self, page: str, height: int) -> None:
        self._page = page
        self._height = height

    def _repr_html_(self) -> str:
        import html

        # The sandbox keeps the page and the notebook out of each other's reach.
        return (
            '<iframe title="Lineage explorer" sandbox="allow-scripts allow-downloads" '
            f'style="width:100%;height:{self._height}px;border:1px solid #8884;border-radius:8px" '
            f'srcdoc="{html.escape(self._page)}"></iframe>'
        )

    def __repr__(self) -> str:
        return "<lineage graph: it shows in a notebook; elsewhere, run `lineage-db ui`>"


def graph(con: Connection, name: str | None, height: int) -> InlinePage:
    return InlinePage(write_html(con, name, limit=_MAX_OBJECTS), height)
