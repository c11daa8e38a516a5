"""What a statement did: the vocabulary that every layer shares. It knows no storage and no DuckDB."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import StrEnum


class ObjectKind(StrEnum):
    TABLE = "TABLE"
    VIEW = "VIEW"
    STAGE = "STAGE"


class LineageKind(StrEnum):
    CTAS = "CTAS"
    CREATE_VIEW = "CREATE_VIEW"
    DML = "DML"


class Subtype(StrEnum):
    """OpenLineage's transformation subtypes."""

    IDENTITY = "IDENTITY"
    TRANSFORMATION = "TRANSFORMATION"
    AGGREGATION = "AGGREGATION"
    CONDITIONAL = "CONDITIONAL"
    WINDOW = "WINDOW"
    JOIN = "JOIN"
    FILTER = "FILTER"
    GROUP_BY = "GROUP_BY"
    SORT = "SORT"

    @property
    def type(self) -> str:
        """OpenLineage's transformation type: DIRECT or INDIRECT."""
        return "DIRECT" if _STRENGTH[self] <= _STRENGTH[Subtype.AGGREGATION] else "INDIRECT"

    def then(self, later: Subtype) -> Subtype:
        """The subtype of a path made of this step and a later one: the less direct of the two."""
        return later if _STRENGTH[later] > _STRENGTH[self] else self


_STRENGTH = {subtype: rank for rank, subtype in enumerate(Subtype)}


@dataclass(frozen=True, slots=True)
class Column:
    name: str
    id: str | None = None
    type: str | None = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Relation:
    """A table, a view or a stage. A stage's name is its absolute path or URL, with no catalog or schema."""

    catalog: str
    schema: str
    name: str
    kind: ObjectKind = field(default=ObjectKind.TABLE, compare=False)
    catalog_type: str = field(default="duckdb", compare=False)
    id: str | None = field(default=None, compare=False)
    #: The schemas around `schema`, outermost first, where schemas nest.
    outer_schemas: tuple[str, ...] = ()
    #: Where the catalog lives: a path or an address without credentials. None in memory.
    location: str | None = field(default=None, compare=False)
    #: Temporary, or in an attached in-memory database: bridged, never an endpoint.
    transient: bool = field(default=False, compare=False)
    #: None when they are not known.
    columns: tuple[Column, ...] | None = field(default=None, compare=False, repr=False)

    @property
    def parts(self) -> tuple[str, ...]:
        """The qualified name, outermost part first."""
        return tuple(filter(None, (self.catalog, *self.outer_schemas, self.schema, self.name)))


class FieldUse(StrEnum):
    """How a field of a source column is used."""

    #: It arrives with its own fields intact.
    COPY = "COPY"
    #: Something is computed from all of it.
    DERIVE = "DERIVE"
    #: It is a list, of which only the length steers.
    LENGTH = "LENGTH"
    #: Not at all: the expression names the column, but keeps nothing of it.
    NONE = "NONE"


#: With more field edges than this, a value counts as a whole.
MAX_FIELD_EDGES = 2_000


@dataclass(frozen=True, slots=True, order=True)
class FieldEdge:
    """The field at the path `source` of one column makes up the field at `target` of another.

    A path lists the keys of structs and JSON objects. Lists add nothing to it, and an empty one is the
    whole column.
    """

    source: tuple[str, ...] = ()
    target: tuple[str, ...] = ()
    use: FieldUse = FieldUse.DERIVE

    @classmethod
    def whole(cls, subtype: str | None) -> FieldEdge:
        """What an edge between whole columns says of their fields."""
        return cls(use=FieldUse.COPY if subtype == Subtype.IDENTITY else FieldUse.DERIVE)

    def then(self, later: FieldEdge) -> FieldEdge | None:
        """This edge followed by one from its target column. None if they concern different fields."""
        shared = min(len(self.target), len(later.source))
        written, read = ([key.lower() for key in path[:shared]] for path in (self.target, later.source))
        unread, unwritten = self.target[shared:], later.source[shared:]
        if written != read or FieldUse.NONE in (self.use, later.use):
            return None
        if unread and later.use == FieldUse.LENGTH:
            return None
        return FieldEdge(
            self.source + (unwritten if self.use == FieldUse.COPY else ()),
            later.target + (unread if later.use == FieldUse.COPY else ()),
            later.use if self.use == FieldUse.COPY else self.use,
        )


@dataclass(frozen=True, slots=True)
class ColumnEdge:
    """The values of `source` make up those of `target`."""

    source: Column
    target: Column
    subtype: Subtype = Subtype.IDENTITY
    masking: bool = False
    expression: str | None = field(default=None, compare=False)
    #: Empty if an IDENTITY edge copies the whole column, or any other is computed from the whole column.
    fields: tuple[FieldEdge, ...] = ()

    @property
    def type(self) -> str:
        return self.subtype.type

    @property
    def field_edges(self) -> tuple[FieldEdge, ...]:
        """`fields`, with the edge between the whole columns spelled out."""
        return self.fields or (FieldEdge.whole(self.subtype),)


