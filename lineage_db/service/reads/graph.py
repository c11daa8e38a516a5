"""Our own graph route: nothing but nodes and edges, with UUIDs, at any level from any node."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, TypeAlias

from lineage_db.service.events.values import Json
from lineage_db.service.reads.entities import DatasetLink, DatasetNode, JobNode
from lineage_db.service.reads.node_ids import Found, GraphNode
from lineage_db.service.reads.reader import ColumnNode, RequestReader
from lineage_db.service.reads.walks import Reach, walk, walk_columns, walk_datasets

Level: TypeAlias = Literal["dataset", "column", "job", "mixed"]
_Edges: TypeAlias = list[tuple[GraphNode, GraphNode, Json]]


def graph(reader: RequestReader, start: Found, level: Level | None, reach: Reach) -> Json:
    node = start.node
    level = level or (
        "job" if isinstance(node, JobNode) else "dataset" if isinstance(node, DatasetNode) else "column"
    )
    levels = {"dataset": _datasets, "column": _columns, "job": _jobs, "mixed": _mixed}
    starts, edges = levels[level](reader, node, reach)
    nodes = {each.id: each for each in (*starts, *(end for edge in edges for end in edge[:2]))}
    shown = [{"source": source.id, "target": target.id, **rest} for source, target, rest in edges]
    return {
        "nodes": [_node(nodes[key], start.namespace) for key in sorted(nodes)],
        "edges": sorted(shown, key=lambda edge: (edge["source"], edge["target"], edge.get("subtype") or "")),
    }


def datasets_of(node: GraphNode) -> list[DatasetNode]:
    """A job stands for what it writes, or for what it reads if it writes nothing."""
    if isinstance(node, JobNode):
        return [dataset for dataset in node.outputs or node.inputs if not dataset.is_hidden]
    return [node if isinstance(node, DatasetNode) else node.dataset]


def columns_of(reader: RequestReader, node: GraphNode) -> list[ColumnNode]:
    if isinstance(node, ColumnNode):
        return [node]
    reader.load_columns(datasets := datasets_of(node))
    return [column for dataset in datasets for column in reader.columns(dataset) if column.is_present]


def _datasets(reader: RequestReader, node: GraphNode, reach: Reach) -> tuple[Iterable[GraphNode], _Edges]:
    starts = datasets_of(node)
    pairs: dict[tuple[DatasetNode, DatasetNode], list[DatasetLink]] = {}
    for link in walk_datasets(reader.index.links, starts, reach):
        if link.source is not link.target:
            pairs.setdefault((link.source, link.target), []).append(link)
    edges: _Edges = []
    for (source, target), links in pairs.items():
        type_ = "INDIRECT" if all(link.indirect for link in links) else "DIRECT"
        best = links[-1]
        code = {"codeFile": best.code_file, "codeLine": best.code_line} if best.code_file else {}
        edges.append((source, target, {"type": type_, "origin": best.origin, "jobId": best.job_id, **code}))
    return starts, edges


def _columns(reader: RequestReader, node: GraphNode, reach: Reach) -> tuple[Iterable[GraphNode], _Edges]:
    starts = columns_of(reader, node)
    edges: _Edges = []
    for link in walk_columns(reader, reader.index.links, starts, reach):
        how = {
            "type": link.type,
            "subtype": link.subtype,
            "masking": link.masking,
            "expression": link.expression,
        }
        edges.append(
            (link.source, link.target, {**how, "origin": link.within.origin, "jobId": link.within.job_id})
        )
    return starts, edges


def _jobs(reader: RequestReader, node: GraphNode, reach: Reach) -> tuple[Iterable[GraphNode], _Edges]:
    """From a dataset, its writers and its readers are the first hop."""
    start = node if isinstance(node, JobNode) else datasets_of(node)[0]
    hops = 2 * reach.depth - (start is not node or isinstance(node, DatasetNode))
    steps = _steps(reader, start, reach._replace(depth=max(hops, 0)))
    jobs = {end: None for step in [(start,), *steps] for end in step if isinstance(end, JobNode)}
    readers: dict[object, list[GraphNode]] = {}
    for source, target in steps:
        readers.setdefault(source, []).append(target)
    pairs = {
        (job, later): None
        for job in jobs
        for dataset in readers.get(job, ())
        for later in readers.get(dataset, ())
    }
    return jobs, [(job, later, {}) for job, later in pairs if job is not later]


def _mixed(reader: RequestReader, node: GraphNode, reach: Reach) -> tuple[Iterable[GraphNode], _Edges]:
    start = node.dataset if isinstance(node, ColumnNode) else node
    return [start], [(source, target, {}) for source, target in _steps(reader, start, reach)]


def _steps(reader: RequestReader, start: GraphNode, reach: Reach) -> list[tuple[GraphNode, GraphNode]]:
    steps: list[tuple[GraphNode, GraphNode]] = []
    for node in reader.index.datasets.values():
        if not node.is_hidden:
            steps += [*((job, node) for job in node.writers), *((node, job) for job in node.readers)]
    return walk(steps, lambda step: step, [start], reach)


def _node(node: GraphNode, namespace: str | None) -> Json:
    if isinstance(node, JobNode):
        return {"id": node.id, "type": "JOB", "namespace": node.about.namespace, "name": node.about.name}
    if isinstance(node, DatasetNode):
        where, name = node.name_in(namespace)
        return {
            "id": node.id,
            "type": "DATASET",
            "namespace": where,
            "name": name,
            "dropped": node.is_dropped,
        }
    where, name = node.dataset.name_in(namespace)
    owner = {"namespace": where, "dataset": name, "datasetId": node.dataset.id}
    return {"id": node.id, "type": "COLUMN", "name": node.name, **owner, "dropped": not node.is_present}
