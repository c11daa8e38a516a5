"""Marquez's two graphs, in which each node carries its edges."""

from __future__ import annotations

from collections import defaultdict

from lineage_db.errors import LineageError
from lineage_db.service.events.values import Json
from lineage_db.service.reads import datasets, jobs
from lineage_db.service.reads.entities import DatasetLink, DatasetNode, JobNode, NotFound
from lineage_db.service.reads.graph import columns_of, datasets_of
from lineage_db.service.reads.node_ids import Found, GraphNode, marquez_id
from lineage_db.service.reads.reader import ColumnNode, RequestReader
from lineage_db.service.reads.walks import ColumnLink, Reach, walk_columns


def table_graph(reader: RequestReader, start: Found, depth: int) -> list[Json]:
    """`depth` counts hops between jobs that share a dataset, whichever way it flows."""
    own = [] if isinstance(start.node, JobNode) else datasets_of(start.node)
    first = [start.node] if isinstance(start.node, JobNode) else (own[0].writers or own[0].readers)
    reached, frontier, nodes = set(first), set(first), set(own)
    for hop in range(depth + 1):
        used = {
            node for job in frontier for node in (*job.inputs, *job.outputs) if not node.is_hidden
        } - nodes
        nodes |= used
        around = used.union(own if hop == 0 else ()) if hop < depth else ()
        frontier = {job for node in around for job in (*node.writers, *node.readers)} - reached
        reached |= frontier
        if not frontier:
            break
    reader.load_columns(nodes)
    data: dict[GraphNode, Json] = {job: jobs.brief(job, start.namespace) for job in reached}
    data |= {node: datasets.brief(reader, node, node.name_in(start.namespace)) for node in nodes}
    edges: list[tuple[GraphNode, GraphNode]] = [(n, job) for job in reached for n in job.inputs if n in nodes]
    edges += [(job, node) for job in reached for node in job.outputs if node in nodes]
    return _graph(data, edges, start.namespace)


def column_graph(reader: RequestReader, start: Found, depth: int, *, with_downstream: bool) -> list[Json]:
    if start.version and with_downstream:
        raise LineageError("nodeId cannot have a version when withDownstream is true")
    starts = columns_of(reader, start.node)
    if not starts:
        raise NotFound("Column of", marquez_id(start.node, start.namespace))
    links = walk_columns(reader, _links(reader, start), starts, Reach(depth, True, with_downstream, False))
    into: dict[ColumnNode, list[ColumnLink]] = defaultdict(list)
    for link in links:
        into[link.target].append(link)
    data: dict[GraphNode, Json] = {}
    for column in (*starts, *(end for link in links for end in (link.source, link.target))):
        if column not in data:
            namespace, name = column.dataset.name_in(start.namespace)
            inputs = datasets.input_fields(into[column], start.namespace)
            how = inputs[0] if inputs else {}
            is_asked = start.version and column in starts and not isinstance(start.node, JobNode)
            data[column] = {
                "type": "DATASET_FIELD",
                "namespace": namespace,
                "dataset": name,
                "datasetVersion": start.version if is_asked else column.dataset.current_version(),
                "field": column.name,
                "fieldType": column.type,
                "transformationDescription": how.get("transformationDescription"),
                "transformationType": how.get("transformationType"),
                "inputFields": inputs,
            }
    return _graph(data, list({(link.source, link.target) for link in links}), start.namespace)


def _links(reader: RequestReader, start: Found) -> list[DatasetLink]:
    """For a version that is not the current one, the edges of its time."""
    owner = start.node.dataset if isinstance(start.node, ColumnNode) else start.node
    if start.version is None or start.version == owner.current_version():
        return reader.index.links
    if isinstance(owner, JobNode):
        moment_us = jobs.find_version(reader, owner, start.version).used_us
    else:
        moment_us = datasets.find_version(reader, owner, start.version)[0]
    return reader.index.links_at(reader.store, moment_us)


def _graph(
    data: dict[GraphNode, Json], edges: list[tuple[GraphNode, GraphNode]], namespace: str | None
) -> list[Json]:
    ids = {node: marquez_id(node, namespace) for node in data}
    kinds = {JobNode: "JOB", DatasetNode: "DATASET", ColumnNode: "DATASET_FIELD"}
    shown: dict[GraphNode, Json] = {
        node: {"id": ids[node], "type": kinds[type(node)], "data": data[node], "inEdges": [], "outEdges": []}
        for node in sorted(data, key=ids.__getitem__)
    }
    for source, target in sorted(edges, key=lambda edge: (ids[edge[0]], ids[edge[1]])):
        edge = {"origin": ids[source], "destination": ids[target]}
        shown[source]["outEdges"].append(edge)
        # In Marquez's column graph, an incoming edge points back at the input.
        back = {"origin": ids[target], "destination": ids[source]}
        shown[target]["inEdges"].append(back if isinstance(target, ColumnNode) else edge)
    return list(shown.values())