@dataclass(frozen=True, slots=True)
class SteeringColumn:
    """A column that decides which rows are written, or their order."""

    column: Column
    subtype: Subtype
    #: The fields of it that do, each with an empty target. Empty for the whole column.
    fields: tuple[FieldEdge, ...] = ()


@dataclass(frozen=True, slots=True)
class Source:
    relation: Relation
    columns: tuple[ColumnEdge, ...] = ()
    steering: tuple[SteeringColumn, ...] = ()
    #: The relation only steers: it gives the target neither values nor a row count.
    indirect: bool = False
    #: The target's columns that count this relation's rows, as `count(*)` does.
    counted: tuple[Column, ...] = ()


#: Begins each part of a write's logic that the query behind a frame gave.
FETCHED = "FETCHED "


@dataclass(frozen=True, slots=True)
class ColumnLogic:
    """How a written column is computed, as in `net * 2; net = price - tax`.

    First comes its expression, or the name of the column that it copies. Then follows what each name in it
    stands for, where a CTE, a subquery or a macro computes that. `|` separates the branches of a UNION or
    a MERGE.
    """

    column: str
    #: None if it is not known, or may not be stored.
    expression: str | None


@dataclass(frozen=True, slots=True)
class Condition:
    """A clause that decides which rows are written, as in `WHERE paid; paid = amount > 0`."""

    #: JOIN, FILTER or GROUP_BY.
    subtype: Subtype
    #: None if it may not be stored.
    text: str | None
    #: Set where `text` spells out what the clause refers to, as `GROUP BY 1` does. It is never stored.
    as_written: str | None = field(default=None, compare=False, repr=False, metadata={"stored": False})


@dataclass(frozen=True, slots=True)
class Target:
    relation: Relation
    sources: tuple[Source, ...] = ()
    #: What flows between the target's own columns. An object is never among its own sources,
    #: unless the statement replaces it: then the source is the previous build.
    within: Source | None = None
    #: The columns that the statement writes, which steering columns affect.
    written: tuple[Column, ...] = ()
    #: The statement starts a new build: it creates the object, or overwrites the file.
    replaces: bool = False
    #: The objects that rows of unknown origin may have come from. Such a target also has a gap.
    possible: tuple[Relation, ...] = ()
    #: The logic of each written column. Empty for a write that makes no edge, such as INSERT VALUES.
    logic: tuple[ColumnLogic, ...] = field(default=(), compare=False)
    #: The statement's joins, filters and groupings, with those of the CTEs and subqueries that it reads.
    conditions: tuple[Condition, ...] = field(default=(), compare=False)


@dataclass(frozen=True, slots=True)
class Gap:
    """Something that could not be traced. `docs/lineage.md` lists the codes."""

    code: str
    message: str
    relation: Relation | None = None
    column: str | None = None


@dataclass(frozen=True, slots=True)
class QueryLineage:
    #: None for a statement that writes nothing.
    kind: LineageKind | None
    targets: tuple[Target, ...] = ()
    gaps: tuple[Gap, ...] = ()
    #: The literals that only the planner can tell to be secrets, such as a macro's salt. They are for the
    #: redactor, and are never stored.
    secrets: frozenset[str] = field(
        default=frozenset(), compare=False, repr=False, metadata={"stored": False}
    )


def with_expressions(lineage: QueryLineage, change: Callable[[str], str | None]) -> QueryLineage:
    """A copy with `change` applied to every piece of the user's SQL that the lineage holds.

    Redaction and the reuse of a plan for other literals both rely on this reaching all of them.
    """
    changed: dict[str | None, str | None] = {None: None}

    def text(expression: str | None) -> str | None:
        if expression is not None and expression not in changed:
            changed[expression] = change(expression)
        return changed[expression]

    def in_source(source: Source) -> Source:
        if all(text(edge.expression) == edge.expression for edge in source.columns):
            return source
        return replace(
            source, columns=tuple(replace(e, expression=text(e.expression)) for e in source.columns)
        )

    def in_logic(logic: ColumnLogic) -> ColumnLogic:
        # As an assignment, since it may be the column's name that marks a value as a secret.
        assigned = '"{}" = '.format(logic.column.replace('"', ""))
        result = text(logic.expression and assigned + logic.expression)
        return ColumnLogic(logic.column, result and result.removeprefix(assigned))

    def in_target(target: Target) -> Target:
        return replace(
            target,
            sources=tuple(map(in_source, target.sources)),
            within=target.within and in_source(target.within),
            logic=tuple(map(in_logic, target.logic)),
            conditions=tuple(Condition(one.subtype, text(one.text)) for one in target.conditions),
        )

    return replace(lineage, targets=tuple(map(in_target, lineage.targets)))
