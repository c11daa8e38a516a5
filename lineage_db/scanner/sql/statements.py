"""What each kind of statement does. The planner gets all that it can plan; the rest is rewritten for it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import sqlglot
from sqlglot import exp

from lineage_db.model import Column, ObjectKind, Relation
from lineage_db.scanner.flow.frames import CONSTANT, Frame
from lineage_db.scanner.flow.names import table_parts
from lineage_db.scanner.flow.schemas import SchemaEvidence
from lineage_db.scanner.placeholders import shown
from lineage_db.scanner.sql.catalog import RESULT
from lineage_db.scanner.sql.planning import NotTracedError, Planning, Written
from lineage_db.text.names import fold
from lineage_db.text.redact import blank_literals


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE | re.DOTALL)


_NO_DATA = _pattern(
    r"(?:begin|start|commit|end|rollback|savepoint|release|set|reset|unset|declare|grant|revoke|vacuum|analyze"
    r"|optimize|checkpoint|truncate|drop|comment|show|describe|explain|pragma|install|attach|detach|lock|use"
    r"|refresh|msck|uncache|reindex|print)\b|load\s+\S+$|cache\s+(?!.*\bselect\b)"
    r"|alter\s+(?!table\b.*\b(?:add|drop|rename|swap|append|exchange|switch|change)\b)"
    r"|create\s+(?:or\s+replace\s+)?(?:\w+\s+)?"
    r"(?:schema|database|index|sequence|extension|role|user|type|secret|stage|format|warehouse)\s"
)
_FILLS_A_VARIABLE = _pattern(
    r"(?:set|declare)\b.*\bselect\b.*\bfrom\b"
    r"|select\s+(?:top\s+\S+\s+)?@\w+\s*:?=.*\bfrom\b|select\b.*\binto\s+@"
)
#: Other ways to say what the planner knows.
_SYNONYMS = (
    (_pattern(r"^replace(?=\s+into)"), "INSERT"),
    (_pattern(r"^cache\s+(?:lazy\s+)?table"), "CREATE TEMPORARY VIEW"),
    (_pattern(r"^create\s+(?:or\s+replace\s+)?task\b.*?\bas\s+(?=insert|merge|update|create|delete)"), ""),
    (_pattern(r"identifier\(\s*'([^']+)'\s*\)"), r"\1"),
)
_QUERY = _pattern(r"\(*\s*(?:select|from|values|table|with|pivot|unpivot)\b")
_MAY_WRITE = _pattern(r"\b(?:into|update|delete|merge|insert)\b")
_PLANNED = _pattern(
    r"(?:update|delete|merge)\b|insert\s+into\s+[^\s(]+\s*\((?!\s*select)"
    r"|create\s[^(]*?\b(?:table|view)\b[^(]*?\bas\s*\(*\s*(?:select|with|from|values)\b"
)
_UPDATES_A_NAME = _pattern(r"update\s+\S+\s+set\b.*\bfrom\b")
_UNLOAD = _pattern(
    r"unload\s*\(\s*(?:'(?P<quoted>.*)'|\$\$(?P<dollars>.*)\$\$|(?P<bare>.*))\s*\)\s*to\s*'(?P<path>[^']+)'"
)
_EXPORT = _pattern(r"export\s+data\s.*?\buri\s*=\s*['\"](?P<path>[^'\"]+).*?\)\s*as\s*(?P<bare>.*)")
_LOAD = _pattern(
    r"load\s+data\s+(?:local\s+)?in(?:file|path)\s+'(?P<path>[^']+)'.*?\binto\s+table\s+(?P<table>[^\s(]+)"
    r"|load\s+data\s+(?:into|overwrite)\s+(?P<table2>[^\s(]+).*?\buris\s*=\s*\[\s*['\"](?P<path2>[^'\"]+)"
    r"|bulk\s+insert\s+(?P<table3>\S+)\s+from\s+'(?P<path3>[^']+)'"
)


@dataclass(slots=True)
class Effects:
    """Applies one statement's writes."""

    planning: Planning
    temporary: dict[str, Frame]
    sql: str

    def write(self, relation: Relation, frame: Frame, replaces: bool, *, by_position: bool = False) -> None:
        storage, at, key = self.planning.storage, self.planning.at, relation.id or relation.name
        if relation.transient:
            before = None if replaces else self.temporary.get(key[1:])
            if before is not None and by_position:
                frame = frame.by_position(list(before.columns)[: len(frame.columns)], at)
            self.temporary[key[1:]] = frame if before is None else before.stack(frame, at)
        elif by_position:
            storage.append_by_position(key, frame, at, self.sql)
        else:
            storage.write(key, frame, at, replaces=replaces, sql=self.sql)

    def plan(self, sql: str) -> None:
        for written in self.planning.writes(sql):
            self.write(*written)

    def query(self, query: str | exp.Expr) -> Frame:
        text = query if isinstance(query, str) else query.sql(self.planning.dialect)
        found: list[Written] = self.planning.writes(f"CREATE TABLE {RESULT} AS {text}")
        if not found:
            raise NotTracedError("W_SQL_NOT_PARSED", "")
        return found[-1].frame

    def table(self, node: exp.Expr, *, temporary: bool = False) -> Relation:
        table = node.this if isinstance(node, exp.Schema) else node
        parts = tuple(part.name for part in table.parts) if isinstance(table, exp.Table) else (table.name,)
        return self.named(parts, temporary=temporary)

    def named(self, parts: tuple[str, ...], *, temporary: bool = False) -> Relation:
        catalog = self.planning.catalog()
        found = None if temporary else catalog.relation(parts)
        return found or catalog.destination(parts, ObjectKind.TABLE, temporary)

    def rows(self, relation: Relation) -> Frame:
        key = relation.id or relation.name
        return self.temporary[key[1:]] if relation.transient else self.planning.storage.peek(key)

    def load(self, relation: Relation, path: str, listed: list[str]) -> None:
        storage = self.planning.storage
        rows = storage.loaded(storage.names.file(path), self.rows(relation), listed, self.planning.at)
        self.write(relation, rows, False)


