"""`*` with its modifiers, `* LIKE`, and `COLUMNS(...)`: which columns they pick."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from sqlglot import exp

from lineage_db.planner.gaps import GapCode
from lineage_db.planner.query import constants
from lineage_db.planner.query.scope import Binding, Key, Scope
from lineage_db.planner.values import shapes
from lineage_db.planner.values.flows import ColumnRun, Field, Rows, Value, open_field, unknown
from lineage_db.text.names import fold

if TYPE_CHECKING:
    from lineage_db.planner.query.resolver import Resolver

_AROUND_A_PATTERN = (exp.Not, exp.Paren, exp.Escape)
_PATTERN_OPERATORS = (exp.Like, exp.ILike, exp.Glob, exp.SimilarTo, exp.RegexpFullMatch)
_PATTERN_FUNCTIONS = r"!?~~.*|regexp_(full_match|matches)|(not_)?i?like_escape"
_GROUP_REFERENCE = r"\\([\d\\])"
#: What Python's regular expressions read differently from RE2.
_RE2_ONLY = r"\[:|\\[pPQCz]"


class Match(NamedTuple):
    """A column that a star or COLUMNS has picked."""

    field: Field
    #: The groups of the regular expression that picked it, from 1.
    groups: tuple[str, ...] = ()


def is_star(node: exp.Expr) -> bool:
    """The node is a star or COLUMNS itself, not an expression around one."""
    if isinstance(node, exp.Column):
        return isinstance(node.this, exp.Star)
    if isinstance(node, exp.Columns):
        return not node.args.get("unpack")
    return _star_of(node) is not None or _filtered_star(node) is not None


def find_columns(node: exp.Expr, scope: Scope) -> exp.Expr | None:
    """The COLUMNS in an expression that repeats it once for each column."""
    pending = [node] if scope.context.parser.saw_columns else []
    while pending:
        node = pending.pop()
        if isinstance(node, exp.Columns):
            if not node.args.get("unpack"):
                return node
        elif not isinstance(node, exp.Query):
            pending += node.iter_expressions()
    return None


def matches(resolver: Resolver, node: exp.Expr, scope: Scope) -> list[Match]:
    selector = node.this if isinstance(node, exp.Columns) else node
    if _star_of(selector) is not None:
        return list(map(Match, _expand(resolver, selector, scope)))
    if (star := _filtered_star(selector)) is not None:
        if isinstance(selector, exp.Anonymous) and selector.name.startswith("regexp_"):
            return _by_regex_operator(selector, _expand(resolver, star, scope), scope)
        predicate = _with_star_as(selector, exp.column("name", quoted=True))
        selector = exp.Lambda(this=predicate, expressions=[exp.to_identifier("name", quoted=True)])
    else:
        star = next((inner for inner in selector.walk() if _star_of(inner) is not None), exp.Star())
    fields = _expand(resolver, star, scope)
    labels = [scope.context.label(field) for field in fields if not field.run]
    names = exp.Array(expressions=[exp.Literal.string(label) for label in labels])
    if isinstance(selector, exp.Lambda):
        selector = exp.Anonymous(this="list_filter", expressions=[names, selector.copy()])
    elif star.parent is not None:
        selector = _with_star_as(selector, names)
    wanted = constants.value_of(selector, scope)
    if isinstance(wanted, str):
        return _by_pattern(wanted, fields, scope)
    if isinstance(wanted, list):
        return _by_list(list(map(str, wanted)), fields, scope)
    return [_undecided()]


def aliased(match: Match, alias: str) -> Field:
    """In the alias of COLUMNS, `\\0` is the column's name and `\\1` a group of the pattern."""
    field = match.field
    if not alias:
        return field
    if field.run:
        return open_field(field.run.thinned()._replace(by_name=None, excluded=frozenset(), endings=()))
    groups = {str(number): text for number, text in enumerate((field.name, *match.groups))}
    name = re.sub(_GROUP_REFERENCE, lambda found: groups.get(found[1], found[1]), alias)
    return Field(name if field.name or name == alias else "", field.value)


