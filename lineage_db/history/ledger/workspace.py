"""The records that one batch touches: loaded when first needed, written back together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, TypeVar, cast

from lineage_db.history.records import Change, Edge, GapRecord, Node, Record
from lineage_db.history.store import Store, literals

R = TypeVar("R", bound=Record)
_Slot = tuple[str, str]


class _Whole(Record):
    def __init__(self, key: str, fields: dict[str, Any]) -> None:
        self.record_key, self._fields = key, fields

    def fields(self) -> dict[str, Any]:
        return self._fields


class Workspace:
    def __init__(self, store: Store) -> None:
        self.store = store
        #: Rows of `lineage_meta` to write with the batch.
        self.settings: dict[str, object] = {}
        self._records: dict[_Slot, Record] = {}
        self._changed: dict[_Slot, Record | None] = {}
        self._stored: set[_Slot] = set()
        # (index, value) -> the records that have had that value. Readers check that they still do.
        self._indexes: dict[_Slot, dict[Record, None]] = defaultdict(dict)
        self._complete: set[_Slot] = set()
        self._searched: set[_Slot] = set()

    def find(self, record_type: type[R], condition: str) -> list[R]:
        """Load the stored records that meet `condition`, and return all that are `held`."""
        if (record_type.TABLE, condition) not in self._searched:
            self._searched.add((record_type.TABLE, condition))
            self._load(record_type, condition)
        return self.held(record_type)

    def held(self, record_type: type[R]) -> list[R]:
        return self._lookup(record_type, "table", record_type.TABLE)

    def get(self, record_type: type[R], key: str) -> R | None:
        self.load_keys(record_type, [key])
        return cast(R | None, self._records.get((record_type.TABLE, key)))

    def node(self, key: str) -> Node:
        node = self.get(Node, key)
        if node is None:
            raise LookupError(f"the history has an edge to {key}, but no such object")
        return node

    def load_keys(self, record_type: type[Record], keys: Iterable[str]) -> None:
        table = record_type.TABLE
        absent = (key for key in keys if (table, key) not in self._records)
        if missing := self._missing(table, absent):
            self._load(record_type, f"record_key IN ({missing})")

    def load_addresses(self, addresses: Iterable[str]) -> None:
        if missing := self._missing("address", addresses):
            left = f"list_has_any([v.address FOR v IN vacated], [{missing}])"
            self._load(Node, f"address IN ({missing}) OR {left}")

    def load_inputs(self, nodes: Iterable[Node]) -> None:
        if missing := self._missing("target", (node.record_key for node in nodes)):
            self._load(Edge, f"target_lineage_key IN ({missing})")
            self._load(GapRecord, f"object_id IN ({missing})")

    def load_outputs(self, nodes: Iterable[Node]) -> None:
        if missing := self._missing("source", (node.record_key for node in nodes)):
            self._load(Edge, f"source_lineage_key IN ({missing})")

    def load_scopes(self, scopes: Iterable[str]) -> None:
        if missing := self._missing("scope", scopes):
            self._load(Edge, f"scope IN ({missing}) AND ended_us IS NULL")
            self._load(GapRecord, f"scope IN ({missing})")

    def reported_under(self, scope: str) -> list[Record]:
        """Edges and gaps."""
        self.load_scopes([scope])
        return self._lookup(Record, "scope", scope)

    def nodes_at(self, address: str) -> list[Node]:
        """The nodes that hold an address, or once did."""
        self.load_addresses([address])
        return self._lookup(Node, "address", address)

    def edges_into(self, node: Node) -> list[Edge]:
        self.load_inputs([node])
        return self._lookup(Edge, "target", node.record_key)

    def edges_out_of(self, node: Node) -> list[Edge]:
        self.load_outputs([node])
        return self._lookup(Edge, "source", node.record_key)

    def gaps_of(self, node: Node) -> list[GapRecord]:
        self.load_inputs([node])
        return self._lookup(GapRecord, "gap", node.record_key)

    def add_node(self, node: Node) -> None:
        """A node that is new has nothing stored to load."""
        self._complete.update((index, node.record_key) for index in ("source", "target"))
        self.save(node)

    def save(self, record: Record) -> None:
        self._changed[record.TABLE, record.record_key] = record
        self._hold(record)

    def save_whole(self, table: str, key: str, fields: dict[str, Any]) -> None:
        """Write a record that nothing in the batch looks up."""
        self._changed[table, key] = _Whole(key, fields)

    def delete(self, record: Record) -> None:
        slot = (record.TABLE, record.record_key)
        self._records.pop(slot, None)
        self._changed[slot] = None

    def delete_stored(self, table: str, key: str) -> None:
        """Delete a record without loading it."""
        self._stored.add((table, key))
        self._records.pop((table, key), None)
        self._changed[table, key] = None

    def touched(self, record_type: type[Record]) -> set[str]:
        """The keys for which the workspace, not the store, has the last word."""
        return {key for table, key in (*self._records, *self._changed) if table == record_type.TABLE}

    def changes(self) -> list[Change]:
        """A record that came and went within the batch leaves nothing."""
        return [
            Change(*slot, record.fields() if record else None)
            for slot, record in self._changed.items()
            if record is not None or slot in self._stored
        ]

    def _missing(self, index: str, values: Iterable[str]) -> str:
        missing = sorted({value for value in values if (index, value) not in self._complete})
        self._complete.update((index, value) for value in missing)
        return literals(missing)

    def _load(self, record_type: type[Record], condition: str) -> None:
        for record in self.store.select(record_type, condition):
            slot = (record.TABLE, record.record_key)
            self._stored.add(slot)
            if slot not in self._records and slot not in self._changed:
                self._hold(record)

    def _hold(self, record: Record) -> None:
        self._records[record.TABLE, record.record_key] = record
        for slot in (("table", record.TABLE), *_index_entries(record)):
            self._indexes[slot][record] = None

    def _lookup(self, record_type: type[R], index: str, value: str) -> list[R]:
        entries = self._indexes[index, value]
        for record in [r for r in entries if self._records.get((r.TABLE, r.record_key)) is not r]:
            del entries[record]
        found = [
            record for record in entries if index != "address" or (index, value) in _index_entries(record)
        ]
        return cast(list[R], found)


def _index_entries(record: Record) -> list[_Slot]:
    if isinstance(record, Node):
        return [("address", record.address), *(("address", left["address"]) for left in record.vacated)]
    if isinstance(record, Edge):
        ends = [("source", record.source_lineage_key), ("target", record.target_lineage_key)]
    elif isinstance(record, GapRecord):
        ends = [("gap", record.object_id)] if record.object_id else []
    else:
        return []
    return [*ends, ("scope", record.scope)] if record.scope else ends