def moves_no_data(sql: str) -> bool:
    return _NO_DATA.match(sql) is not None and not _FILLS_A_VARIABLE.match(sql)


def excerpt(sql: str) -> str:
    words = " ".join(shown(blank_literals(sql[:300])).split())
    return words if len(words) <= 60 else words[:57] + "..."


def follow(sql: str, effects: Effects) -> Frame | None:
    """The rows of a query, or None for any other statement."""
    for pattern, replacement in _SYNONYMS:
        sql = pattern.sub(replacement, sql)
    if _FILLS_A_VARIABLE.match(sql):
        raise NotTracedError("W_SQL_NOT_TRACED", "values that pass through a variable are not traced")
    if _PLANNED.match(sql):
        effects.plan(_with_its_target(sql, effects.planning.dialect))
    elif _QUERY.match(sql) and not _MAY_WRITE.search(sql):
        return effects.query(sql)
    elif unload := _UNLOAD.match(sql) or _EXPORT.match(sql):
        found = unload.groupdict()
        query = found["bare"] or found.get("dollars") or re.sub(r"''|\\'", "'", found.get("quoted") or "")
        effects.write(effects.planning.catalog().stage(found["path"]), effects.query(query), True)
    elif load := _LOAD.match(sql):
        table, path = (next(filter(None, load.group(key, key + "2", key + "3"))) for key in ("table", "path"))
        effects.load(effects.named(table_parts(table)), path, [])
    else:
        return _follow_tree(sqlglot.parse_one(sql, read=effects.planning.dialect), sql, effects)
    return None


def _with_its_target(sql: str, dialect: str) -> str:
    """In T-SQL's `UPDATE a SET ... FROM accounts a JOIN ...` the target is one of the tables after FROM."""
    tree = sqlglot.parse_one(sql, read=dialect) if _UPDATES_A_NAME.match(sql) else None
    if not isinstance(tree, exp.Update) or not (clause := tree.args.get("from_")):
        return sql
    joins = clause.this.args.get("joins") or []
    clause.this.set("joins", None)
    tables = [clause.this, *(join.this for join in joins)]
    name = fold(tree.this.name)
    target = next((t for t in tables if isinstance(t, exp.Table) and fold(t.alias_or_name) == name), None)
    if target is None or (tree.this.db and fold(tree.this.db) != fold(target.db)):
        return sql
    others = [table for table in tables if table is not target]
    tree.set("this", target)
    tree.set("from_", exp.From(this=others[0]) if others else None)
    if others:
        others[0].set("joins", [exp.Join(this=table) for table in others[1:]])
    conditions = [join.args["on"] for join in joins if join.args.get("on")]
    return (tree.where(*conditions) if conditions else tree).sql(dialect)


