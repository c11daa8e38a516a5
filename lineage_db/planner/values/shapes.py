"""Structs and lists: a field of a struct that the query builds has only that field's inputs."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from sqlglot import exp

from lineage_db.model import FieldUse, Subtype
from lineage_db.planner.values import routes
from lineage_db.planner.values.flows import (
    CONSTANT,
    ColumnRun,
    Field,
    Items,
    Shape,
    Struct,
    Value,
    open_field,
    union,
)
from lineage_db.text.names import fold, quote
from lineage_db.text.tokens import Token, tokenize

#: The type of a bare NULL, which takes the shape of whatever it meets.
NULL = '"NULL"'
#: Any value that is not nested. It is a valid type, but not a name that the catalog uses.
SCALAR = "TEXT"
JSON = "JSON"
_TEXTS = ("TEXT", "VARCHAR", "STRING")
_STRUCTS = ("STRUCT(", "TUPLE(")
_NESTED = re.compile(r"\b(STRUCT|JSON|VARIANT)\b")


def pack(fields: Iterable[Field], node: exp.Expr | None = None) -> Value:
    struct = Struct(tuple(fields))
    whole = union(routes.under(field.value, "" if field.run else field.name) for field in struct.fields)
    return whole.passed(Subtype.TRANSFORMATION, node).shaped(struct)


def list_of(element: Value) -> Value:
    return element.shaped(Items(element))


def fields_of(value: Value) -> tuple[Field, ...] | None:
    """None unless the value is known to be a struct."""
    shape = value.shape
    if isinstance(shape, Struct):
        return shape.fields
    if isinstance(shape, str) and is_struct(value):
        return tuple(Field(name, _stored_field(value, name, type_)) for name, type_ in _members(shape))
    return None


def is_struct(value: Value) -> bool:
    shape = value.shape
    if isinstance(shape, str):
        return shape.startswith(_STRUCTS) and shape.endswith(")")
    return isinstance(shape, Struct)


def is_copied(value: Value) -> bool:
    """Whether a value is a stored column or a field of one, whose type would tell what is inside it."""
    return any(flow.column and flow.route.use == FieldUse.COPY for flow in value.flows)


def has_fields(type_: Shape) -> bool:
    """Whether a value of this shape is known to hold structs or JSON."""
    if isinstance(type_, Items):
        return has_fields(type_.element.shape)
    return isinstance(type_, Struct) or (type_ is not None and _NESTED.search(type_) is not None)


def _stored_field(value: Value, name: str, type_: str | None) -> Value:
    return routes.at(value, (name,)).passed(Subtype.TRANSFORMATION).shaped(type_)


def element_of(value: Value) -> Value | None:
    """None unless the value is known to be a list."""
    shape = value.shape
    if isinstance(shape, Items):
        return shape.element
    if isinstance(shape, str) and shape.endswith("]"):
        return value.shaped(shape[: shape.rindex("[")])
    return None


def entry_of(value: Value) -> tuple[Value, Value] | None:
    """The key and the value of a stored map."""
    if not (isinstance(value.shape, str) and value.shape.startswith("MAP(") and value.shape.endswith(")")):
        return None
    key, held = (
        routes.derived(value).shaped(_text(value.shape, tokens)) for tokens in _arguments(value.shape)
    )
    return key, held


def member(value: Value, key: str | int, node: exp.Expr | None = None) -> Value:
    """A field of a struct or of a JSON object, by name or by position from 1."""
    shape = value.shape
    for position, (name, type_) in enumerate(
        _members(shape) if isinstance(shape, str) and is_struct(value) else (), 1
    ):
        if key == position or (isinstance(key, str) and fold(key) == fold(name)):
            return carry(_stored_field(value, name, type_), Subtype.TRANSFORMATION, node)
    fields = shape.fields if isinstance(shape, Struct) else ()
    for position, field in enumerate(fields, 1):
        if field.run:
            if isinstance(key, str) and len(fields) == 1:
                return carry(field.run.named(key), Subtype.TRANSFORMATION, node)
            break
        if key == position or (isinstance(key, str) and fold(key) == fold(field.name)):
            return carry(field.value, Subtype.TRANSFORMATION, node)
    if isinstance(key, int) or is_struct(value):
        return value.through(Subtype.TRANSFORMATION, node)
    return (
        routes.at(value, (key,)).passed(Subtype.TRANSFORMATION, node).shaped(JSON if shape == JSON else None)
    )


def spread(value: Value, name: str = "") -> list[Field]:
    """A struct's fields as columns. If they are not known, each is made of the whole value."""
    fields = fields_of(value)
    if fields is None:
        return [open_field(ColumnRun((value.through(Subtype.TRANSFORMATION),)), name)]
    return [field._replace(value=carry(field.value, Subtype.TRANSFORMATION)) for field in fields]


def carry(value: Value, subtype: Subtype, node: exp.Expr | None = None, extra: Value = CONSTANT) -> Value:
    """A value passed on whole by an operation. `extra`, such as a condition, joins every part of it."""
    shape = value.shape
    if isinstance(shape, Items):
        shape = Items(carry(shape.element, subtype, node, extra))
    elif isinstance(shape, Struct):
        shape = Struct(
            tuple(
                Field(
                    name,
                    carry(part, subtype, node, extra),
                    hint,
                    run and ColumnRun((routes.derived(union([part, extra])),)),
                )
                for name, part, hint, run in shape.fields
            )
        )
    return union([value.passed(subtype, node), extra]).shaped(shape)