def _star_of(node: exp.Expr) -> exp.Star | None:
    inner = (
        node.this if isinstance(node, exp.Column) else node.expression if isinstance(node, exp.Dot) else node
    )
    return inner if isinstance(inner, exp.Star) else None


def _filtered_star(node: exp.Expr) -> exp.Expr | None:
    """The star in `* LIKE 'a%'` and its kin."""
    while isinstance(node, _AROUND_A_PATTERN):
        node = node.this
    first = None
    if isinstance(node, _PATTERN_OPERATORS):
        first = node.this
    elif isinstance(node, exp.Anonymous) and node.expressions:
        first = node.expressions[0]
    if first is None or _star_of(first) is None:
        return None
    return (
        first if isinstance(node, _PATTERN_OPERATORS) or re.fullmatch(_PATTERN_FUNCTIONS, node.name) else None
    )


def _with_star_as(node: exp.Expr, substitute: exp.Expr) -> exp.Expr:
    return node.transform(lambda inner: substitute.copy() if _star_of(inner) is not None else inner)


def _expand(resolver: Resolver, node: exp.Expr, scope: Scope) -> list[Field]:
    star = _star_of(node)
    assert star is not None
    bindings = scope.bindings
    if isinstance(node, exp.Dot):
        bindings = [_struct_binding(resolver.value(node.this, scope), scope)]
    elif isinstance(node, exp.Column):
        written = tuple(part.name for part in node.parts[:-1])
        binding = scope.binding(tuple(map(fold, written)))
        bindings = [binding or _struct_binding(scope.column(written).value, scope)]
    excluded = [_dotted(column) for column in star.args.get("except_") or ()]
    renames = [(_dotted(item.this), item.alias) for item in star.args.get("rename") or ()]
    replacements = {
        fold(item.alias): Field(item.alias, resolver.result(item.this, scope))
        for item in star.args.get("replace") or ()
    }
    replaced: set[str] = set()
    fields = []
    for binding, field in _visible(bindings, excluded, merge_keys=node is star, scope=scope):
        if field.run and (replacements or renames):
            field = _changed_run(field.run, replacements, renames)
        name = fold(scope.context.label(field)) if replacements or renames else ""
        if name in replacements:
            if name in replaced:
                continue
            replaced.add(name)
            field = replacements[name]
        new_name = next((new for old, new in renames if _refers_to(old, binding, name)), None)
        fields.append(Field(new_name, field.value) if new_name else field)
    if pattern := star.args.get("ilike"):
        like = re.escape(str(constants.value_of(pattern, scope))).replace("%", ".*").replace("_", ".")
        return [match.field for match in _by_pattern(f"(?i)^{like}$", fields, scope)]
    return fields


def _visible(
    bindings: list[Binding], excluded: list[tuple[str, ...]], *, merge_keys: bool, scope: Scope
) -> Iterator[tuple[Binding, Field]]:
    """The columns that are not excluded, with each USING key once."""
    shown: set[Key] = set()
    for binding in bindings:
        keys = binding.keys if merge_keys else {}
        dropped = {parts[-1] for parts in excluded if _refers_to(parts, binding, parts[-1])}
        if not keys and not dropped:
            yield from ((binding, field) for field in binding.fields)
            continue
        unwanted = [binding.column(name, scope.context) for name in dropped]
        joined = {id(binding.column(name, scope.context)): key for name, key in keys.items()}
        for field in binding.fields:
            if any(field is other for other in unwanted):
                continue
            if field.run and id(field) not in joined:
                hidden = {name: key for name, key in keys.items() if name not in binding.columns}
                gone = dropped | {name for name, key in hidden.items() if key in shown}
                merged = {name: Field(name, key.value) for name, key in hidden.items() if key not in shown}
                shown.update(hidden.values())
                run = field.run.thinned(gone)
                yield binding, _changed_run(run, merged, []) if merged else open_field(run, field.name)
            elif (key := joined.get(id(field))) is None:
                yield binding, field
            elif key not in shown:
                shown.add(key)
                yield binding, Field(field.name, key.value, field.hint)


