"""The decorators of `lineage_db.declare`, and trace-weaver's."""

from __future__ import annotations

from typing import Any, NamedTuple

from lineage_db.scanner.flow.jobs import Declaration, DeclaredColumn
from lineage_db.scanner.flow.names import overlay
from lineage_db.scanner.libraries import jinja
from lineage_db.scanner.libraries.context import ScanContext
from lineage_db.scanner.python.objects import Function
from lineage_db.scanner.python.values import (
    DECLINED,
    Arguments,
    Native,
    Symbol,
    as_list,
    is_known,
    leaves,
    text,
)
from lineage_db.scanner.weave.document import Location


class Declared(NamedTuple):
    """A decorator's arguments, noted on its function."""

    options: dict[str, Any]
    at: Location


def call(scan: ScanContext, function: Symbol, call: Arguments) -> Any:
    name = function.name
    if function.root != "trace_weaver" and not function.path.startswith("lineage_db.declare."):
        return DECLINED
    if name == "configure":
        parts = {key: call.kwargs.get(key) for key in ("service", "database", "schema")}
        scan.configured[scan.at.file] = (overlay(scan.defaults, **parts), call.kwargs.get("dag"))
        return None
    if name == "Dataset":
        return call.get(0, "name", "fqn")
    if name not in ("task", "sql", "lineage"):
        return DECLINED
    options = {"sql": call.get(0, "query"), **call.kwargs} if name == "sql" else call.kwargs
    declared = Declared(options, scan.at)

    def decorate(later: Arguments) -> Any:
        target = getattr(later.get(0), "function", later.get(0))
        if isinstance(target, Function):
            target.notes.append(declared)
        return later.get(0)

    return decorate(call) if name != "sql" and call.args else Native(decorate)


def apply(scan: ScanContext, declared: Declared) -> None:
    """Add a declaration to the current job."""
    options, job = declared.options, scan.job
    for key in ("column_map", "copy", "description", "transform"):
        if not is_known(options.get(key)):
            job.report("W_NON_LITERAL", f"{key} is known only at run time", declared.at)
    declaration = Declaration(
        declared.at,
        datasets(scan, options.get("inputs")),
        datasets(scan, options.get("outputs")),
        _columns(scan, declared),
        *(
            options[key] if isinstance(options.get(key), str) else None
            for key in ("description", "transform")
        ),
    )
    job.declarations.append(declaration)
    job.is_task = True
    if isinstance(options.get("engine"), str):
        job.engine = options["engine"]
    if options.get("sql") is not None:
        job.engine = "sql"
        for query in filter(None, leaves(jinja.render(scan, text(options["sql"]), {}))):
            if rows := scan.session.run(text(query), scan.request(None)):
                for output in declaration.outputs:
                    scan.storage.write(output, rows, declared.at, sql=text(query))


def datasets(scan: ScanContext, names: Any) -> list[str]:
    return [scan.names.dataset(text(name), scan.defaults) for name in as_list(names)]


def _columns(scan: ScanContext, declared: Declared) -> list[DeclaredColumn]:
    columns = []
    for entry in filter(is_known, as_list(declared.options.get("column_map"))):
        if isinstance(entry, list | tuple) and len(entry) in (2, 3) and isinstance(entry[1], str):
            expression = text(entry[2]) if len(entry) == 3 and entry[2] else None
            columns.append(DeclaredColumn(tuple(map(text, as_list(entry[0]))), entry[1], expression))
        else:
            message = "an entry of column_map must be (sources, target) or (sources, target, expression)"
            scan.job.report("E_DECLARATION", message, declared.at)
    mapped = {column.target for column in columns}
    copied = map(text, filter(is_known, as_list(declared.options.get("copy"))))
    return columns + [DeclaredColumn((name,), name, copied=True) for name in copied if name not in mapped]