def blur(value: Value, subtype: Subtype, node: exp.Expr | None = None, extra: Value = CONSTANT) -> Value:
    """Like `carry`, for an operation that compares whole values: every part depends on all."""
    return carry(value, subtype, node, union([value.through(subtype, node), extra]))


def either(values: Sequence[Value]) -> Value:
    """One of several values, as in UNION or CASE. Structs are matched field by field."""
    if len(values) == 1:
        return values[0]
    return union(values).shaped(_common_shape([value for value in values if value.shape != NULL]))


def as_type(value: Value, type_: str) -> Value:
    """What is left of a value in another type: a struct keeps only the fields that it lists."""
    if type_.endswith("]"):
        element = as_type(element_of(value) or value, type_[: type_.rindex("[")])
        return union([routes.beside_fields(value), element])
    if not is_struct(Value(shape=type_)):
        keeps_fields = type_ in (JSON, "VARIANT") or (type_ in _TEXTS and value.shape in (JSON, *_TEXTS))
        return value.shaped(None) if keeps_fields else routes.derived(value)
    if isinstance(value.shape, str) and value.shape.startswith("TUPLE("):
        return routes.derived(value)
    parts = (routes.under(as_type(routes.at(value, (name,)), inner), name) for name, inner in _members(type_))
    return union([routes.beside_fields(value), *parts])


def cast(value: Value, type_: str, node: exp.Expr | None) -> Value:
    """A cast between structs matches fields by name; an unnamed struct's go by position."""
    result = as_type(value, type_).passed(Subtype.TRANSFORMATION, node).shaped(type_)
    if isinstance(value.shape, Items) and (element := element_of(result)):
        frame = value.passed(Subtype.TRANSFORMATION, node)
        element = cast(value.shape.element, str(element.shape), node)
        return union([routes.beside_fields(frame), element]).shaped(Items(element))
    wanted = fields_of(result)
    if not isinstance(value.shape, Struct) or wanted is None or any(f.run for f in value.shape.fields):
        return result
    given = value.shape.fields
    named = {fold(field.name): field.value for field in given}
    if "" in named or not wanted[0].name:
        parts = [field.value for field in given]
    else:
        parts = [named.get(fold(field.name), CONSTANT) for field in wanted]
    pairs = zip(wanted, parts, strict=False)
    return pack((Field(to.name, cast(part, str(to.value.shape), node)) for to, part in pairs), node)


def type_of(value: Value) -> str | None:
    """A type with the value's structure, if all of that is known."""
    shape = value.shape
    if isinstance(shape, Items):
        element = type_of(shape.element)
        return element and f"{element}[]"
    if isinstance(shape, Struct):
        types = [None if field.run else type_of(field.value) for field in shape.fields]
        if None in types or not all(field.name for field in shape.fields):
            return None
        members = (f"{quote(field.name)} {type_}" for field, type_ in zip(shape.fields, types, strict=True))
        return f"STRUCT({', '.join(members)})"
    return shape


def fingerprint(value: Value, *, with_routes: bool) -> object:
    """Equal for values with the same inputs, part for part."""
    inside: list[object] = []
    if isinstance(value.shape, Struct):
        inside = [fingerprint(field.value, with_routes=with_routes) for field in value.shape.fields]
    elif isinstance(value.shape, Items):
        inside = [fingerprint(value.shape.element, with_routes=with_routes)]
    return set(value.flows) if with_routes else value.sources(), value.unknowns, inside


def _common_shape(values: list[Value]) -> Shape:
    if not values:
        return NULL
    first = values[0].shape
    if not isinstance(first, Struct | Items) and all(value.shape == first for value in values):
        return first
    elements = [element_of(value) for value in values]
    if any(elements):
        return Items(either([e or value.shaped(None) for e, value in zip(elements, values, strict=True)]))
    structs = [fields for value in values if (fields := fields_of(value)) and not any(f.run for f in fields)]
    if not structs and all(isinstance(value.shape, str) for value in values):
        return first if str(first).startswith("MAP(") else SCALAR
    if len(structs) < len(values):
        return None
    model = next((fields for fields in structs if fields[0].name), structs[0])
    merged: dict[str | int, list[Field]] = {}
    for fields in (model, *structs):
        for position, field in enumerate(fields):
            name = field.name or (model[position].name if position < len(model) else "")
            merged.setdefault(fold(name) or position, []).append(field)
    return Struct(tuple(Field(same[0].name, either([f.value for f in same])) for same in merged.values()))


@lru_cache(maxsize=512)
def _members(type_: str) -> tuple[tuple[str, str], ...]:
    """The names and types in `STRUCT(a INTEGER, "b c" VARCHAR[])`."""
    members = []
    for tokens in _arguments(type_):
        named = type_.startswith("STRUCT") and len(tokens) > 1 and tokens[1].kind in ("word", "quoted")
        members.append((tokens[0].value, _text(type_, tokens[1:])) if named else ("", _text(type_, tokens)))
    return tuple(members)


def _arguments(type_: str) -> list[list[Token]]:
    arguments: list[list[Token]] = [[]]
    depth = 0
    for token in list(tokenize(type_))[2:-1]:
        depth += (token.keyword == "(") - (token.keyword == ")")
        if token.keyword == "," and not depth:
            arguments.append([])
        else:
            arguments[-1].append(token)
    return [tokens for tokens in arguments if tokens]


def _text(type_: str, tokens: list[Token]) -> str:
    return type_[tokens[0].start : tokens[-1].end]
