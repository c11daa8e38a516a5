"""Runs the files of `service/sql/`."""

from __future__ import annotations

from collections.abc import Iterable

from lineage_db.engine.compat import Row
from lineage_db.history.store import Store
from lineage_db.text.files import render
from lineage_db.text.names import literal


def text(store: Store, name: str, **fields: object) -> str:
    """`fields` are pasted in, so they hold only numbers, ids and SQL of ours."""
    return render(f"service/sql/{name}", schema=store.schema, **fields)


def query(store: Store, name: str, **fields: object) -> list[Row]:
    return store.run(text(store, name, **fields))


def id_list(ids: Iterable[str]) -> str:
    """A subquery. For thousands of ids, it is planned far faster than a list of literals."""
    return f"SELECT try_cast(unnest(string_split({literal(','.join(ids))}, ',')) AS UUID)"
