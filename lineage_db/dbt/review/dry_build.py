"""The dry build: `dbt build` on the empty copy. Each query is bound, and none reads a row."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import cast

import duckdb

from lineage_db.answers.migration.dry_run import DryRun, detached_databases, is_environmental
from lineage_db.answers.migration.shapes import Columns, describe, first_line
from lineage_db.capture.access import session_of
from lineage_db.catalog import Catalog
from lineage_db.dbt import definitions, materializations
from lineage_db.dbt.manifest import Project, Resource, as_list
from lineage_db.dbt.review.outcomes import BuildOutcome
from lineage_db.dbt.review.production import Production
from lineage_db.dbt.review.table_rules import BuildError, TableRules
from lineage_db.engine import compat
from lineage_db.engine.decorators import DryRunCatalog
from lineage_db.history.events import Wrote
from lineage_db.model import LineageKind, QueryLineage
from lineage_db.text.names import fold, literal, quote
from lineage_db.text.scripts import split_script
from lineage_db.text.tokens import tokenize

_KNOWN = ("table", "view", "incremental", "external", "snapshot", "seed")
_ALTERS_COLUMNS = re.compile(r"\balter\s+table\b", re.IGNORECASE)
_STAR = re.compile(r"(?:select|distinct|[.,])\s*\*|\bcolumns\s*\(|^\s*from\b", re.IGNORECASE)
_MISSING_FUNCTION = re.compile(r'Function with name "?(\w+)"? does not exist')


class DryBuild:
    """Builds a project's resources in order. Only a table that would change is made anew in the copy."""

    def __init__(
        self, copy: compat.Connection, project: Project, production: Production, *, full_refresh: bool
    ) -> None:
        self._copy = copy
        self._project = project
        self._production = production
        self._rules = TableRules(copy, project, full_refresh)
        self._session = session_of(copy)
        self.outcomes: dict[str, BuildOutcome] = {}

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

    def parents(self, resource: Resource) -> list[BuildOutcome]:
        found = (self.outcomes.get(each.unique_id) for each in self._project.parents(resource))
        return [each for each in found if each]

    def catalog(self) -> Catalog:
        return cast(Catalog, DryRunCatalog(self._session.catalog(self._copy)))

    def _build(self, resource: Resource) -> BuildOutcome:
        outcome, parents = BuildOutcome(resource), self.parents(resource)
        if resource.is_built:
            outcome.before = self._production.shapes.get(outcome.key)
            built = self._production.definitions.get(outcome.key)
            outcome.is_edited = built and not definitions.is_unchanged(self._project, resource, built)
        if any(each.error or each.is_skipped for each in parents):
            outcome.is_skipped = True
            return outcome
        outcome.is_touched = bool(
            outcome.is_edited
            or (resource.is_built and outcome.before is None)
            or any(each.is_reshaped or each.is_uncertain for each in parents)
        )
        outcome.relies_on = next(filter(None, map(_uncertain_origin, parents)), None)
        if resource.compiled is None and resource.kind != "seed":
            self._pass_over(outcome, None)  # the findings count these
        elif reason := self._why_opaque(resource):
            self._pass_over(outcome, reason)
        else:
            try:
                self._bind(outcome)
            except BuildError as error:
                outcome.error = str(error)
            except duckdb.InterruptException:
                raise
            except duckdb.Error as error:
                self._fail(outcome, error)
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

    def _pass_over(self, outcome: BuildOutcome, reason: str | None, *, is_doubtful: bool = False) -> None:
        """Its readers are checked against the columns that it has today."""
        is_unknown = outcome.resource.is_built and not outcome.columns_before
        outcome.is_uncertain = outcome.is_touched or is_unknown or is_doubtful
        if outcome.is_uncertain and reason:
            outcome.notes.append(f"was not checked: {reason}")
        if outcome.before and outcome.before.error and outcome.before.columns:
            self._replace(outcome, outcome.before.columns)

    def _fail(self, outcome: BuildOutcome, error: duckdb.Error) -> None:
        message = first_line(error)
        if outcome.relies_on and not isinstance(error, duckdb.ParserException):
            reason = f"it does not bind to what {outcome.relies_on} has today: {message}"
            self._pass_over(outcome, reason, is_doubtful=True)
        elif is_environmental(error) or self._comes_from_the_profile(outcome, message):
            is_undefined = outcome.resource.is_built and outcome.is_edited is None
            self._pass_over(outcome, f"it does not bind here: {message}", is_doubtful=is_undefined)
        else:
            is_new = outcome.resource.is_built and outcome.before is None
            outcome.error = f"{'does not bind' if is_new else 'no longer binds'}: {message}"

    def _comes_from_the_profile(self, outcome: BuildOutcome, error: str) -> bool:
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

    def _bind(self, outcome: BuildOutcome) -> None:
        resource = outcome.resource
        if resource.kind == "seed":
            outcome.after = self._rules.of_seed(outcome)
            if outcome.is_reshaped:
                self._replace(outcome, outcome.after)
            return
        query = materializations.query(resource)
        if len(split_script(query)) > 1:
            raise BuildError("does not parse: dbt puts it in brackets, where a semicolon may not stand")
        self._define([resource.config.get("sql_header")])
        if resource.kind == "test":
            describe(self._copy, query)
        elif _may_alter_its_table(resource) and outcome.columns_before and not outcome.is_touched:
            describe(self._copy, query)
            outcome.after = outcome.columns_before
        else:
            self._bind_model(outcome, query)

    def _bind_model(self, outcome: BuildOutcome, query: str) -> None:
        outcome.after = self._rules.of_query(outcome, query)
        may_change = outcome.is_touched or outcome.is_reshaped
        if may_change or outcome.is_edited is None:
            outcome.lineage = definitions.plan_query(outcome.resource, query, self.catalog())
        if may_change:
            outcome.notes += _blind_spots(outcome.resource, outcome)
            outcome.is_uncertain = _may_alter_its_table(outcome.resource)
        # Lineage that production never recorded must not make old paths of a tag look new.
        is_comparable = outcome.is_edited is None and outcome.key in self._production.links
        if may_change or is_comparable or (outcome.before and outcome.before.error):
            self._replace(outcome, outcome.after)

    def _replace(self, outcome: BuildOutcome, columns: Columns) -> None:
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


def _blind_spots(resource: Resource, outcome: BuildOutcome) -> list[str]:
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


def _may_alter_its_table(resource: Resource) -> bool:
    """Whether a hook or a custom materialization may give the table other columns than its query has."""
    hooks = str(resource.config.get("post-hook") or "")
    return resource.materialized not in _KNOWN or bool(_ALTERS_COLUMNS.search(hooks))


def _uncertain_origin(parent: BuildOutcome) -> str | None:
    if parent.is_uncertain:
        return parent.resource.unique_id
    return parent.relies_on if _STAR.search(parent.resource.compiled or "") else None
