"""SparkSession, its readers, and the way in to `pyspark.sql.functions`."""

from __future__ import annotations

import re
from functools import reduce
from typing import Any

from lineage_db.scanner.flow.frames import CONSTANT, Frame
from lineage_db.scanner.libraries.connections import dialect_of
from lineage_db.scanner.libraries.data import Rows, foreign, frame_of
from lineage_db.scanner.libraries.scene import Scene
from lineage_db.scanner.libraries.spark import column
from lineage_db.scanner.libraries.spark.frame import SparkFrame
from lineage_db.scanner.libraries.spark.writer import FILE_FORMATS, named_table, options_in
from lineage_db.scanner.python.values import DECLINED, Call, Symbol, as_list, is_known, text, within
from lineage_db.text.names import fold

_SESSION = re.compile(r"(?i)spark|sqlContext|hiveContext")
_SETS_CURRENT = {"setCurrentDatabase": "SCHEMA", "setCurrentCatalog": "CATALOG"}


def call(scene: Scene, function: Symbol, call: Call) -> Any:
    name, owner = function.name, function.parent
    if owner is None:
        return DECLINED
    if function.root == "pyspark" and owner.name == "functions":
        return column.function(scene, name, call)
    if function.root == "pyspark" and owner.name == "Window":
        return column.computed([]).invoke(name, call)
    if function.root == "pyspark" and owner.name == "DataFrame" and isinstance(call.get(0), SparkFrame):
        return call.args[0].invoke(name, Call(call.args[1:], call.kwargs))
    if name in _SETS_CURRENT and _SESSION.search(function.path):
        scene.session.run(f"USE {_SETS_CURRENT[name]} {text(call.get(0))}", scene.request("spark"))
        return Symbol(name)
    reads = name in FILE_FORMATS or name in ("load", "jdbc", "table")
    if not (reads or name in ("sql", "createDataFrame", "range")) or not _SESSION.search(function.path):
        return DECLINED
    scene.job.engine = "spark"
    if name == "sql":
        return _sql(scene, call)
    if name == "range":
        return SparkFrame(scene, Frame({"id": CONSTANT}))
    return SparkFrame(scene, _read(scene, function, call) if reads else _created(scene, call))


def _sql(scene: Scene, call: Call) -> Any:
    query = text(call.get(0, "sqlQuery"))
    for name, value in call.kwargs.items():
        if isinstance(value, Rows):
            scene.session.temporary[fold(name)] = value.frame
        query = query.replace("{" + name + "}", name if isinstance(value, Rows) else "NULL")
    rows = scene.session.run(re.sub(r"\bglobal_temp\.", "", query), scene.request("spark"))
    return SparkFrame(scene, rows or foreign(scene, "a statement"))


def _read(scene: Scene, function: Symbol, call: Call) -> Frame:
    options: dict[str, Any] = {}
    for step in [*function.chain_from_root(), Symbol("()", function, call)]:
        if step.arguments and step.parent:
            options |= options_in(step.parent.name, step.arguments)
    source = call.get(1 if function.name == "jdbc" else 0, "tableName", "table", "path") or options.get(
        "path"
    )
    is_table = function.name in ("table", "jdbc") or options.get("format") in ("bigquery", "iceberg")
    name = options.get("query") or named_table(options) or (source if is_table else None)
    if name is None:
        paths = list(within(call.args if function.name == "parquet" and call.args else as_list(source)))
        frames = [scene.storage.read(scene.file(path)) for path in paths]
        frame = reduce(lambda a, b: a.stack(b, scene.at), frames) if frames else foreign(scene, "a stream")
        fields = _field_names(options.get("schema"))
        return frame.select(fields, scene.at) if fields else frame
    name = text(name).strip()
    if len(name.split()) > 1:
        query = f"SELECT * FROM {name}" if name.startswith("(") else name
        return scene.session.query(
            query, scene.request(dialect_of(text(options.get("url", call.get(0))).replace("jdbc:", "")))
        )
    view = scene.session.temporary.get(fold(name.removeprefix("global_temp.")))
    return view or scene.storage.read(
        (scene.session_table if function.name == "table" else scene.table)(name)
    )


def _created(scene: Scene, call: Call) -> Frame:
    data, names = call.get(0, "data"), _field_names(call.get(1, "schema"))
    if is_known(data) and names:
        return Frame(dict.fromkeys(names, CONSTANT))
    return frame_of(scene, data, names or None) or foreign(scene, "outside the scanned code")


def _field_names(schema: Any) -> list[str]:
    """The columns in a list of names, a DDL string or a StructType; none if they are not known."""
    if isinstance(schema, str):
        while (flat := re.sub(r"<[^<>]*>|\([^()]*\)", "", schema)) != schema:
            schema = flat
        schema = [re.split(r"[\s:]", each.strip())[0].strip("`") for each in schema.split(",")]
    if isinstance(schema, Symbol) and schema.path.endswith("StructType") and schema.arguments:
        fields = as_list(schema.arguments.get(0, "fields"))
        schema = [
            each.arguments.get(0, "name") if getattr(each, "arguments", None) else each for each in fields
        ]
    return list(map(text, schema)) if isinstance(schema, list | tuple) and is_known(schema) else []
