"""Events <-> JSON, for the journal and for stored plans.

It writes the names of classes and fields, so those are a released format: add fields with defaults, and
rename none.
"""

from __future__ import annotations

import json
from dataclasses import fields, is_dataclass
from enum import StrEnum
from functools import cache
from typing import Any

from lineage_db import model
from lineage_db.history import events

_TYPES: dict[str, Any] = {
    name: member
    for module in (model, events)
    for name, member in vars(module).items()
    if isinstance(member, type) and is_dataclass(member)
}
_ENUM_FIELDS: dict[tuple[str, str], type[StrEnum]] = {
    ("Relation", "kind"): model.ObjectKind,
    ("QueryLineage", "kind"): model.LineageKind,
    ("ColumnEdge", "subtype"): model.Subtype,
    ("SteeringColumn", "subtype"): model.Subtype,
    ("Condition", "subtype"): model.Subtype,
    ("FieldEdge", "use"): model.FieldUse,
}


def encode(value: Any) -> dict[str, Any]:
    """The `default` of `json.dumps`. A field that has its default is left out."""
    found = {"_": type(value).__name__}
    for name, default in _stored_fields(value.__class__):
        if (item := getattr(value, name)) is not default and (item or item != default):
            found[name] = item
    return found


def decode(found: dict[str, Any]) -> Any:
    """The `object_hook` of `json.loads`."""
    type_name = found.pop("_", None)
    if type_name is None:
        return found
    for name, value in found.items():
        if isinstance(value, list):
            found[name] = as_tuples(value)
        elif value is not None and (enum := _ENUM_FIELDS.get((type_name, name))):
            found[name] = enum(value)
    return _TYPES[type_name](**found)


def as_tuples(value: Any) -> Any:
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value


def from_json(text: str) -> Any:
    """The reverse of `to_json`, with tuples for lists."""
    return as_tuples(json.loads(text, object_hook=decode))


@cache
def _stored_fields(kind: Any) -> list[tuple[str, object]]:
    return [(each.name, each.default) for each in fields(kind) if each.metadata.get("stored", True)]


to_json = json.JSONEncoder(default=encode, separators=(",", ":"), check_circular=False).encode
