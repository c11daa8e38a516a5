"""Column identities. An id lasts through renames, and through rebuilds that keep the name."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeVar

from lineage_db.history.ids import derive
from lineage_db.history.ledger import periods
from lineage_db.history.records import EarlierType, Node, StoredColumn
from lineage_db.model import Column
from lineage_db.text.names import fold
from lineage_db.text.redact.columns import (
    column_key,
    is_hidden_form,
    is_redacted,
    may_hold_literal,
    stored_name,
)

V = TypeVar("V")


class _ByName(dict[str, V]):
    """Columns by folded name, where a name that holds literals and its redacted form find each other."""

    def __init__(self, columns: dict[str, V]) -> None:
        super().__init__(columns)
        self._spellings = {column_key(name): name for name in columns}

    def _spelling(self, name: object) -> str:
        return self._spellings.get(column_key(str(name)), str(name))

    def __contains__(self, name: object) -> bool:
        return super().__contains__(self._spelling(name))

    def __getitem__(self, name: str) -> V:
        return super().__getitem__(self._spelling(name))

    def get(self, name: str, default: Any = None, /) -> Any:
        return super().get(self._spelling(name), default)


def _by_name(columns: dict[str, V]) -> dict[str, V]:
    return _ByName(columns) if may_hold_literal("".join(columns)) else columns


_KEPT_TYPES = 20


def present(node: Node) -> dict[str, StoredColumn]:
    """By folded name."""
    return _by_name({fold(c["name"]): c for c in node.columns if c["position"] is not None})


def by_name(node: Node) -> dict[str, StoredColumn]:
    """The present columns, and those of earlier builds that a name would bring back."""
    return _by_name({fold(c["name"]): c for c in node.columns if not c["retired"]} | present(node))


def ids(node: Node) -> dict[str, str]:
    return _by_name({name: column["column_id"] for name, column in by_name(node).items()})


def replace_all(node: Node, columns: Iterable[Column], time_us: int, *, retire: bool) -> None:
    """Make `columns` the node's columns. `retire` keeps the ids of those that went from coming back."""
    known = by_name(node)
    kept = [_show(node, known.get(fold(c.name)), c, position, time_us) for position, c in enumerate(columns)]
    kept_ids = {column["column_id"] for column in kept}
    gone = [column for column in node.columns if column["column_id"] not in kept_ids]
    for column in gone:
        if column["position"] is not None:
            hide(column, time_us, retire=retire)
    node.columns = kept + gone


def missing(node: Node, columns: Iterable[Column], *, shown: bool = True) -> list[Column]:
    """Those that `add_missing` would add."""
    known = present(node) if shown else by_name(node)
    return [column for column in columns if fold(column.name) not in known]


def add_missing(node: Node, columns: Iterable[Column], time_us: int, *, shown: bool = True) -> None:
    """Add the columns that the node lacks. Columns not `shown` only get an id."""
    known, existing = by_name(node), present(node)
    for column in columns:
        name = fold(column.name)
        if name in existing or (name in known and not shown):
            continue
        stored = _show(node, known.get(name), column, len(existing), time_us)
        if name not in known:
            node.columns.append(stored)
        known[name] = existing[name] = stored
        if not shown:
            hide(stored, time_us, retire=False)


def rename(node: Node, old_name: str, new_name: str, time_us: int) -> None:
    column = present(node).get(fold(old_name))
    if column is not None:
        column["name"] = new_name
        periods.begin(column["names"], time_us, new_name)


def hide(column: StoredColumn, time_us: int, *, retire: bool) -> None:
    column["position"], column["retired"] = None, retire
    periods.end(column["names"], time_us)


def _show(
    node: Node, stored: StoredColumn | None, column: Column, position: int, time_us: int
) -> StoredColumn:
    if stored is None:
        column_id = derive(node.record_key, fold(column.name), time_us if _taken(node, column) else "")
        stored = StoredColumn(
            column_id=column_id, name="", type=None, position=0, retired=False, names=[], earlier_types=[]
        )
    # What one connection redacted, another with `statement_text="full"` does not bring back.
    name = stored["name"] if is_redacted(stored["name"]) else stored_name(column.name)
    if is_redacted(name) and name != stored["name"]:
        for period in stored["names"]:
            if column_key(period["name"]) == column_key(name):
                period["name"] = name
    stored["name"], stored["position"] = name, position
    if (
        column.type
        and column.type != stored["type"]
        and not is_hidden_form(stored["type"] or "", column.type)
    ):
        _retype(stored, column.type, time_us)
    periods.begin(stored["names"], time_us, name)
    return stored


def _retype(stored: StoredColumn, type_: str, time_us: int) -> None:
    earlier = stored["earlier_types"]
    if stored["type"] and not is_hidden_form(type_, stored["type"]):
        earlier.append(EarlierType(type=stored["type"], until_us=time_us))
    if len(earlier) > _KEPT_TYPES + 1:
        del earlier[0]
        earlier[0]["type"] = None  # it now stands for all that is forgotten
    stored["type"] = type_


def _taken(node: Node, column: Column) -> bool:
    """Whether the id that follows from the name alone belongs to a renamed or retired column."""
    plain = derive(node.record_key, fold(column.name), "") if node.columns else None
    return any(stored["column_id"] == plain for stored in node.columns)
