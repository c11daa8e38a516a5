"""The dry build: `dbt build` on the empty copy. Each query is bound, and none reads a row."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import cast

import duckdb

from lineage_db.answers.migration.dry_run import DryRun, detached_databases, is_environmental
from lineage_db.answers.migration.shapes import Columns, Shape, describe, first_line, key_of
from lineage_db.capture.access import session_of
from lineage_db.catalog import Catalog
from lineage_db.dbt import definitions, materializations
from lineage_db.dbt.manifest import Project, Resource, as_list
from lineage_db.dbt.review.production import Production
from lineage_db.engine import compat
from lineage_db.engine.decorators import DryRunCatalog
from lineage_db.history.events import Wrote
from lineage_db.model import LineageKind, QueryLineage
from lineage_db.text.names import fold, literal, quote
from lineage_db.text.scripts import split_script
from lineage_db.text.tokens import tokenize

_KNOWN = ("table", "view", "incremental", "external", "snapshot", "seed")
_MISSING_FUNCTION = re.compile(r'Function with name "?(\w+)"? does not exist')


@dataclass
class Outcome:
    """What building one resource would come to."""

    resource: Resource
    #: Its table or view today.
    before: Shape | None = None
    #: Whether it differs from what was built. None if the history has no definition of that.
    is_edited: bool | None = None
    #: The columns that it would have. None if it fails, is skipped, or could not be bound.
    after: Columns | None = None
    #: Planned only if it may differ from the recorded lineage.
    lineage: QueryLineage | None = None
    #: Why dbt would fail on it.
    error: str | None = None
    #: dbt would skip it, because something upstream fails.
    is_skipped: bool = False
    #: Its table in the copy may not be what dbt would make, so a reader's failure proves nothing.
    is_uncertain: bool = False
    #: What could not be checked.
    notes: list[str] = field(default_factory=list)

    @property
    def key(self) -> str:
        return key_of(self.resource.parts)

    @property
    def is_reshaped(self) -> bool:
        """Whether it would gain, lose or retype a column."""
        return self.after is not None and (
            self.before is None or _types(self.after) != _types(self.before.columns)
        )


class _BuildError(Exception):
    """dbt would fail, though the query binds."""


class DryBuild:
    """Builds a project's resources in order. Only a table that would change is made anew in the copy."""

    def __init__(
        self, copy: compat.Connection, project: Project, production: Production, *, full_refresh: bool
    ) -> None:
        self._copy = copy
        self._project = project
        self._production = production
        self._full_refresh = full_refresh
        self._session = session_of(copy)
        self.outcomes: dict[str, Outcome] = {}

    def run(self) -> None:
        self._attach_known_files()
        resources = self._project.resources.values()
        self._define(each.compiled for each in resources if "on-run-start" in each.tags)
        for resource in resources:
            if resource.materialized == "table_function" and resource.compiled:
                parameters = ", ".join(as_list(resource.config.get("parameters")))
                name, query = quote(*resource.parts), materializations.query(resource)
                self._define([f"CREATE OR REPLACE MACRO {name}({parameters}) AS TABLE {query}"])
            elif resource.is_built or resource.kind == "test":
                self.outcomes[resource.unique_id] = self._build(resource)

    def parents(self, resource: Resource) -> list[Outcome]:
        found = (self.outcomes.get(each.unique_id) for each in self._project.parents(resource))
        return [each for each in found if each]

    def catalog(self) -> Catalog:
        return cast(Catalog, DryRunCatalog(self._session.catalog(self._copy)))

    def _build(self, resource: Resource) -> Outcome:
        outcome, parents = Outcome(resource), self.parents(resource)
        if resource.is_built:
            outcome.before = self._production.shapes.get(outcome.key)
            built = self._production.definitions.get(outcome.key)
            outcome.is_edited = built and not definitions.is_unchanged(self._project, resource, built)
        if any(each.error or each.is_skipped for each in parents):
            outcome.is_skipped = True
            return outcome
        is_touched = bool(
            outcome.is_edited
            or (resource.is_built and outcome.before is None)
            or any(each.is_reshaped or each.is_uncertain for each in parents)
        )
        if resource.compiled is None and resource.kind != "seed":
            self._pass_over(outcome, None, is_touched)  # the findings count these
        elif reason := self._why_opaque(resource):
            self._pass_over(outcome, reason, is_touched)
        else:
            try:
                self._bind(outcome, is_touched)
            except _BuildError as error:
                outcome.error = str(error)
            except duckdb.InterruptException:
                raise
            except duckdb.Error as error:
                self._fail(outcome, error, is_touched)
        return outcome

    def _why_opaque(self, resource: Resource) -> str | None:
        """Why a resource's columns cannot be known without its rows, or outside the copy."""
        if resource.is_python:
            return "it is a Python model, which is not run"
        if resource.is_built and fold(resource.parts[0]) != fold(self._session.recorder.location.main.alias):
            return f"it is built in another database, {resource.parts[0]}"
        if "pivot" in (resource.compiled or "").lower() and self._has_dynamic_pivot(resource):
            return "the columns of its PIVOT depend on rows"
        return None

    def _has_dynamic_pivot(self, resource: Resource) -> bool:
        """DuckDB's parser makes several statements of such a query: the first ones list the values."""
        query = f"SELECT * FROM {materializations.query(resource)}"
        try:
            parsed = self._copy.extract_statements(query) if len(split_script(query)) == 1 else []
        except duckdb.ParserException:
            return False
        return any(statement.type != duckdb.StatementType.SELECT for statement in parsed)

    def _pass_over(self, outcome: Outcome, reason: str | None, is_touched: bool) -> None:
        """Its readers are checked against the columns that it has today."""
        outcome.is_uncertain = is_touched or (
            outcome.resource.is_built and not (outcome.before and outcome.before.columns)
        )
        if outcome.is_uncertain and reason:
            outcome.notes.append(f"was not checked: {reason}")
        if outcome.before and outcome.before.error and outcome.before.columns:
            self._replace(outcome, outcome.before.columns)

    def _fail(self, outcome: Outcome, error: duckdb.Error, is_touched: bool) -> None:
        resource, message = outcome.resource, first_line(error)
        doubted = [each.resource.unique_id for each in self.parents(resource) if each.is_uncertain]
        if doubted and not isinstance(error, duckdb.ParserException):
            self._pass_over(outcome, f"it does not bind to what {doubted[0]} has today: {message}", True)
        elif is_environmental(error) or self._comes_from_the_profile(outcome, message):
            self._pass_over(
                outcome, f"it does not bind here: {message}", is_touched or outcome.is_edited is None
            )
        else:
            outcome.error = (
                f"no longer binds: {message}"
                if outcome.before or not resource.is_built
                else f"does not bind: {message}"
            )

    def _comes_from_the_profile(self, outcome: Outcome, error: str) -> bool:
        """Whether an error names a database, a source or a function that only dbt's connection has."""
        attached = self._session.catalog(self._copy).databases()
        for source in self._project.parents(outcome.resource):
            database, _, name = source.parts
            if (fold(database) not in attached and database in error) or (
                source.option("plugin") and name in error
            ):
                return True
        function = _MISSING_FUNCTION.search(error)
        if function is None:
            return False
        links = (link for links in self._production.links.values() for link in links)
        ran = (
            text
            for link in links
            for text in (link.evidence.statement.sql, *(f.expression for f in link.flows))
        )
        was_built = outcome.before is not None and not outcome.is_edited
        return was_built or any(f"{fold(function[1])}(" in fold(text or "") for text in ran)

    def _bind(self, outcome: Outcome, is_touched: bool) -> None:
        resource = outcome.resource
        if resource.kind == "seed":
            self._seed(outcome)
            return
        query = materializations.query(resource)
        if len(split_script(query)) > 1:
            raise _BuildError("does not parse: dbt puts it in brackets, where a semicolon may not stand")
        self._define([resource.config.get("sql_header")])
        selected = describe(self._copy, query)
        if resource.kind == "test":
            return
        self._check_contract(resource, selected)
        outcome.after = self._columns_after(outcome, query, selected)
        if is_touched or outcome.is_reshaped or outcome.is_edited is None:
            outcome.lineage = definitions.plan_query(resource, query, self.catalog())
        if is_touched or outcome.is_reshaped:
            outcome.notes += _blind_spots(resource, outcome)
        # Lineage that production never recorded must not make old paths of a tag look new.
        is_comparable = outcome.is_edited is None and outcome.key in self._production.links
        if is_touched or outcome.is_reshaped or is_comparable or (outcome.before and outcome.before.error):
            self._replace(outcome, outcome.after)

    def _keeps_table(self, outcome: Outcome) -> bool:
        """Whether dbt would write into the table that is there, not make a new one."""
        resource, before = outcome.resource, outcome.before
        refreshes = resource.config.get("full_refresh")
        is_refreshed = resource.kind != "snapshot" and (
            self._full_refresh if refreshes is None else refreshes
        )
        accumulates = resource.materialized in ("incremental", "snapshot", "seed")
        return accumulates and before is not None and not before.is_view and not is_refreshed

    def _columns_after(self, outcome: Outcome, query: str, selected: Columns) -> Columns:
        resource, config = outcome.resource, outcome.resource.config
        before = outcome.before.columns if outcome.before else {}
        if resource.materialized == "external" and not _keeps_types(self._project, resource):
            return {key: before.get(key, column) for key, column in selected.items()}
        if not self._keeps_table(outcome):
            return selected
        added = {key: column for key, column in selected.items() if key not in before}
        removed = [column.name for key, column in before.items() if key not in selected]
        is_snapshot = resource.kind == "snapshot"
        compared = config.get("check_cols") if is_snapshot and config.get("check_cols") != "all" else None
        if needed := as_list(config.get("unique_key")) + as_list(compared):
            describe(self._copy, f"(SELECT {', '.join(needed)} FROM {query})")
        mode = "append_new_columns" if is_snapshot else config.get("on_schema_change")
        if mode == "sync_all_columns":
            return selected
        if mode == "append_new_columns":
            return {**before, **added}
        if mode == "fail" and _types(selected) != _types(before):
            changed = sorted({name for name, _ in _types(selected).items() ^ _types(before).items()})
            raise _BuildError(f"has on_schema_change: fail, and its columns change: {', '.join(changed)}")
        if removed and config.get("incremental_strategy") != "merge":
            raise _BuildError(
                f"no longer gives {', '.join(removed)}, which its incremental table has. "
                "It needs --full-refresh, or on_schema_change"
            )
        if stays := [*(column.name for column in added.values()), *removed]:
            outcome.notes.append(
                f"keeps its table's columns until a full refresh, whatever becomes of {', '.join(stays)}"
            )
        return before

    def _check_contract(self, resource: Resource, selected: Columns) -> None:
        if not (resource.config.get("contract") or {}).get("enforced"):
            return
        nulls = (
            f"CAST(NULL AS {each.data_type}) AS {quote(each.name.strip(chr(34)))}"
            for each in resource.columns
        )
        promised = describe(self._copy, f"(SELECT {', '.join(nulls)})")
        differing = {name for name, _ in _families(promised).items() ^ _families(selected).items()}
        if differing:
            raise _BuildError(f"breaks its enforced contract, in {', '.join(sorted(differing))}")

    def _seed(self, outcome: Outcome) -> None:
        seed, before = outcome.resource, outcome.before.columns if outcome.before else {}
        if outcome.is_edited is False:
            outcome.after = before
            return
        query = materializations.seed_query(self._project, seed)
        header = describe(self._copy, query)
        given = {fold(name) for name in seed.config.get("column_types") or ()}
        if not self._keeps_table(outcome):
            outcome.after = {key: c if key in given else before.get(key, c) for key, c in header.items()}
        elif len(header) != len(before):
            raise _BuildError(
                f"has {len(header)} columns, and its table {len(before)}. It needs --full-refresh"
            )
        else:
            outcome.after = before
            if list(header) != list(before):
                outcome.notes.append("has another header, and is loaded by position until a full refresh")
        if outcome.is_reshaped:
            self._replace(outcome, outcome.after)

    def _replace(self, outcome: Outcome, columns: Columns) -> None:
        """Make the resource an empty table of these columns, and give the copy's history its lineage."""
        name = quote(*outcome.resource.parts)
        declared = ", ".join(f"{quote(column.name)} {column.type}" for column in columns.values())
        if outcome.before is None:
            self._copy.execute(f"CREATE SCHEMA IF NOT EXISTS {quote(*outcome.resource.parts[:-1])}")
        elif outcome.before.is_view:
            self._copy.execute(f"DROP VIEW {name}")
        try:
            self._copy.execute(f"CREATE OR REPLACE TABLE {name} ({declared})")
        except (duckdb.CatalogException, duckdb.DependencyException) as error:  # a foreign key holds it
            outcome.is_uncertain = outcome.is_reshaped
            outcome.notes.append(f"could not be made anew in the copy: {first_line(error)}")
            return
        if outcome.lineage:
            lineage = materializations.into_columns(outcome.lineage, columns)
            targets = tuple(replace(target, replaces=False) for target in lineage.targets)
            self._session.note_actions(
                "INSERT", [Wrote(QueryLineage(LineageKind.DML, targets, lineage.gaps))]
            )

    def _define(self, scripts: Iterable[str | None]) -> None:
        """Run the macros, types and ATTACHes of hooks, under the guards of a migration's dry run."""
        for script in filter(None, scripts):
            for piece in split_script(script):
                if next((token.keyword for token in tokenize(piece.text)), "") in (
                    "CREATE",
                    "ATTACH",
                    "LOAD",
                    "SET",
                ):
                    DryRun(self._copy).run([("", piece.text)])

    def _attach_known_files(self) -> None:
        """The profile attaches other DuckDB files, and the history knows where they were."""
        for alias, path in detached_databases(self._copy).items():
            if path and os.path.isfile(path):
                self._define([f"ATTACH {literal(path)} AS {quote(alias)}"])


def _blind_spots(resource: Resource, outcome: Outcome) -> list[str]:
    notes = [f"{gap.code}: {gap.message}" for gap in outcome.lineage.gaps] if outcome.lineage else []
    if resource.materialized not in _KNOWN:
        notes.append(f"is checked as a table, though its materialization is {resource.materialized}")
    if resource.config.get("pre-hook") or resource.config.get("post-hook"):
        notes.append("has hooks, which were not checked")
    is_incremental = (
        outcome.before and "is_incremental" in resource.code and re.search(r"\{\{\s*this\b", resource.code)
    )
    if is_incremental and not definitions.reads_itself(resource):
        notes.append("was compiled for a first run, so its is_incremental() branch was not checked")
    return list(dict.fromkeys(notes))


def _keeps_types(project: Project, model: Resource) -> bool:
    """Whether an external model's view has its query's types. Those of CSV and partitions are guessed."""
    return materializations.external_path(project, model).endswith(".parquet")


def _types(columns: Columns) -> dict[str, str | None]:
    return {key: column.type for key, column in columns.items()}


def _families(columns: Columns) -> dict[str, str]:
    """dbt compares a contract's types without their precision."""
    return {key: (column.type or "").partition("(")[0] for key, column in columns.items()}
