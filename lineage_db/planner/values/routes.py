"""Routes: which field of a source column reaches which field of a value, in structs and JSON.

A route only refines its flow. Nothing here adds or removes a flow between whole columns.
Lists have no part in a path, so `items.price` is the price of every item.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from sqlglot import exp

from lineage_db.model import MAX_FIELD_EDGES, FieldEdge, FieldUse
from lineage_db.planner.values.flows import DERIVED, UNUSED, SourceFlow, Value

#: Values whose parts are not fields, though a dot or a subscript reaches them.
_NO_FIELDS = ("MAP(", "UNION(")


def at(value: Value, path: Sequence[str]) -> Value:
    """The field at a path within a value. It has no known shape."""
    has_fields = not (isinstance(value.shape, str) and value.shape.startswith(_NO_FIELDS))
    if not has_fields or not all(map(_is_a_name, path)):
        return derived(value)
    if len(value.flows) > MAX_FIELD_EDGES:
        return whole(value).shaped(None)
    picking = FieldEdge(tuple(path), (), FieldUse.COPY)
    return _rerouted(value.shaped(None), lambda route: route.then(picking) or UNUSED)


def under(value: Value, name: str) -> Value:
    """A value as the field of a struct or of a JSON object. One without a name cannot be told apart."""
    if not _is_a_name(name):
        return derived(value)
    return _rerouted(value.shaped(None), lambda route: replace(route, target=(name, *route.target)))


def derived(value: Value) -> Value:
    """Something computed from all of a value."""
    return _rerouted(value.shaped(None), lambda route: FieldEdge(route.source))


def unused(value: Value) -> Value:
    """An argument that counts for the whole column, though no field of the result comes from it."""
    return _rerouted(value.shaped(None), lambda _: UNUSED)


def beside_fields(value: Value) -> Value:
    """What reaches all of a value at once, as a filter on a list does. It outlasts a change of its fields."""

    def kept(route: FieldEdge) -> FieldEdge:
        return route if route.use == FieldUse.DERIVE and not route.target else UNUSED

    return _rerouted(value.shaped(None), kept)


def length(value: Value) -> Value:
    """The length of a list, which the fields of its elements do not change."""

    def of_list(route: FieldEdge) -> FieldEdge:
        if route.target:
            return UNUSED
        return FieldEdge(route.source, use=FieldUse.LENGTH) if route.use == FieldUse.COPY else route

    return _rerouted(value.shaped(None), of_list)


def frame(items: Value, made: Value) -> Value:
    """What a list gives to one that is made from it element by element, besides what `made` has."""
    used = {
        (flow.relation, flow.column, flow.route.source[:depth])
        for flow in made.flows
        if flow.route is not UNUSED
        for depth in range(len(flow.route.source) + 1)
    }
    flows: dict[SourceFlow, exp.Expr | None] = {}
    for flow, node in length(items).flows.items():
        route = flow.route
        if route.use == FieldUse.LENGTH:
            route = UNUSED if (flow.relation, flow.column, route.source) in used else FieldEdge(route.source)
        flows[flow._replace(route=route)] = node
    return Value(flows, items.unknowns, None, items.steps)


def whole(value: Value) -> Value:
    """The same value, with no claim about fields."""
    return value.mapped(lambda part: _rerouted(part, lambda _: DERIVED))


def _is_a_name(key: str) -> bool:
    """Paths are stored as names are, so a key that could be an address or a setting is not followed."""
    return bool(key) and "://" not in key and "=" not in key


def _rerouted(value: Value, change: Callable[[FieldEdge], FieldEdge]) -> Value:
    flows = {
        flow if flow.column is None or flow.route is UNUSED else flow._replace(route=change(flow.route)): node
        for flow, node in value.flows.items()
    }
    return value._replace(flows=flows)
