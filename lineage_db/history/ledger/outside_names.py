"""Keeps the nodes of outside datasets under their right names: one node for each, and no name for two."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

from lineage_db.history.ledger import addresses, columns, edges
from lineage_db.history.ledger.rebuilds import move_outputs
from lineage_db.history.records import Node
from lineage_db.model import Column, ObjectKind, Relation
from lineage_db.text.datasets import (
    DEFAULT_PORTS,
    UNKNOWN_HOST,
    DatasetName,
    file_location,
    file_name,
    motherduck_location,
    server_location,
    split_host,
    table_of,
)
from lineage_db.text.names import fold, literal

if TYPE_CHECKING:
    from lineage_db.history.ledger.batch import Batch

_UNKNOWN = "the address of its server is not known, so other runs and tools do not reach this node"
_IS_OUTSIDE = f"binding IN ('{addresses.NAME}', '{addresses.CATALOG}') AND dropped_us IS NULL"


def follow_attachments(batch: Batch) -> None:
    """An alias means the database that has it now, and the main one has the namespace that was asked for."""
    origin = batch.origin
    for container, within in batch.containers.items():
        if within.catalog_type == "duckdb":
            continue
        has_alias = f"binding = '{addresses.CATALOG}' AND catalog_name = {literal(within.catalog)}"
        for node in batch.find(Node, f"{has_alias} AND container <> {literal(container)}"):
            if (
                node.binding != addresses.CATALOG
                or node.catalog_name != within.catalog
                or node.container == container
            ):
                continue
            if node.catalog_type == within.catalog_type and _had_only_an_alias(node):
                _give_address(batch, node, within)
            elif not origin.host:  # a shared history has its own way to tell them apart
                node.catalog_name = f"{within.catalog}@{node.container.rpartition('://')[2]}"
                batch.save(node)
    if origin.namespace and origin.main_location:
        is_main = f"location = {literal(origin.main_location)} AND catalog_type = 'duckdb'"
        for node in batch.find(Node, f"{is_main} AND namespace <> {literal(origin.namespace)}"):
            if node.location == origin.main_location:
                node.namespace = origin.namespace
                batch.save(node)


def note_unknown_addresses(batch: Batch) -> None:
    for node in batch.saved(Node):
        if UNKNOWN_HOST in node.namespace and node.dropped_us is None:
            batch.writer("ATTACH", batch.now_us).note_on(node, "UNKNOWN_ADDRESS", _UNKNOWN)


def join_duplicates(batch: Batch) -> None:
    """After an upgrade, in which two spellings of one name may have become one."""
    table = f"{batch.store.schema}.lineage_nodes"
    repeated = (
        f"SELECT address FROM {table} WHERE {_IS_OUTSIDE} GROUP BY address HAVING system.main.count(*) > 1"
    )
    found = batch.find(Node, f"{_IS_OUTSIDE} AND address IN ({repeated})")
    for _, same in groupby(sorted(found, key=lambda node: node.address), key=lambda node: node.address):
        _join(batch, [node for node in same if node.dropped_us is None])


def rename_record(table: str, record: dict[str, Any]) -> None:
    """A step of the upgrade from format 1, which named some outside datasets otherwise. Ids stay."""
    if table == "lineage_named_stages":
        record["prefix"] = file_location(record["prefix"])
    elif table == "lineage_datasets" and record["address"]:
        record["address"] = _renamed_address(record["address"])
    elif table == Node.TABLE and record["binding"] in (addresses.NAME, addresses.CATALOG):
        record["location"] = location = record["location"] and _renamed_location(
            record["catalog_type"], record["location"]
        )
        if record["domain"] == ObjectKind.STAGE and location is None:
            for named, key in ((record, "object_name"), *((period, "name") for period in record["names"])):
                named[key] = file_location(named[key])
        *outer, schema = record["schema_path"] or [""]
        relation = Relation(
            record["catalog_name"], schema, record["object_name"], ObjectKind(record["domain"])
        )
        relation = replace(
            relation, catalog_type=record["catalog_type"], outer_schemas=tuple(outer), location=location
        )
        before = record["address"]
        _, record["namespace"], record["container"], record["address"] = addresses.outside_place(relation)
        if record["address"] != before:
            still = [left for left in record["vacated"] if left["address"] == before]
            record["vacated"] = [{**left, "address": record["address"]} for left in still]


def _renamed_location(catalog_type: str, location: str) -> str:
    if catalog_type == "motherduck":  # it was taken for a path below the working folder
        return motherduck_location(os.path.basename(location.partition("?")[0]))
    if url := re.fullmatch(r"(?s)(postgres|mysql)://(.*?:\d+)/(.*)", location):
        return server_location(url[1], *split_host(url[2]), url[3])
    return location


def _renamed_address(address: str) -> str:
    namespace, _, name = address.partition(" ")
    if "://" in namespace and name.startswith(namespace):
        return f"{file_name(file_location(name)).namespace} {file_location(name)}"
    return " ".join(table_of(DatasetName(namespace, name)))


def _had_only_an_alias(node: Node) -> bool:
    """Format 1 did not read secrets, so it named such a database by its alias, or as a nameless local one."""
    is_nameless = node.location in (None, "postgres://localhost:5432/")
    return node.catalog_type in DEFAULT_PORTS and is_nameless


def _give_address(batch: Batch, node: Node, within: Relation) -> None:
    if UNKNOWN_HOST in (within.location or ""):
        return
    relation = replace(within, schema=node.schema_path[-1], name=node.object_name)
    place = addresses.outside_place(relation)
    others = [other for other in batch.nodes_at(place.address) if other.address == place.address]
    node.location = within.location
    _, node.namespace, node.container, node.address = place
    batch.save(node)
    _join(batch, [each for each in (node, *others) if each.dropped_us is None])


def _join(batch: Batch, nodes: list[Node]) -> None:
    """The one that was written last takes the edges of the others."""
    if len(nodes) < 2:
        return
    *others, survivor = sorted(nodes, key=lambda node: (node.written_us or 0, node.record_key))
    for node in others:
        theirs = columns.by_name(node).values()
        named = [Column(column["name"], type=column["type"]) for column in theirs]
        columns.add_missing(survivor, named, survivor.built_us or 0, shown=not survivor.columns)
        kept = columns.ids(survivor)
        ids = {column["column_id"]: kept[fold(column["name"])] for column in theirs}
        survivor.columns += [column for column in node.columns if column["column_id"] not in ids]
        is_overwritten = survivor.domain == ObjectKind.STAGE and bool(edges.current_inputs(batch, survivor))
        for edge in batch.edges_into(node):
            batch.delete(edge)
            if edge.ended_us is None and (edge.scope or not is_overwritten):
                moved = replace(edges.with_columns(edge, ids), target_lineage_key=survivor.record_key)
                if edge.source_lineage_key == node.record_key:
                    moved.source_lineage_key = survivor.record_key
                moved.target_build = edge.target_build and survivor.build
                edges.add(batch, moved, edge.periods[-1]["began_us"])
        if node.binding == addresses.CATALOG and survivor.binding == addresses.NAME:
            for field in (
                "binding",
                "container",
                "catalog_name",
                "catalog_type",
                "location",
                "schema_path",
                "object_name",
            ):
                setattr(survivor, field, getattr(node, field))
            survivor.names = node.names
        move_outputs(batch, node, survivor, ids)
    batch.save(survivor)
