"""The field flows of an edge: which field of a struct or of JSON reaches which.

They refine the edge's column flows and steering columns. One of those that has no field flows is about
whole columns: an IDENTITY flow copies its column, and any other is computed from all of it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, TypeAlias

from lineage_db.history.records import Edge, StoredField
from lineage_db.model import MAX_FIELD_EDGES, FieldEdge, FieldUse, Source, Subtype
from lineage_db.text import field_paths
from lineage_db.text.names import fold

_UNUSED = FieldEdge(use=FieldUse.NONE)
#: In both paths of a field edge together.
_MAX_KEYS = 32


class Ends(NamedTuple):
    """A column flow, or a steering column, which has no target."""

    source_id: str
    target_id: str | None
    subtype: str | None


#: All that an edge says about fields. Each field edge comes with whether it masks.
Routes: TypeAlias = dict[Ends, set[tuple[FieldEdge, bool]]]


def of_source(
    source: Source, source_ids: Mapping[str, str], target_ids: Mapping[str, str]
) -> list[StoredField]:
    """The field flows for what a statement took from one source. The ids are by folded name."""
    if not any(flow.fields for flow in source.columns) and not any(each.fields for each in source.steering):
        return []
    routes: Routes = defaultdict(set)
    for flow in source.columns:
        ends = Ends(source_ids[fold(flow.source.name)], target_ids[fold(flow.target.name)], flow.subtype)
        if flow.fields or ends.source_id != ends.target_id:
            routes[ends].update((field, flow.masking) for field in flow.field_edges)
    for steering in source.steering:
        ends = Ends(source_ids[fold(steering.column.name)], None, steering.subtype)
        routes[ends].update((field, False) for field in steering.fields or [FieldEdge.whole(ends.subtype)])
    return stored(routes)


def routes_of(edges: Iterable[Edge]) -> Routes:
    """The routes of some edges together, with those between whole columns spelled out."""
    routes: Routes = defaultdict(set)
    for edge in edges:
        refined = _read(edge.field_flows)
        wholes = [
            (Ends(f["source_id"], f["target_id"], f["subtype"]), f["masking"]) for f in edge.column_flows
        ]
        wholes += ((Ends(s["column_id"], None, s["subtype"]), False) for s in edge.steering_columns)
        for ends, masking in wholes:
            if ends not in refined:
                routes[ends].add((FieldEdge.whole(ends.subtype), masking))
        for ends, found in refined.items():
            routes[ends] |= found
    return routes


def bridged(inputs: list[Edge], inner: list[Edge], output: Edge) -> list[StoredField]:
    """The field flows of `output` without its source, which `inputs` and its own `inner` edges wrote."""
    if not any(edge.field_flows for edge in (*inputs, *inner, output)):
        return []
    onward, own = routes_of([output]), routes_of(inner)
    # What steered the node steers `output` too, and its own flows may have run any number of times.
    onward = _merged(onward, _steering(own))
    while own and (grown := _bounded(_merged(onward, _chained(own, onward)))) != onward:
        onward = grown
    inward = routes_of(inputs)
    return stored(_merged(_steering(inward), _chained(inward, onward)))


def normalized(edge: Edge) -> list[StoredField]:
    """An edge's field flows in one order, each once. A field that stays where it is makes no flow."""

    def matters(flow: StoredField) -> bool:
        if flow["source_id"] != flow["target_id"]:
            return bool(flow["target_id"] or edge.steering_columns)
        return flow["use"] == FieldUse.DERIVE or flow["source_path"] != flow["target_path"]

    return stored(_read(filter(matters, edge.field_flows))) if edge.field_flows else []


def stored(routes: Routes) -> list[StoredField]:
    """Routes as field flows, leaving out those that only say what their column flow says."""
    flows: list[StoredField] = []
    for ends, found in sorted(_bounded(routes).items(), key=lambda item: [part or "" for part in item[0]]):
        used = {(field, masks) for field, masks in found if field.use != FieldUse.NONE}
        used -= {(field, True) for field, masks in used if not masks}  # One clear way unmasks it.
        if ends.source_id != ends.target_id and [field for field, _ in used] == [
            FieldEdge.whole(ends.subtype)
        ]:
            continue
        flows += (
            StoredField(
                source_id=ends.source_id,
                source_path=field_paths.as_text(field.source),
                target_id=ends.target_id,
                target_path=field_paths.as_text(field.target),
                subtype=ends.subtype and str(ends.subtype),
                masking=masks,
                use=field.use.value,
            )
            for field, masks in sorted(used or {(_UNUSED, False)})
        )
    return flows


def with_renamed_field(
    edge: Edge, column_id: str, old: tuple[str, ...], new: tuple[str, ...]
) -> list[StoredField]:
    """An edge's field flows, also leading into and out of a field under its new name."""
    routes = routes_of([edge])
    for ends, found in routes.items():
        for field, masks in list(found):
            if ends.target_id == column_id:
                found.update((moved, masks) for moved in _rename(field, old, new))
            if ends.source_id == column_id:
                found.update((_reversed(moved), masks) for moved in _rename(_reversed(field), old, new))
    return stored(routes)


def _rename(field: FieldEdge, old: tuple[str, ...], new: tuple[str, ...]) -> Iterator[FieldEdge]:
    """The edge that leads to the new path, if `field` writes the old one by name or as part of a copy."""
    if len(field.target) >= len(old) or field.use == FieldUse.COPY:
        moved = field.then(FieldEdge(old, new, FieldUse.COPY))
        yield from [FieldEdge(moved.source, moved.target, field.use)] if moved else ()


def _reversed(field: FieldEdge) -> FieldEdge:
    return FieldEdge(field.target, field.source, field.use)


def _read(flows: Iterable[StoredField]) -> Routes:
    routes: Routes = defaultdict(set)
    for flow in flows:
        source, target = map(field_paths.from_text, (flow["source_path"], flow["target_path"]))
        field = FieldEdge(source, target, FieldUse(flow["use"]))
        routes[Ends(flow["source_id"], flow["target_id"], flow["subtype"])].add((field, flow["masking"]))
    return routes


def _chained(first: Routes, second: Routes) -> Routes:
    onward: dict[str | None, list[Ends]] = defaultdict(list)
    for ends in second:
        onward[ends.source_id].append(ends)
    routes: Routes = defaultdict(set)
    for a, earlier in first.items():
        for b in onward.get(a.target_id, ()):
            subtype = b.subtype
            if b.target_id:
                subtype = a.subtype and b.subtype and Subtype(a.subtype).then(Subtype(b.subtype))
            routes[Ends(a.source_id, b.target_id, subtype)].update(
                (one.then(other) or _UNUSED, b.target_id is not None and (masked or masks))
                for one, masked in earlier
                for other, masks in second[b]
            )
    return routes


def _steering(routes: Routes) -> Routes:
    return {ends: found for ends, found in routes.items() if ends.target_id is None}


def _merged(first: Routes, second: Routes) -> Routes:
    return {ends: first.get(ends, set()) | second.get(ends, set()) for ends in first.keys() | second.keys()}


def _bounded(routes: Routes) -> Routes:
    """Routes that are too many or too long give way to the whole value, which then covers all others."""

    def bounded(found: set[tuple[FieldEdge, bool]]) -> set[tuple[FieldEdge, bool]]:
        is_long = any(len(field.source) + len(field.target) > _MAX_KEYS for field, _ in found)
        if is_long or len(found) > MAX_FIELD_EDGES or (FieldEdge(), False) in found:
            return {(FieldEdge(), False)}
        return found

    return {ends: bounded(found) for ends, found in routes.items()}
