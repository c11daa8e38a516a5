"""Datasets and their facets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib import metadata
from typing import Any, TypeAlias

from lineage_db.graph.model import ColumnLink, Evidence, GraphNode, Link
from lineage_db.model import Column, Subtype
from lineage_db.text import field_paths

Json: TypeAlias = dict[str, Any]

CORE_SCHEMA = "https://openlineage.io/spec/2-0-2/OpenLineage.json"
#: Marks a part of a facet that is about a field within a column.
FIELD_MARK = "lineage_db_is_field"
#: Key -> version and type.
_STANDARD = {
    "columnLineage": ("1-2-0", "ColumnLineageDatasetFacet"),
    "datasetType": ("1-0-1", "DatasetTypeDatasetFacet"),
    "documentation": ("1-1-0", "DocumentationDatasetFacet"),
    "jobType": ("2-0-4", "JobTypeJobFacet"),
    "lifecycleStateChange": ("1-0-1", "LifecycleStateChangeDatasetFacet"),
    "parent": ("1-2-0", "ParentRunFacet"),
    "schema": ("1-2-0", "SchemaDatasetFacet"),
    "sql": ("1-1-0", "SQLJobFacet"),
}
_OURS = {"lineage_db_gaps": "DatasetFacet", "lineage_db_origin": "JobFacet"}


@cache
def producer() -> str:
    try:
        return f"pkg:pypi/lineage-db@{metadata.version('lineage-db')}"
    except metadata.PackageNotFoundError:
        return "pkg:pypi/lineage-db"


def facets(**contents: Json | None) -> Json:
    """Those that have content, each with the two fields that every facet needs."""
    return {
        key: {"_producer": producer(), "_schemaURL": _schema_url(key), **content}
        for key, content in contents.items()
        if content
    }


def identifier(node: GraphNode) -> Json:
    return node.outside_name._asdict()


def dataset(node: GraphNode, used: Iterable[str] = (), **more: Json | None) -> Json:
    """`used` stands in for columns that are not known: Marquez drops an edge whose column has no schema."""
    columns = node.columns or [Column(name) for name in dict.fromkeys(used)]
    fields = [
        _filled(
            name=column.name,
            type=column.type,
            description=node.descriptions.get(column.name),
            ordinal_position=position if node.columns else None,
            fields=_nested(field_paths.of_type(column.type or ""), ()),
        )
        for position, column in enumerate(columns, 1)
    ]
    own = facets(
        schema=_filled(fields=fields),
        documentation=_filled(description=node.descriptions.get(None)),
        datasetType={"datasetType": "FILE" if node.domain == "STAGE" else node.domain},
        lineage_db_gaps=_filled(
            gaps=[_filled(code=gap.code, message=gap.message, field=gap.column) for gap in node.gaps]
        ),
        **more,
    )
    return {**identifier(node), "facets": own}


def _nested(types: dict[field_paths.Path, str], within: field_paths.Path) -> list[Json]:
    """The fields of a struct, for the `schema` facet."""
    return [
        {"name": path[-1], "type": type_, FIELD_MARK: True}
        | _filled(fields=_nested(types, path) if type_ == "STRUCT" else None)
        for path, type_ in types.items()
        if path and path[:-1] == within
    ]


def lifecycle(change: str | None, previous: GraphNode | None = None) -> Json:
    return _filled(lifecycleStateChange=change, previousIdentifier=previous and identifier(previous))


def origin(evidence: Evidence) -> Json:
    return {"origin": evidence.origin, "confidence": evidence.confidence}


def column_lineage(links: Sequence[Link]) -> Json | None:
    """Of the links into one object."""
    inputs: dict[str, list[Json]] = defaultdict(list)
    flows: dict[str, list[ColumnLink]] = defaultdict(list)
    steering: list[Json] = []
    for link in links:
        source = identifier(link.source)
        pairs: dict[tuple[str, str | None], list[tuple[Evidence, Json]]] = defaultdict(list)
        for flow in link.flows:
            flows[flow.target].append(flow)
            how = _transformation(flow.subtype, flow.masking, flow.expression)
            pairs[flow.source, flow.target].append((flow.evidence, how))
        for each in link.steering:
            pairs[each.source, None].append((each.evidence, _transformation(each.subtype, False, None)))
        for (column, target), found in pairs.items():
            distinct = {tuple(how.items()): how for _, how in found if how}
            field = {**source, "field": column, "transformations": list(distinct.values())}
            if found[0][0].caveat:
                field["lineage_db_origin"] = origin(found[0][0])
            (steering if target is None else inputs[target]).append(field)
    fields = {column: {"inputFields": inputs[column], **_legacy(flows[column])} for column in inputs}
    for name, field in _field_inputs(links):
        fields.setdefault(name, {"inputFields": [], FIELD_MARK: True})["inputFields"].append(field)
    return {"fields": fields, **_filled(dataset=steering)} if fields or steering else None


def _field_inputs(links: Sequence[Link]) -> Iterator[tuple[str, Json]]:
    """The flows between fields of structs and JSON, by their target. Both ends have dotted names.

    They come on top of those between whole columns, which are all that some consumers can place.
    """
    for link in links:
        pairs: dict[tuple[str, str], list[Json]] = defaultdict(list)
        for flow in link.flows:
            for field in (field for field in flow.fields if field.source or field.target):
                ends = ".".join((flow.source, *field.source)), ".".join((flow.target, *field.target))
                if (how := _transformation(flow.subtype, flow.masking, flow.expression)) not in pairs[ends]:
                    pairs[ends].append(how)
        for (source, target), hows in pairs.items():
            yield (
                target,
                {**identifier(link.source), "field": source, "transformations": hows, FIELD_MARK: True},
            )


def _transformation(subtype: str | None, masking: bool, expression: str | None) -> Json:
    if subtype is None:
        return {}
    how = {"type": Subtype(subtype).type, "subtype": str(subtype), "masking": masking}
    return {**how, **_filled(description=expression)}


def _legacy(flows: list[ColumnLink]) -> Json:
    """All that Marquez reads. Its two types do not cover a computed value, which then has none."""
    kind = None
    if all(flow.masking for flow in flows):
        kind = "MASKED"
    elif all(flow.subtype == Subtype.IDENTITY and not flow.masking for flow in flows):
        kind = "IDENTITY"
    description = "; ".join(dict.fromkeys(filter(None, (flow.expression or flow.subtype for flow in flows))))
    if caveats := ", ".join(sorted({flow.evidence.caveat for flow in flows} - {""})):
        description = f"{description} ({caveats})".lstrip()
    return _filled(transformationType=kind, transformationDescription=description)


def _schema_url(key: str) -> str:
    if key in _OURS:
        return f"{CORE_SCHEMA}#/$defs/{_OURS[key]}"
    version, name = _STANDARD[key]
    return f"https://openlineage.io/spec/facets/{version}/{name}.json#/$defs/{name}"


def _filled(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value}
