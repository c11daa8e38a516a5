"""The planner's entry points, and the attempts that it makes before it settles for a gap."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from sqlglot import exp

from lineage_db.catalog import Catalog
from lineage_db.errors import warn
from lineage_db.model import (
    Column,
    ColumnLogic,
    Condition,
    Gap,
    LineageKind,
    ObjectKind,
    QueryLineage,
    Relation,
    Source,
)
from lineage_db.planner.context import Context, Parameters
from lineage_db.planner.gaps import GapCode, UntraceableError
from lineage_db.planner.limits import deep_stack
from lineage_db.planner.query.scope import Scope
from lineage_db.planner.statements import creates, outputs
from lineage_db.planner.statements.changes import Changes
from lineage_db.planner.statements.targets import PlannedWrite, to_target
from lineage_db.planner.values.flows import Field

#: Gaps that a misreading by sqlglot would cause, and the engine's parse tree may close.
_MAY_BE_MISREAD = {GapCode.COLUMN_MISMATCH, GapCode.UNRESOLVED_COLUMN, GapCode.UNSUPPORTED_SYNTAX}
#: Gaps that come of not knowing how many columns a value is spread into.
_MAY_LACK_TYPES = {GapCode.AMBIGUOUS_COLUMN, GapCode.COLUMN_MISMATCH, GapCode.UNKNOWN_COLUMNS}
_RESULT = Relation("", "", "", ObjectKind.VIEW, "result")


@dataclass(frozen=True, slots=True)
class Plan:
    """A statement's lineage, and what it depends on."""

    lineage: QueryLineage
    #: The bare, folded names of the relations and functions looked up. A view is planned again
    #: when one of them changes.
    names: frozenset[str] = frozenset()
    #: The values (a string's contents, a number's text) of the literals that shaped the plan. Any other is
    #: only copied, as written, into the text that `with_expressions` reaches. None if all may have shaped it.
    fixed_literals: frozenset[str] | None = None
    #: The value of a parameter shaped the plan.
    uses_parameters: bool = True


@dataclass(frozen=True, slots=True)
class ReadPlan:
    """What a query uses. The targets of its column edges are its own output columns."""

    sources: tuple[Source, ...]
    gaps: tuple[Gap, ...] = ()
    names: frozenset[str] = frozenset()
    fixed_literals: frozenset[str] | None = None
    uses_parameters: bool = True
    #: Its output columns in order, as far as their names are known.
    columns: tuple[Column, ...] = ()
    #: As in `QueryLineage`.
    secrets: frozenset[str] = frozenset()
    #: As in `Target`. Empty unless asked for.
    logic: tuple[ColumnLogic, ...] = ()
    conditions: tuple[Condition, ...] = ()


#: Resolves a statement, and returns its kind and its writes.
Work = Callable[[Changes], tuple[LineageKind | None, list[PlannedWrite]]]


def plan(
    sql: str,
    catalog: Catalog,
    parameters: Parameters = None,
    *,
    dialect: str = "duckdb",
    edges_only: bool = False,
) -> Plan:
    """The lineage of one statement. What cannot be traced is a gap, not an error.

    `edges_only` saves the work for a plan's logic, and for telling which literals it depends on.
    """
    return _best(
        _statement,
        lambda thorough: Context(sql, catalog, parameters, dialect, thorough=thorough, edges_only=edges_only),
    )


def plan_result(sql: str, result: Relation, catalog: Catalog, *, dialect: str = "duckdb") -> Plan:
    """The edges of a query, as if it made the table `result`."""

    def work(changes: Changes) -> tuple[LineageKind | None, list[PlannedWrite]]:
        tree = changes.context.statement()
        if tree is None or isinstance(tree, exp.Create):
            return None, []
        rows = changes.resolver.query(tree, Scope(changes.context))
        return LineageKind.CTAS, [creates.build(changes.resolver, result, rows, [], None), *changes.writes]

    return _best(
        work, lambda thorough: Context(sql, catalog, None, dialect, thorough=thorough, edges_only=True)
    )


def plan_view(view: Relation, catalog: Catalog) -> Plan:
    """The lineage of an existing view, as it reads the catalog now."""

    def work(changes: Changes) -> tuple[LineageKind | None, list[PlannedWrite]]:
        changes.context.broken_view = view.columns is None
        rows = changes.resolver.view(view)
        return LineageKind.CREATE_VIEW, [creates.build(changes.resolver, view, rows, [], None)]

    return _best(work, lambda thorough: Context("", catalog, None, "duckdb", thorough=thorough))


