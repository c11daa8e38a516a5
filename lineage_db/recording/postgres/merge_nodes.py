"""Makes one node of an object that both a pushed file and the server know."""

from __future__ import annotations

from dataclasses import replace

from lineage_db.history.ledger import annotation, columns, origins, periods
from lineage_db.history.ledger.batch import Batch
from lineage_db.history.records import Edge, Node, Period, StoredColumn
from lineage_db.recording.out_of_order import made_us
from lineage_db.text.names import fold


class NodeMerge:
    def __init__(self, batch: Batch, ours: Node, theirs: Node) -> None:
        """`ours` is the file's, and `theirs` the server's, whose ids last."""
        self._batch = batch
        self._ours = ours
        self._theirs = theirs

    def join(self, our_inputs: list[Edge], our_outputs: list[Edge]) -> dict[str, str]:
        """The later build is the current one. Returns the ids that ours come to have."""
        batch, ours, theirs = self._batch, self._ours, self._theirs
        their_inputs, their_outputs = batch.edges_into(theirs), batch.edges_out_of(theirs)
        our_us, their_us = made_us(ours, our_inputs), made_us(theirs, their_inputs)
        built_us = max(our_us, their_us)
        build = max(ours.build, theirs.build, 1 if our_us == their_us else 2)
        if our_us < built_us:
            _end_before(built_us, our_inputs, our_outputs, ours.build)
        if their_us < built_us:
            _end_before(built_us, their_inputs, their_outputs, theirs.build)
            for gap in batch.gaps_of(theirs):
                if gap.scope is None and gap.event_us < built_us:
                    batch.delete(gap)
        _renumber(our_inputs, our_outputs, ours.build, build)
        _renumber(their_inputs, their_outputs, theirs.build, build)
        for edge in (*their_inputs, *their_outputs):
            batch.save(edge)

        newer, older = (ours, theirs) if last_changed_us(ours) > last_changed_us(theirs) else (theirs, ours)
        node = replace(newer, record_key=theirs.record_key, build=build, built_us=built_us or newer.built_us)
        node.written_us = max(ours.written_us or 0, theirs.written_us or 0) or None
        node.seen_built = ours.seen_built or theirs.seen_built
        if node.seen_built and not theirs.seen_built:
            origins.clear(batch, theirs)
        node.names = _spliced(older.names, newer.names)
        if ours.definition_hash != theirs.definition_hash:
            node.definition_hash = None  # a view is derived again by whoever next attaches its file
        ids = self._join_columns(node, older, is_complete=bool(built_us and newer.columns))
        node.annotations = annotation.merged(older, newer, ids)
        batch.save(node)
        return {ours.record_key: theirs.record_key, **ids}

    def _join_columns(self, node: Node, older: Node, *, is_complete: bool) -> dict[str, str]:
        """`is_complete` says that the object has no columns today but those that `node` has."""
        by_id = {column["column_id"]: column for column in self._theirs.columns}
        by_name = columns.by_name(self._theirs)
        own_ids = {column["column_id"] for column in self._ours.columns}
        ids = {}
        for name, column in columns.by_name(self._ours).items():
            namesake = by_name.get(name)
            if column["column_id"] not in by_id and namesake and namesake["column_id"] not in own_ids:
                ids[column["column_id"]] = namesake["column_id"]
        joined: dict[str, StoredColumn] = {}
        shown = set(columns.present(node))
        for column in node.columns:
            column_id = ids.get(column["column_id"], column["column_id"])
            joined[column_id] = {**column, "column_id": column_id}
        for column in older.columns:
            column_id = ids.get(column["column_id"], column["column_id"])
            if kept := joined.get(column_id):
                kept["names"] = _spliced(column["names"], kept["names"])
                continue
            added: StoredColumn = {**column, "column_id": column_id}
            joined[column_id] = added
            if added["position"] is not None and (is_complete or fold(added["name"]) in shown):
                columns.hide(added, last_changed_us(node), retire=False)
            elif added["position"] is not None:
                added["position"] = len(shown)
                shown.add(fold(added["name"]))
        node.columns = list(joined.values())
        return ids


def last_changed_us(node: Node) -> int:
    spans = [*node.names, *(period for column in node.columns for period in column["names"])]
    moments = (node.built_us, node.written_us, *(span["ended_us"] or span["began_us"] for span in spans))
    return max(moment or 0 for moment in moments)


def _end_before(built_us: int, inputs: list[Edge], outputs: list[Edge], build: int) -> None:
    """One side did not see the build that began at `built_us`."""
    for edge in inputs:
        if edge.scope is None and edge.ended_us is None and edge.event_us < built_us:
            periods.end(edge.periods, built_us)
            edge.ended_us = edge.periods[-1]["ended_us"]
    for edge in outputs:
        if edge.source_build == build and edge.event_us < built_us:
            edge.source_build = 0


def _renumber(inputs: list[Edge], outputs: list[Edge], current: int, build: int) -> None:
    """Count a side's builds as the joined node does. 0 stands for the one before the current."""
    for edge in inputs:
        if edge.target_build and edge.ended_us is None:
            edge.target_build = build
    for edge in outputs:
        if edge.source_build in (0, current):
            edge.source_build = build if edge.source_build else build - 1


def _spliced(older: list[Period], newer: list[Period]) -> list[Period]:
    """The older periods, up to where the newer ones begin."""
    spliced = [period.copy() for period in older]
    if newer:
        periods.forget_after(spliced, newer[0]["began_us"])
    return spliced + newer
