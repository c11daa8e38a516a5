"""A writing statement -> what it puts into which relation."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sqlglot import exp
from sqlglot.errors import SqlglotError

from lineage_db.catalog import Catalog
from lineage_db.model import Column, Gap, LineageKind, ObjectKind, QueryLineage, Relation, Subtype
from lineage_db.planner import sources
from lineage_db.planner.context import Context, Parameters
from lineage_db.planner.flows import Field, Rows, Unknown
from lineage_db.planner.queries import Resolver
from lineage_db.planner.scope import Binding, Scope
from lineage_db.planner.targets import Write, to_target
from lineage_db.sqltext.names import fold


@dataclass(frozen=True, slots=True)
class Plan:
    lineage: QueryLineage
    #: The bare, folded names of the relations and functions looked up. A view is planned again
    #: when one of them changes.
    names: frozenset[str] = frozenset()
    #: False if the plan holds whatever the statement's literals and parameters are.
    uses_constants: bool = True


class UntraceableError(Exception):
    """Nothing is known about the statement. The arguments are a gap's code and message."""


def plan(sql: str, catalog: Catalog, parameters: Parameters = None, *, dialect: str = "duckdb") -> Plan:
    """The lineage of one statement. What cannot be traced is a gap, not an error."""
    context = Context(catalog, parameters, dialect)
    try:
        tree = context.parse(sql)
        handler = _HANDLERS.get(type(tree))
        if isinstance(tree, exp.Command):
            raise UntraceableError("UNPARSED_SQL", "the statement could not be parsed")
        writes = handler(Resolver(context), tree) if handler else []
    except SqlglotError:
        return Plan(QueryLineage(None, gaps=(Gap("UNPARSED_SQL", "the statement could not be parsed"),)))
    except UntraceableError as error:
        return Plan(QueryLineage(None, gaps=(Gap(*error.args),)))
    return _finish(context, writes, creates=isinstance(tree, exp.Create))


def plan_view(view: Relation, catalog: Catalog) -> Plan:
    """The lineage of an existing view, as it reads the catalog now."""
    context = Context(catalog, None, "duckdb")
    rows = Resolver(context).view(view)
    return _finish(context, [_by_position(view, _names(view), rows, replaces=True)], creates=True)


def _finish(context: Context, writes: list[Write], *, creates: bool) -> Plan:
    results = [to_target(context, write) for write in writes]
    kind = LineageKind.DML if writes else None
    if writes and creates:
        kind = LineageKind.CREATE_VIEW if writes[0].relation.kind == ObjectKind.VIEW else LineageKind.CTAS
    gaps = tuple(gap for _, found in results for gap in found)
    lineage = QueryLineage(kind, tuple(target for target, _ in results), gaps)
    return Plan(lineage, frozenset(context.names), context.uses_constants)


def _create(resolver: Resolver, node: exp.Create) -> list[Write]:
    if node.kind not in ("TABLE", "VIEW") or node.expression is None:
        return []
    table, listed = _table_and_columns(node.this)
    temporary = node.find(exp.TemporaryProperty) is not None
    kind = ObjectKind(node.kind)
    target = resolver.context.catalog.destination(sources.table_parts(table), kind, temporary)
    rows = resolver.query(node.expression, Scope(inside=target if kind == ObjectKind.VIEW else None))
    names = _names(target) if target.columns else [name for name, _ in rows.renamed(listed).fields]
    return [_by_position(target, names, rows, replaces=True)]


def _insert(resolver: Resolver, node: exp.Insert) -> list[Write]:
    table, listed = _table_and_columns(node.this)
    target, scope = _open_target(resolver, table, node)
    if node.expression is None:
        return [Write(target, scope.reads)]
    rows = resolver.query(node.expression, scope.parent or Scope())
    if node.args.get("by_name"):
        listed = [name for name, _ in rows.fields]
    write = _by_position(target, _spelled(target, listed) or _names(target), rows)
    conflict = node.args.get("conflict")
    if conflict and conflict.expressions:
        scope.add(Binding(("excluded",), Rows(list(write.fields), rows.reads)))
        write.fields += _assignments(resolver, target, conflict.expressions, scope)
        _filter(resolver, conflict.args.get("where"), scope)
        write.reads = scope.reads
    return [write]


def _update(resolver: Resolver, node: exp.Update) -> list[Write]:
    target, scope = _open_target(resolver, node.this, node)
    if from_clause := node.args.get("from_"):
        sources.add_from(resolver, from_clause.this, [], scope)
    _filter(resolver, node.args.get("where"), scope)
    return [Write(target, scope.reads, _assignments(resolver, target, node.expressions, scope))]


def _delete(resolver: Resolver, node: exp.Delete) -> list[Write]:
    target, scope = _open_target(resolver, node.this, node)
    for item in node.args.get("using") or ():
        sources.add_from(resolver, item, [], scope)
    _filter(resolver, node.args.get("where"), scope)
    return [Write(target, scope.reads)]


