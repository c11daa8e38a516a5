"""A graph as the bodies of `PUT /lineage`: one for each pair of tables, since a PUT replaces the last."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from lineage_db.exports.openmetadata.names import Rejected, Services, encoded, qualified
from lineage_db.graph.model import ColumnLink, Graph, Link
from lineage_db.history.ids import derive
from lineage_db.model import LineageKind
from lineage_db.text.names import fold

OBSERVED = "Observed by lineage_db."


@dataclass(frozen=True)
class Table:
    """As OpenMetadata has it."""

    id: str
    fqn: str
    #: Folded name -> FQN. None where the server did not say, or was not asked.
    columns: Mapping[str, str] | None = None

    def column(self, name: str) -> str | None:
        if self.columns is not None:
            return self.columns.get(fold(name))
        return f"{self.fqn}.{qualified(encoded(name))}"


@dataclass
class StoredEdges:
    bodies: list[dict[str, Any]] = field(default_factory=list)
    #: The pairs and columns that OpenMetadata should have got, and did not.
    problems: list[str] = field(default_factory=list)
    #: Pairs with a file or a dropped table at one end.
    left_out: int = 0


def unasked(fqn: str) -> Table:
    """For a dry run. Only a server knows the id, so this one is made up."""
    return Table(derive(fqn), fqn)


def signature(sender: str) -> str:
    return f"Sent by lineage_db history {sender}."


def export_edges(
    graph: Graph,
    services: Services,
    find: Callable[[str], Table],
    store: Callable[[dict[str, Any]], object],
    sender: str | None = None,
) -> StoredEdges:
    """`sender` goes into each edge's description, so that a later export knows its own edges."""
    outcome = StoredEdges()
    for link in (link for link in graph.links if not link.is_loop):
        if any(end.domain == "STAGE" or end.status == "DROPPED" for end in (link.source, link.target)):
            outcome.left_out += 1
            continue
        pair = f"{link.source.name} -> {link.target.name}"
        try:
            source, target = (find(qualified(*services.path(end))) for end in (link.source, link.target))
            body, unknown = _body(link, source, target, sender)
            store(body)
        except Rejected as error:
            outcome.problems.append(f"{pair}: {error}")
            continue
        outcome.bodies.append(body)
        if unknown:
            outcome.problems.append(f"{pair}: OpenMetadata has no column {', '.join(unknown)}")
    return outcome


def _body(link: Link, source: Table, target: Table, sender: str | None) -> tuple[dict[str, Any], list[str]]:
    """Also the columns that are left out: a server would refuse the pair for them, or drop them silently."""
    by_target: dict[str, list[tuple[str, ColumnLink]]] = defaultdict(list)
    unknown: dict[str, None] = {}
    for flow in _current(link):
        start, end = source.column(flow.source), target.column(flow.target)
        if start and end:
            by_target[end].append((start, flow))
        else:
            unknown[f"{target.fqn}.{flow.target}" if start else f"{source.fqn}.{flow.source}"] = None
    statements = link.statements()
    is_view = statements[-1].lineage_kind == LineageKind.CREATE_VIEW
    details: dict[str, Any] = {
        "source": "Manual"
        if link.evidence.origin == "declared"
        else "ViewLineage"
        if is_view
        else "QueryLineage",
        "description": " ".join(_remarks(link, sender)),
        "columnsLineage": [_column(column, found) for column, found in by_target.items()],
    }
    if query := ";\n".join(dict.fromkeys(statement.sql for statement in statements if statement.sql)):
        details["sqlQuery"] = query
    edge = {"fromEntity": _reference(source), "toEntity": _reference(target), "lineageDetails": details}
    return {"edge": edge}, list(unknown)


def _current(link: Link) -> list[ColumnLink]:
    sources, targets = ({column.name for column in node.columns} for node in (link.source, link.target))
    return [flow for flow in link.flows if flow.source in sources and flow.target in targets]


def _column(column: str, found: list[tuple[str, ColumnLink]]) -> dict[str, Any]:
    entry: dict[str, Any] = {"fromColumns": sorted({start for start, _ in found}), "toColumn": column}
    expressions = "; ".join(dict.fromkeys(flow.expression for _, flow in found if flow.expression))
    caveats = ", ".join(sorted({flow.evidence.caveat for _, flow in found} - {""}))
    if function := " ".join(filter(None, (expressions, caveats and f"/* {caveats} */"))):
        entry["function"] = function
    return entry


def _remarks(link: Link, sender: str | None) -> Iterator[str]:
    caveat = link.evidence.caveat
    yield f"Not seen to run: {caveat}." if caveat else OBSERVED
    if link.indirect:
        yield "The source only decides which rows are written."
    if link.target.gaps:
        yield f"The target has gaps: {', '.join(sorted({gap.code for gap in link.target.gaps}))}."
    if sender:
        yield signature(sender)


def _reference(table: Table) -> dict[str, str]:
    return {"id": table.id, "type": "table", "fullyQualifiedName": table.fqn}