def _follow_tree(tree: exp.Expr, sql: str, effects: Effects) -> Frame | None:
    if isinstance(tree, exp.Query) and (into := tree.find(exp.Into)):
        temporary = bool(into.args.get("temporary") or into.this.this.args.get("temporary"))
        effects.write(effects.table(into.pop().this, temporary=temporary), effects.query(tree), True)
    elif isinstance(tree, exp.Query):
        return effects.query(sql)
    elif isinstance(tree, exp.Create) and tree.kind in ("TABLE", "VIEW"):
        _create(tree, sql, effects)
    elif isinstance(tree, exp.Insert):
        _insert(tree, sql, effects)
    elif isinstance(tree, exp.Alter):
        _alter(tree, effects)
    elif isinstance(tree, exp.Copy):
        _copy(tree, effects)
    elif isinstance(tree, exp.Update | exp.Delete | exp.Merge | exp.MultitableInserts):
        _plan_some(sql, effects)
    elif re.match(
        r"(?i)(call|exec|execute|do|create\s+(or\s+\w+\s+)?(proc|procedure|function|trigger))\b", sql
    ):
        raise NotTracedError("W_SQL_NOT_TRACED", "stored routines are not traced")
    else:
        raise NotTracedError("W_SQL_NOT_PARSED", "")
    return None


def _plan_some(sql: str, effects: Effects) -> None:
    found = effects.planning.writes(sql)
    if not found:
        raise NotTracedError("W_SQL_NOT_TRACED", "this kind of statement is not traced")
    for written in found:
        effects.write(*written)


def _create(tree: exp.Create, sql: str, effects: Effects) -> None:
    if isinstance(tree.expression, exp.Query | exp.Values):
        _plan_some(sql, effects)
        return
    relation = effects.table(tree.this, temporary=tree.find(exp.TemporaryProperty) is not None)
    if clone := tree.args.get("clone") or tree.expression:
        effects.write(relation, effects.rows(effects.table(clone.find(exp.Table))), True)
        return
    columns = [_column(definition, effects) for definition in _definitions(tree)]
    complete = bool(columns)
    if like := tree.find(exp.LikeProperty):
        model = effects.rows(effects.table(like.this))
        columns, complete = [*map(Column, model.columns), *columns], not model.rest
    if relation.transient:
        effects.write(relation, Frame({column.name: CONSTANT for column in columns}), True)
    elif columns:
        evidence = SchemaEvidence("define" if complete else "write", tuple(columns))
        effects.planning.storage.schemas.tell(relation.id or "", evidence)
    if (location := tree.find(exp.LocationProperty)) and tree.find(exp.ExternalProperty):
        effects.load(relation, location.name, [column.name for column in columns])


def _definitions(tree: exp.Create) -> list[exp.Expr]:
    """A Hive table's partition columns follow the others."""
    listed = tree.this.expressions if isinstance(tree.this, exp.Schema) else []
    partitions = tree.find(exp.PartitionedByProperty)
    typed = (
        [each for each in partitions.this.expressions if isinstance(each, exp.ColumnDef)]
        if partitions
        else []
    )
    return [*(each for each in listed if isinstance(each, exp.ColumnDef | exp.Identifier)), *typed]


def _column(definition: exp.Expr, effects: Effects) -> Column:
    kind = definition.args.get("kind")
    return Column(definition.name, type=kind.sql(effects.planning.dialect) if kind else None)


def _insert(tree: exp.Insert, sql: str, effects: Effects) -> None:
    if isinstance(tree.this, exp.Directory):
        effects.write(effects.planning.catalog().stage(tree.this.name), effects.query(tree.expression), True)
        return
    relation = effects.table(tree.this)
    partition = tree.find(exp.Partition)
    by_name = isinstance(tree.this, exp.Schema) or tree.args.get("by_name")
    if by_name or tree.expression is None or (relation.columns is not None and not partition):
        _plan_some(sql, effects)
        return
    query = tree.expression
    if isinstance(query, exp.Values):
        rows_read = [row for row in query.expressions if row.find(exp.Query)] or query.expressions[:1]
        first, *others = (exp.select(*row.expressions) for row in rows_read)
        query = exp.union(first, *others, distinct=False) if others else first
    if clause := tree.args.get("with_"):
        query = exp.select("*").from_(exp.Subquery(this=query, alias="rows"))
        query.set("with_", clause)
    rows = effects.query(query)
    fixed = (
        [each.this.name for each in partition.expressions if isinstance(each, exp.EQ)] if partition else []
    )
    table = effects.rows(relation).drop(fixed)
    if fixed and not table.rest:
        effects.write(relation, rows.by_position(list(table.columns), effects.planning.at), False)
    elif rows.sources or rows.consulted:
        effects.write(relation, rows, False, by_position=True)
    else:
        effects.write(relation, rows.only({}), False)