def _merge(resolver: Resolver, node: exp.Merge) -> list[Write]:
    target, scope = _open_target(resolver, node.this, node)
    sources.add_from(resolver, node.args["using"], [], scope)
    if not node.args.get("on"):
        raise UntraceableError("UNSUPPORTED_SYNTAX", "MERGE with USING keys is not traced")
    _filter(resolver, node.args["on"], scope)
    source_only = replace(scope, bindings=scope.bindings[1:])
    write = Write(target, scope.reads)
    for when in node.args["whens"].expressions:
        _filter(resolver, when.args.get("condition"), scope)
        action = when.args["then"]
        if isinstance(action, exp.Update) and action.expressions:
            write.fields += _assignments(resolver, target, action.expressions, scope)
        elif isinstance(action, exp.Insert) and action.expression:
            listed = [column.name for column in action.this.expressions] if action.this else []
            values = [resolver.value(value, source_only) for value in action.expression.expressions]
            write.fields += map(Field, _spelled(target, listed) or _names(target), values)
        elif not isinstance(action, exp.Var):
            scope.reads.unknowns.add(Unknown("UNSUPPORTED_SYNTAX", "a branch of MERGE is not traced"))
    return [write]


def _copy(resolver: Resolver, node: exp.Copy) -> list[Write]:
    context = resolver.context
    path = context.constant(node.args["files"][0])
    if not isinstance(path, str):
        raise UntraceableError("UNKNOWN_PATH", "the path of COPY is not a constant")
    stage = context.catalog.stage(path)
    if isinstance(node.this, exp.Subquery):
        rows = resolver.query(node.this, Scope())
    else:
        table, listed = _table_and_columns(node.this)
        relation, _ = _open_target(resolver, table, node)
        names = _spelled(relation, listed) or _names(relation)
        if node.args.get("kind"):
            file = sources.stored_rows(resolver, replace(stage, columns=tuple(map(Column, names))))
            return [_by_position(relation, names, file)]
        rows = sources.stored_rows(resolver, relation)
        rows.fields = [field for name in names for field in rows.fields if field.name == name]
    names = [name for name, _ in rows.fields]
    options = {fold(option.name) for option in node.args.get("params") or ()}
    replaces = not options & {"append", "overwrite_or_ignore"}
    return [_by_position(replace(stage, columns=tuple(map(Column, names))), names, rows, replaces=replaces)]


_HANDLERS: dict[type, Callable[[Resolver, Any], list[Write]]] = {
    exp.Create: _create,
    exp.Insert: _insert,
    exp.Update: _update,
    exp.Delete: _delete,
    exp.Merge: _merge,
    exp.Copy: _copy,
}


def _open_target(resolver: Resolver, table: exp.Table, statement: exp.Expression) -> tuple[Relation, Scope]:
    parts = sources.table_parts(table)
    target = resolver.context.relation(parts)
    if target is None:
        raise UntraceableError("UNKNOWN_RELATION", f"{'.'.join(parts)} is not in the catalog")
    scope = resolver.with_ctes(statement, Scope()).child()
    scope.add(Binding((table.alias,) if table.alias else target.parts, sources.stored_rows(resolver, target)))
    return target, scope


def _by_position(target: Relation, names: list[str], rows: Rows, *, replaces: bool = False) -> Write:
    """Pair a query's columns with the engine's. If they do not match, no column is guessed."""
    if rows.rest is not None:
        return Write(target, rows.reads, [Field(name, rows.rest) for name in names], replaces)
    if len(names) != len(rows.fields):
        message = f"the query was read as {len(rows.fields)} columns, but {len(names)} were written"
        rows.reads.unknowns.add(Unknown("COLUMN_MISMATCH", message))
        return Write(target, rows.reads, [], replaces)
    return Write(target, rows.reads, rows.renamed(names).fields, replaces)


def _assignments(resolver: Resolver, target: Relation, items: list[exp.EQ], scope: Scope) -> list[Field]:
    fields = []
    for item in items:
        several = isinstance(item.this, exp.Tuple)
        columns, values = ((side.expressions if several else [side]) for side in (item.this, item.expression))
        for name, value in zip(_spelled(target, [c.name for c in columns]), values, strict=True):
            fields.append(Field(name, resolver.value(value, scope)))
    return fields


def _filter(resolver: Resolver, condition: exp.Expression | None, scope: Scope) -> None:
    if condition is not None:
        scope.reads.steer(resolver.value(condition, scope), Subtype.FILTER)


def _table_and_columns(node: exp.Expression) -> tuple[exp.Table, list[str]]:
    if isinstance(node, exp.Schema):
        return node.this, [column.name for column in node.expressions]
    return node, []


def _names(relation: Relation) -> list[str]:
    return [column.name for column in relation.columns or ()]


def _spelled(relation: Relation, names: list[str]) -> list[str]:
    """Column names as the catalog spells them."""
    spelling = {fold(name): name for name in _names(relation)}
    return [spelling.get(fold(name), name) for name in names]
