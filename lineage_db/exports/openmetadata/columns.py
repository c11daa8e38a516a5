"""Columns and their types, as OpenMetadata's server accepts them."""

from __future__ import annotations

from typing import Any

import duckdb

from lineage_db.exports.openmetadata.names import encoded

#: By DuckDB's name for the type. The server refuses a VARCHAR with no length, so text is STRING.
_TYPES = {
    **{
        name.lower(): name
        for name in ("TINYINT", "SMALLINT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL", "BOOLEAN", "DATE", "TIME")
    },
    **{name.lower(): name for name in ("INTERVAL", "BLOB", "UUID", "ENUM", "MAP", "UNION", "BIT", "VARIANT")},
    **dict.fromkeys(("utinyint", "usmallint", "uinteger", "ubigint"), "UINT"),
    **dict.fromkeys(("hugeint", "uhugeint", "bignum"), "LARGEINT"),
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"), "TIMESTAMP"),
    **dict.fromkeys(("list", "array"), "ARRAY"),
    "integer": "INT",
    "varchar": "STRING",
    "struct": "STRUCT",
    "geometry": "GEOMETRY",
    "time with time zone": "TIME",
    "timestamp with time zone": "TIMESTAMPZ",
}


def column(name: str, type_name: str | None) -> dict[str, Any]:
    try:
        return _column(name, duckdb.sqltype(type_name or ""))
    except duckdb.Error:  # a scan or another tool may give any text, or none
        return {"name": encoded(name), "dataType": "UNKNOWN", "dataTypeDisplay": type_name or "unknown"}


def _column(name: str, type_: Any) -> dict[str, Any]:
    kind = "JSON" if str(type_) == "JSON" else _TYPES.get(type_.id, "UNKNOWN")
    found: dict[str, Any] = {"name": encoded(name), "dataType": kind, "dataTypeDisplay": str(type_).lower()}
    if kind == "DECIMAL":
        found |= dict(type_.children)
    elif kind == "STRUCT":
        children = [_column(field or f"_{at}", each) for at, (field, each) in enumerate(type_.children, 1)]
        fields = ",".join(f"{child['name']}:{child['dataTypeDisplay']}" for child in children)
        found |= {"children": children, "dataTypeDisplay": f"struct<{fields}>"}
    elif kind == "ARRAY":
        item = _column(name, type_.children[0][1])
        found |= {"arrayDataType": item["dataType"], "dataTypeDisplay": f"array<{item['dataTypeDisplay']}>"}
        found |= {"children": item["children"]} if "children" in item else {}
    return found