def _alter(tree: exp.Alter, effects: Effects) -> None:
    relation = effects.table(tree.this)
    for action in tree.args.get("actions") or ():
        evidence = []
        if isinstance(action, exp.AlterRename | exp.SwapTable):
            new = action.this.copy()
            for key in ("db", "catalog") if isinstance(action, exp.AlterRename) and not new.db else ():
                new.set(key, tree.this.args.get(key))
            rows, other = effects.rows(relation), effects.table(new)
            if isinstance(action, exp.SwapTable):
                effects.write(relation, effects.rows(other), False)
            effects.write(other, rows, isinstance(action, exp.AlterRename))
        elif isinstance(action, exp.RenameColumn):
            was, now = action.this.name, action.args["to"].name
            evidence = [SchemaEvidence("rename", (Column(was), Column(now)))]
            if not relation.transient:  # or what was written under the old name would reach no reader
                old = Frame.stored(relation.id or relation.name, [was], complete=True)
                effects.write(relation, old.rename({was: now}, effects.planning.at), False)
        elif isinstance(action, exp.Drop) and action.args.get("kind") == "COLUMN":
            evidence = [
                SchemaEvidence("drop", (Column(each.name),)) for each in action.find_all(exp.Identifier)
            ]
        elif isinstance(action, exp.ColumnDef | exp.Schema):
            added = [action] if isinstance(action, exp.ColumnDef) else action.expressions
            evidence = [SchemaEvidence("add", tuple(_column(each, effects) for each in added))]
        for each in evidence:
            if relation.transient:
                effects.write(relation, _altered(effects.rows(relation), each, effects), True)
            else:
                effects.planning.storage.schemas.tell(relation.id or "", each)


def _altered(rows: Frame, evidence: SchemaEvidence, effects: Effects) -> Frame:
    names = [column.name for column in evidence.columns]
    if evidence.kind == "add":
        return replace(rows, columns={**rows.columns, **dict.fromkeys(names, CONSTANT)})
    return (
        rows.drop(names)
        if evidence.kind == "drop"
        else rows.rename({names[0]: names[1]}, effects.planning.at)
    )


def _copy(tree: exp.Copy, effects: Effects) -> None:
    """Snowflake writes `COPY INTO a FROM b` in both directions, where either may be a query or a stage."""
    inner, outer = tree.this, tree.args["files"][0]
    source, target = (outer, inner) if tree.args.get("kind") else (inner, outer)
    listed = [column.name for column in inner.expressions] if isinstance(inner, exp.Schema) else []
    source_path, target_path = _path(source, outer), _path(target, outer)
    if isinstance(source, exp.Query) and listed:  # it picks a stage's fields by position
        source_path = next(filter(None, (_path(each, outer) for each in source.find_all(exp.Table))), None)
    if source_path is not None and target_path is None:
        if source_path.upper() != "STDIN":
            effects.load(effects.table(target), source_path, listed)
        return
    rows = (
        effects.query(source.unnest())
        if isinstance(source, exp.Query)
        else effects.rows(effects.table(source))
    )
    if target_path is None:
        if listed:
            rows = rows.by_position(listed, effects.planning.at)
        effects.write(effects.table(target), rows, False, by_position=not listed)
    elif target_path.upper() != "STDOUT":
        rows = rows.select(listed, effects.planning.at) if listed else rows
        effects.write(effects.planning.catalog().stage(target_path), rows, True)


def _path(node: exp.Expr, outer: exp.Expr) -> str | None:
    if isinstance(node, exp.Table):
        name = ".".join(part.name for part in node.parts)
        return name if name.startswith("@") or "/" in name or isinstance(node.this, exp.Literal) else None
    return node.name if node is outer and not isinstance(node, exp.Query) else None
