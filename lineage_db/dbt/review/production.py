"""What the database holds before the project is built: its tables, their definitions and their lineage."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from lineage_db.answers.migration.shapes import Shape, read_shapes
from lineage_db.dbt.definitions import Definition
from lineage_db.dbt.manifest import Project
from lineage_db.engine import compat
from lineage_db.graph.links import read_graph
from lineage_db.graph.model import Link
from lineage_db.graph.nodes import read_nodes
from lineage_db.model import ObjectKind
from lineage_db.text.files import render
from lineage_db.text.names import fold


@dataclass(frozen=True)
class Production:
    """Objects are known by their folded names, as `shapes.key_of` gives them."""

    #: A view that does not bind here has its error, and the columns that the history knows.
    shapes: dict[str, Shape]
    definitions: dict[str, Definition]
    #: The unique id of what the project last built under each name.
    unique_ids: dict[str, str]
    #: By their target.
    links: dict[str, list[Link]]
    #: Each recorded SELECT's name, with an object that it reads, and a column or None.
    reads: list[tuple[str, str, str | None]]

    def inputs(self, key: str, *, is_external: bool) -> list[Link]:
        """The links that a model's query made. An external model's lead to the file behind its view."""
        links = self.links.get(key, [])
        files = [link.source for link in links if link.source.domain == ObjectKind.STAGE]
        return self.links.get(fold(files[0].name), []) if is_external and files else links


def read_production(con: compat.Connection, project: Project) -> Production:
    nodes = {key: node for key, node in read_nodes(con, detailed=False).items() if node.status != "DROPPED"}
    shapes = read_shapes(con, compat.evaluate(con, "system.main.current_database()"))
    graph = read_graph(con)
    for node in graph.nodes:
        if (shape := shapes.get(fold(node.name))) and shape.error:
            shapes[fold(node.name)] = shape._replace(columns={fold(c.name): c for c in node.columns})
    built = [
        (fold(nodes[node_id].name), definition, unique_id)
        for node_id, definition, unique_id in con.execute(
            render("dbt/sql/definitions"), [f"dbt {project.name}"]
        ).fetchall()
        if node_id in nodes
    ]
    links = defaultdict(list)
    for link in graph.links:
        if link.target.status != "DROPPED":
            links[fold(link.target.name)].append(link)
    reads = con.execute(render("dbt/sql/recorded_readers")).fetchall()
    return Production(
        shapes,
        {key: Definition.loads(text) for key, text, _ in built if text},
        {key: unique_id for key, _, unique_id in built if unique_id},
        links,
        [
            (name, fold(nodes[key].name), column and fold(column))
            for name, key, column in reads
            if key in nodes
        ],
    )