def plan_read(
    sql: str,
    catalog: Catalog,
    parameters: Parameters = None,
    *,
    dialect: str = "duckdb",
    with_logic: bool = False,
) -> ReadPlan:
    """The relations and columns that a query uses, for its values or to steer."""
    found = _best(
        partial(_read, with_logic=with_logic),
        lambda thorough: Context(sql, catalog, parameters, dialect, thorough=thorough),
    )
    sources = tuple(source for target in found.lineage.targets for source in target.sources)
    gaps = tuple(replace(gap, relation=None) for gap in found.lineage.gaps)
    columns = tuple(column for target in found.lineage.targets for column in target.written)
    logic = tuple(each for target in found.lineage.targets for each in target.logic)
    conditions = tuple(each for target in found.lineage.targets for each in target.conditions)
    return ReadPlan(
        sources,
        gaps,
        found.names,
        found.fixed_literals,
        found.uses_parameters,
        columns,
        found.lineage.secrets,
        logic,
        conditions,
    )


def _statement(changes: Changes) -> tuple[LineageKind | None, list[PlannedWrite]]:
    context = changes.context
    tree = context.statement()
    built = None
    if isinstance(tree, exp.Create):
        built = creates.create(changes.resolver, tree)
    elif isinstance(tree, exp.Select) and tree.args.get("into"):
        built = creates.select_into(changes.resolver, tree)
    elif tree is not None and tree.find(exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Copy):
        changes.resolver.query(tree, Scope(context))
    if built is None:
        return LineageKind.DML if changes.writes else None, changes.writes
    kind = LineageKind.CREATE_VIEW if built.relation.kind == ObjectKind.VIEW else LineageKind.CTAS
    return kind, [built, *changes.writes]


def _read(changes: Changes, *, with_logic: bool) -> tuple[LineageKind | None, list[PlannedWrite]]:
    context = changes.context
    tree = context.statement()
    if tree is None or isinstance(tree, exp.Create):
        return None, []
    rows = changes.resolver.query(tree, Scope(context))
    # An output column without an alias is called by its position, which no literal can change.
    fields = [
        field if field.name or (field.run and field.value.unknowns) else Field(f"#{position}", field.value)
        for position, field in enumerate(rows.fields, 1)
    ]
    fields = outputs.named_by_query(context, rows.with_fields(fields), None)
    return None, [PlannedWrite(_RESULT, rows.reads, fields, replaces=True, has_logic=with_logic)]


def _best(work: Work, start: Callable[[bool], Context]) -> Plan:
    """A quick attempt; if that leaves doubt, one with all the engine's help; at worst, the objects alone."""
    try:
        try:
            return _quick_or_thorough(work, start)
        except RecursionError:
            with deep_stack():
                return _quick_or_thorough(work, start)
    except RecursionError:
        refusal = UntraceableError(GapCode.TOO_COMPLEX, "the statement nests too deeply")
    except UntraceableError as error:
        refusal = error
    except (AssertionError, AttributeError, IndexError, TypeError, ValueError) as error:
        warn("a statement was not understood", error)
        refusal = UntraceableError(GapCode.UNSUPPORTED_SYNTAX, "the statement has a form that is not traced")
    context = start(False)
    context.parser.refusal = refusal
    try:
        return _attempt(work, context)
    except UntraceableError:
        return Plan(
            QueryLineage(None, gaps=(Gap(refusal.code.value, refusal.message),)), frozenset(context.names)
        )


def _quick_or_thorough(work: Work, start: Callable[[bool], Context]) -> Plan:
    context = start(False)
    quick = _attempt(work, context)
    codes = {gap.code for gap in quick.lineage.gaps}
    needs_columns = context.skipped_files and (context.assumed or codes - {GapCode.IN_MEMORY_SOURCE})
    needs_types = context.lacked_types and bool(codes & _MAY_LACK_TYPES)
    if not context.is_duckdb or not (needs_columns or needs_types or codes & _MAY_BE_MISREAD):
        return quick
    context = start(True)
    context.needs_types = needs_types
    # What shaped the first attempt decided that there is a second.
    context.literals.fix_values(quick.fixed_literals)
    context.uses_parameters = quick.uses_parameters
    return _attempt(work, context)


def _attempt(work: Work, context: Context) -> Plan:
    kind, writes = work(Changes(context))
    results = [to_target(context, write) for write in writes]
    gaps = tuple(gap for _, found in results for gap in found)
    if (refusal := context.parser.refusal) and not gaps:
        gaps = (Gap(refusal.code.value, refusal.message, writes[0].relation if writes else None),)
    lineage = QueryLineage(kind, tuple(target for target, _ in results), gaps, frozenset(context.secrets))
    return Plan(lineage, frozenset(context.names), context.fixed_literals(), context.uses_parameters)
