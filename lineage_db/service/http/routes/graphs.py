"""Our graph, and Marquez's three."""

from __future__ import annotations

from typing import Annotated, Literal
from uuid import UUID

from fastapi import APIRouter, Query, Response

from lineage_db.errors import LineageError
from lineage_db.service.http.parameters import Depth, NodeId, Reading
from lineage_db.service.http.responses import answer
from lineage_db.service.reads import graph, marquez_graphs, node_ids, runs
from lineage_db.service.reads.graph import Level
from lineage_db.service.reads.walks import Reach

router = APIRouter()


@router.get("/graph")
def get_graph(
    reader: Reading,
    node_id: NodeId,
    level: Level | None = None,
    direction: Literal["upstream", "downstream", "both"] = "both",
    depth: Depth = 20,
    indirect: bool = True,
) -> Response:
    """The nodes and edges around a dataset, column or job, at its own level or another."""
    start = node_ids.find(reader, node_id)
    if start.version:
        raise LineageError("nodeId cannot have a version here")
    reach = Reach(depth, direction != "downstream", direction != "upstream", indirect)
    return answer(graph.graph(reader, start, level, reach))


@router.get("/lineage")
def get_lineage(reader: Reading, node_id: NodeId, depth: Depth = 20) -> Response:
    """Jobs and datasets, by the jobs' current versions."""
    return answer({"graph": marquez_graphs.table_graph(reader, node_ids.find(reader, node_id), depth)})


@router.get("/column-lineage")
def get_column_lineage(
    reader: Reading,
    node_id: NodeId,
    depth: Depth = 20,
    with_downstream: Annotated[bool, Query(alias="withDownstream")] = False,
) -> Response:
    """The columns whose values make up a field, a dataset's fields or a job's outputs."""
    start = node_ids.find(reader, node_id)
    return answer(
        {"graph": marquez_graphs.column_graph(reader, start, depth, with_downstream=with_downstream)}
    )


@router.get("/runlineage/upstream")
def get_run_lineage(
    reader: Reading, run_id: Annotated[UUID, Query(alias="runId")], depth: Depth = 20
) -> Response:
    """A run, and the runs that wrote what it read."""
    return answer({"runs": runs.upstream(reader, runs.one(reader, str(run_id)), depth)})