def _changed_run(
    run: ColumnRun, replacements: dict[str, Field], renames: list[tuple[tuple[str, ...], str]]
) -> Field:
    """A run in which some columns are replaced or renamed. Where they stand in it is not known."""
    originals = {fold(new): old[-1] for old, new in renames}

    def by_name(name: str) -> Value:
        name = originals.get(fold(name), name)
        return replacements[fold(name)].value if fold(name) in replacements else run.named(name)

    anywhere = run.any_column()
    if replacements:
        doubt = unknown(GapCode.UNKNOWN_COLUMNS, "the position of a column under a star is not known")
        anywhere = Value(
            {f: None for f in anywhere.flows if f.column is None}, anywhere.unknowns or doubt.unknowns
        )
    return open_field(run._replace(cycle=(anywhere,), by_name=by_name, endings=()))


def _struct_binding(value: Value, scope: Scope) -> Binding:
    if not shapes.is_struct(value):
        scope.context.lacked_types = True
        scope.context.assumed |= shapes.is_copied(value)
    return Binding(("",), Rows(shapes.spread(value), scope.reads))


def _dotted(column: exp.Expr) -> tuple[str, ...]:
    return tuple(fold(part.name) for part in (column.parts if isinstance(column, exp.Column) else [column]))


def _refers_to(parts: tuple[str, ...], binding: Binding, name: str) -> bool:
    return parts[-1] == name and (len(parts) == 1 or binding.answers_to(parts[:-1]))


def _by_pattern(pattern: str, fields: list[Field], scope: Scope) -> list[Match]:
    try:
        compiled = None if re.search(_RE2_ONLY, pattern) else re.compile(pattern, re.ASCII)
    except re.error:
        compiled = None
    picked = []
    for field in fields:
        label = scope.context.label(field)
        if field.run:
            picked.append(_some_of(field.run))
        elif compiled is None:
            test = exp.Anonymous(
                this="regexp_matches", expressions=list(map(exp.Literal.string, (label, pattern)))
            )
            answer = constants.value_of(test, scope)
            if not isinstance(answer, bool):
                return [_undecided()]
            picked += [Match(field)] * answer
        elif found := compiled.search(label):
            picked.append(Match(field, found.groups("")))
    return picked


def _by_regex_operator(call: exp.Anonymous, fields: list[Field], scope: Scope) -> list[Match]:
    """`* SIMILAR TO p` and `* ~ p`. Whether all of a name must match depends on DuckDB's version."""
    star, pattern, *options = call.expressions
    scope.context.literals.fix(call)
    text = constants.value_of(pattern, scope)
    if not isinstance(text, str):
        return [_undecided()]
    if options and "i" in options[0].name:
        text = f"(?i:{text})"
    if call.name == "regexp_full_match":
        has_exclude = bool((_star_of(star) or star).args.get("except_"))
        if has_exclude or not scope.context.catalog.describe("SELECT * SIMILAR TO 'a' FROM (SELECT 1 AS ab)"):
            text = f"^(?:{text})$"
    return _by_pattern(text, fields, scope)


def _by_list(names: list[str], fields: list[Field], scope: Scope) -> list[Match]:
    """The columns come in the order of the FROM clause, not of the list."""
    wanted = set(map(fold, names))
    return [
        _some_of(field.run) if field.run else Match(field)
        for field in fields
        if field.run or fold(scope.context.label(field)) in wanted
    ]


def _some_of(run: ColumnRun) -> Match:
    return Match(open_field(run.thinned()))


def _undecided() -> Match:
    doubt = unknown(GapCode.UNKNOWN_COLUMNS, "which columns COLUMNS picks is not known")
    return Match(open_field(ColumnRun((doubt,), any_name=True)))
