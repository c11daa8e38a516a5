"""Events <-> JSON, for the journal."""

from __future__ import annotations

from dataclasses import is_dataclass
from enum import StrEnum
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
    """The `default` of `json.dumps`."""
    return {"_": type(value).__name__, **{name: getattr(value, name) for name in value.__slots__}}


def decode(fields: dict[str, Any]) -> Any:
    """The `object_hook` of `json.loads`."""
    type_name = fields.pop("_", None)
    if type_name is None:
        return fields
    for name, value in fields.items():
        if isinstance(value, list):
            fields[name] = tuple(value)
        elif value is not None and (enum := _ENUM_FIELDS.get((type_name, name))):
            fields[name] = enum(value)
    return _TYPES[type_name](**fields)
