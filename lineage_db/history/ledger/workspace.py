"""The records that one batch touches: loaded when first needed, written back together."""

from __future__ import annotations

import marshal
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any, NamedTuple, TypeVar, cast

from lineage_db.history.ledger import addresses, paths
from lineage_db.history.records import Change, Edge, GapRecord, LogicVersion, Node, Record
from lineage_db.history.store import Store, literals
from lineage_db.model import ObjectKind
from lineage_db.text.files import render
from lineage_db.text.isolation import isolate
from lineage_db.text.names import literal

R = TypeVar("R", bound=Record)
_Slot = tuple[str, str]


#: Beyond this many folders, the stages of their common parent are loaded.
_FEW_FOLDERS = 20


class NodeShape(NamedTuple):
    """Just enough of a node to tell whether the catalog still agrees with it."""

    key: str
    address: str
    container: str
    name: str
    definition_hash: str | None
    stored_rows: int | None
    row_count: int | None
    #: It comes from format 1, and has not been looked at since.
    is_upgraded: bool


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
        self._shapes: list[NodeShape] | None = None
        self.discard_changes()

    def discard_changes(self) -> None:
        """Start again from what is stored."""
        self._records: dict[_Slot, Record] = {}
        self._changed: dict[_Slot, Record | None] = {}
        #: Each loaded record as it is stored, serialized: a deep copy that is cheap to make.
        self._stored: dict[_Slot, bytes | None] = {}
        # (index, value) -> the records that have had that value. Readers check that they still do.
        self._indexes: dict[_Slot, dict[Record, None]] = defaultdict(dict)
        self._complete: set[_Slot] = set()
        self._searched: set[_Slot] = set()
        self._streams: list[Iterable[Change]] = []

    def find(self, record_type: type[R], condition: str) -> list[R]:
        """Load the stored records that meet `condition`, and return all that are `held`."""
        if (record_type.TABLE, condition) not in self._searched:
            self._searched.add((record_type.TABLE, condition))
            self._load(record_type, condition)
        return self.held(record_type)

    def held(self, record_type: type[R]) -> list[R]:
        return self._lookup(record_type, "table", record_type.TABLE)

    def saved(self, record_type: type[R]) -> list[R]:
        return [record for record in self._changed.values() if isinstance(record, record_type)]

    def peek(self, record_type: type[R], key: str) -> R | None:
        """Like `get`, but it loads nothing."""
        return cast(R | None, self._records.get((record_type.TABLE, key)))

    def get(self, record_type: type[R], key: str) -> R | None:
        if (record_type.TABLE, key) not in self._records:
            self.load_keys(record_type, [key])
        return self.peek(record_type, key)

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

    def load_addresses(self, addresses: Iterable[str], stages_near: Collection[str] = ()) -> None:
        """Load the nodes that hold or held some addresses, and the stages that may overlap some paths."""
        conditions = self._near(stages_near) if stages_near else []
        if missing := self._missing("address", addresses):
            left = isolate(
                "list_has_any([struct_extract(v, 'address') FOR v IN vacated], list_value({}))"
            ).format(missing)
            conditions += [f"address IN ({missing})", left]
        if conditions:
            self._load(Node, " OR ".join(conditions))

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

    def stages_near(self, name: str) -> list[Node]:
        """Two paths can overlap only if, up to their wildcards, one lies within the other."""
        self.load_addresses((), [name])
        folder = paths.fixed_part(name)
        above = [
            node for parent in paths.with_parents(folder)[:-1] for node in self._lookup(Node, "at", parent)
        ]
        return [*above, *self._lookup(Node, "under", folder)]

    def live_nodes(self) -> list[NodeShape]:
        """The nodes in DuckDB's own databases that are not dropped, as the batch has left them so far."""
        if self._shapes is None:
            rows = self.store.run(render("history/sql/node_shapes", schema=self.store.schema))
            self._shapes = list(map(NodeShape._make, rows))
        touched = self.touched(Node)
        return [shape for shape in self._shapes if shape.key not in touched] + [
            NodeShape(
                n.record_key,
                n.address,
                n.container,
                n.object_name,
                n.definition_hash,
                n.stored_rows,
                n.row_count,
                n.seen_built is None,
            )
            for n in self.held(Node)
            if n.dropped_us is None and n.binding in addresses.IN_DUCKDB
        ]

    def versions_of(self, node: Node) -> list[LogicVersion]:
        """The oldest first. When one node's are needed, those of the batch's other nodes are loaded too."""
        if ("logic", node.record_key) not in self._complete:
            keys = (each.record_key for each in (node, *self.held(Node)))
            self._load(LogicVersion, f"object_id IN ({self._missing('logic', keys)})")
        return sorted(
            self._lookup(LogicVersion, "logic", node.record_key), key=lambda version: version.number
        )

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
        self._complete.update((index, node.record_key) for index in ("source", "target", "logic"))
        self.save(node)

    def save(self, record: Record) -> None:
        self._changed[record.TABLE, record.record_key] = record
        self._hold(record)

    def save_whole(self, table: str, key: str, fields: dict[str, Any]) -> None:
        """Write a record that nothing in the batch looks up."""
        self._changed[table, key] = _Whole(key, fields)

    def save_stream(self, changes: Iterable[Change]) -> None:
        """Like `save_whole`, for more records than memory holds. They are read while they are written."""
        self._streams.append(changes)

    def delete(self, record: Record) -> None:
        slot = (record.TABLE, record.record_key)
        self._records.pop(slot, None)
        self._changed[slot] = None

    def delete_stored(self, table: str, key: str) -> None:
        """Delete a record without loading it."""
        self._stored[table, key] = None
        self._records.pop((table, key), None)
        self._changed[table, key] = None

    def touched(self, record_type: type[Record]) -> set[str]:
        """The keys for which the workspace, not the store, has the last word."""
        return {key for table, key in (*self._records, *self._changed) if table == record_type.TABLE}

    def changes(self) -> Iterator[Change]:
        """A record that came and went within the batch, or that ends as it was, leaves nothing."""
        for stream in self._streams:
            yield from (change for change in stream if (change.table, change.key) not in self._changed)
        for slot, record in self._changed.items():
            if slot in self._stored if record is None else not self._is_as_stored(slot, record):
                yield Change(*slot, record.fields() if record else None)

    def _is_as_stored(self, slot: _Slot, record: Record) -> bool:
        stored = self._stored.get(slot)
        return stored is not None and marshal.loads(stored) == vars(record)

    def _near(self, names: Iterable[str]) -> list[str]:
        """The condition for the stages that may overlap some paths, unless those are all loaded."""
        folders = sorted({f for f in map(paths.fixed_part, names) if not self._has_stages_under(f)})
        if len(folders) > _FEW_FOLDERS:
            folders = [paths.common_folder(folders)]
        self._complete.update(("under", folder) for folder in folders)
        above = literals({parent for folder in folders for parent in paths.with_parents(folder)})
        path = "system.main.replace(object_name, '\\', '/')"
        fixed = f"system.main.regexp_replace({path}, {literal(paths.UNFIXED)}, '')"
        below = " OR ".join(f"system.main.starts_with({path}, {literal(folder)})" for folder in folders)
        return [f"domain = 'STAGE' AND ({fixed} IN ({above}) OR {below})"] if folders else []

    def _has_stages_under(self, folder: str) -> bool:
        return any(("under", parent) in self._complete for parent in paths.with_parents(folder))

    def _missing(self, index: str, values: Iterable[str]) -> str:
        missing = sorted({value for value in values if (index, value) not in self._complete})
        self._complete.update((index, value) for value in missing)
        return literals(missing)

    def _load(self, record_type: type[Record], condition: str) -> None:
        for record in self.store.select(record_type, condition):
            slot = (record.TABLE, record.record_key)
            if slot not in self._stored:
                self._stored[slot] = marshal.dumps(vars(record))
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
        found = [record for record in entries if index != "address" or value in _addresses(record)]
        return cast(list[R], found)


def _addresses(record: Record) -> list[str]:
    node = cast(Node, record)
    return [node.address, *(left["address"] for left in node.vacated)]


def _index_entries(record: Record) -> list[_Slot]:
    if isinstance(record, Node):
        entries = [("address", address) for address in _addresses(record)]
        if record.domain == ObjectKind.STAGE and record.address:
            folder = paths.fixed_part(record.object_name)
            entries += [("at", folder), *(("under", parent) for parent in paths.with_parents(folder))]
        return entries
    if isinstance(record, LogicVersion):
        return [("logic", record.object_id)]
    if isinstance(record, Edge):
        ends = [("source", record.source_lineage_key), ("target", record.target_lineage_key)]
    elif isinstance(record, GapRecord):
        ends = [("gap", record.object_id)] if record.object_id else []
    else:
        return []
    return [*ends, ("scope", record.scope)] if record.scope else ends
