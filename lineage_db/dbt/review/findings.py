"""The review of a project: the dry build's outcomes, as findings with all that lies downstream of each."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lineage_db.answers.migration.findings import Finding, tag_places, tag_spread
from lineage_db.answers.migration.shapes import key_of
from lineage_db.capture.access import editing
from lineage_db.dbt import materializations
from lineage_db.dbt.manifest import Project, Resource
from lineage_db.dbt.metadata import metadata_of, read_files_from
from lineage_db.dbt.review.changes import REMOVED, ModelChange, changes_of
from lineage_db.dbt.review.dry_build import DryBuild
from lineage_db.dbt.review.flow import ColumnFlow
from lineage_db.dbt.review.outcomes import BuildOutcome
from lineage_db.dbt.review.production import Production, read_production
from lineage_db.engine import compat
from lineage_db.planner import plan_read
from lineage_db.text.names import display, fold
from lineage_db.text.tokens import tokenize

_ORDER = ("BREAK", "TAG", "CHANGE", "NOTE")
_DBT_JOB = re.compile(r"(?:model|snapshot|seed)\.")
_NAMED = 5


class Review(NamedTuple):
    """What `check --dbt` found."""

    findings: list[Finding]
    #: Source and target, for each hop between the objects, tests and exposures that the findings name.
    hops: list[tuple[str, str]]


def review_project(copy: compat.Connection, project: Project, *, full_refresh: bool = False) -> Review:
    """`copy` is the database's `empty_copy`, and the project has been through `for_connection`."""
    read_files_from(copy, project)
    _add_tags(copy, project)
    production, tags_before = read_production(copy, project), tag_places(copy)
    build = DryBuild(copy, project, production, full_refresh=full_refresh)
    build.run()
    reviewer = _Reviewer(project, production, build)
    findings = [*reviewer.findings(), *_not_checked(project, build)]
    planned = [each for each in build.outcomes.values() if each.lineage or each.is_reshaped]
    if planned:
        _add_tags(copy, project)
        files = {each.key: each.resource.file for each in build.outcomes.values()}
        spread = tag_spread(tags_before, tag_places(copy), files)
        findings += (each for each in spread if len(each.path) > 1)
    findings.sort(key=lambda each: _ORDER.index(each.finding))
    return Review(findings, reviewer.hops(findings))


def _add_tags(copy: compat.Connection, project: Project) -> None:
    """Beside those that the database has: a branch that takes a tag off must not hide where it would go."""
    with editing(copy) as batch, metadata_of(batch, project) as metadata:
        metadata.add_tags()


class _Reviewer:
    """Holds each outcome against production."""

    def __init__(self, project: Project, production: Production, build: DryBuild) -> None:
        self._project = project
        self._production = production
        self._build = build
        built = [each for each in build.outcomes.values() if each.resource.is_built]
        self._changes = {each.key: changes_of(each, project, production) for each in built}
        #: How objects are shown, by their key. A test or an exposure is its unique id.
        self._names = {each.key: display(each.resource.parts) for each in built}
        #: What today's lineage says; and that with the planned lineage, the tests and the exposures.
        self._recorded, self._flow = ColumnFlow(), ColumnFlow()
        self._trace()

    def findings(self) -> Iterator[Finding]:
        for outcome in self._build.outcomes.values():
            resource = outcome.resource
            if outcome.error:
                yield self._break(outcome, outcome.error)
            elif resource.is_python and (cause := self._column_named_by(outcome)):
                yield self._break(outcome, "is a Python model that names a column which is gone", cause)
                continue
            for change in self._changes.get(outcome.key, ()) if resource.is_built else ():
                yield self._finding("CHANGE", outcome, change)
                if change.message == REMOVED and change.column:
                    yield from self._readers_outside(outcome, change.column)
            for note in outcome.notes:
                yield self._finding("NOTE", outcome, ModelChange(None, note, spreads=outcome.is_uncertain))
        for key, unique_id in self._production.unique_ids.items():
            if key not in self._changes and (shape := self._production.shapes.get(key)):
                message = f"is no longer built, as {unique_id} was. dbt leaves it in the database"
                readers = [
                    self._name(each) for each in self._flow.downstream(key, None) if each not in self._changes
                ]
                yield Finding("CHANGE", None, shape.name, None, message, downstream=readers)

    def hops(self, findings: list[Finding]) -> list[tuple[str, str]]:
        named = {name for each in findings for name in (each.object_name, *each.downstream) if name}
        keys = {
            key: name
            for key in (*self._names, *self._project.resources)
            if (name := self._name(key)) in named
        }
        return [
            (name, keys[reader])
            for key, name in keys.items()
            for reader in sorted({reader for reader, _ in self._flow.readers(key, None)})
            if reader in keys and reader != key
        ]

    def _trace(self) -> None:
        for flow in (self._recorded, self._flow):
            for link in (link for links in self._production.links.values() for link in links):
                flow.add_link(link)
                self._names.setdefault(fold(link.target.name), link.target.name)
            for reader, key, column in self._production.reads:
                flow.add_reader(key, reader, [column])
        tests = []
        for resource in self._project.resources.values():
            outcome = self._build.outcomes.get(resource.unique_id)
            if outcome and outcome.lineage and outcome.lineage.targets:
                sources, is_traced = outcome.lineage.targets[0].sources, not outcome.lineage.gaps
                self._flow.add_sources(outcome.key, sources, is_traced=is_traced)
            elif resource.kind == "test":
                tests.append(resource)
            elif resource.kind in ("exposure", "unit_test") or (
                outcome and (outcome.is_edited or outcome.key not in self._production.links)
            ):
                self._add_parents(resource, is_traced=False)
            if outcome and outcome.is_uncertain and resource.is_built:
                self._add_parents(resource, is_traced=False)
        # Only the tests of what changes are worth planning.
        reached = {key for key, found in self._changes.items() if found}
        reached.update(each for key in list(reached) for each in self._flow.downstream(key, None))
        for test in tests:
            is_reached = any(key_of(each.parts) in reached for each in self._project.parents(test))
            self._add_parents(test, is_traced=not is_reached or self._add_columns(test))

    def _add_parents(self, resource: Resource, *, is_traced: bool) -> None:
        for parent in self._project.parents(resource):
            self._flow.add_reader(key_of(parent.parts), _key(resource), (), is_traced=is_traced)

    def _add_columns(self, test: Resource) -> bool:
        """Returns whether all that the test reads is known."""
        if test.compiled is None:
            return False
        read = plan_read(f"SELECT * FROM {materializations.query(test)}", self._build.catalog())
        for source in read.sources:
            used = (*(edge.source for edge in source.columns), *(each.column for each in source.steering))
            self._flow.add_reader(key_of(source.relation.parts), test.unique_id, (fold(c.name) for c in used))
        return not read.gaps

    def _name(self, key: str) -> str:
        return self._names.get(key, key)

    def _finding(self, kind: str, outcome: BuildOutcome, change: ModelChange) -> Finding:
        key, column = _key(outcome.resource), change.column
        downstream = self._flow.downstream(key, column and fold(column)) if change.spreads else []
        return Finding(
            kind,
            outcome.resource.file,
            self._name(key),
            column,
            change.message,
            (),
            list(map(self._name, downstream)),
        )

    def _break(
        self, outcome: BuildOutcome, error: str, cause: tuple[BuildOutcome, ModelChange] | None = None
    ) -> Finding:
        finding = self._finding("BREAK", outcome, ModelChange(None, error))
        cause = cause or self._cause(outcome, error)
        if cause is None:
            inlined = self._project.ancestry(outcome.resource)
            ephemeral = ", ".join(each.unique_id for each in inlined if each.materialized == "ephemeral")
            return (
                finding._replace(message=f"{error} (its SQL takes in {ephemeral})") if ephemeral else finding
            )
        parent, change = cause
        path = self._origin(parent, change.column or "")
        columns = [f"{self._name(each.key)}.{display([column])}" for each, column in path]
        culprit = path[0][0].resource.unique_id
        what = f"is removed by {culprit}" if change.message == REMOVED else change.message
        message = f"reads {columns[-1]}, which {what}; it {error}"
        return finding._replace(message=message, path=[*columns, finding.object_name or ""])

    def _cause(self, outcome: BuildOutcome, error: str) -> tuple[BuildOutcome, ModelChange] | None:
        """The removed column that the error names; or else a removed or retyped one that the SQL names."""
        in_sql = {fold(token.value) for token in tokenize(outcome.resource.compiled or "")}
        in_error = set(re.findall(r'\w+|(?<=")[^"]+(?=")', fold(error)))
        reshaped = [
            (parent, change)
            for parent in self._build.parents(outcome.resource)
            for change in self._changes[parent.key]
            if change.message == REMOVED or change.message.startswith("is retyped")
        ]
        named = (
            each for each in reshaped if each[1].message == REMOVED and fold(each[1].column or "") in in_error
        )
        used = (each for each in reshaped if fold(each[1].column or "") in in_sql and not outcome.is_edited)
        return next(named, None) or next(used, None)

    def _column_named_by(self, model: BuildOutcome) -> tuple[BuildOutcome, ModelChange] | None:
        """A removed column that an unedited Python model was seen to read, and has in its code."""
        for parent in () if model.is_edited or model.is_skipped else self._build.parents(model.resource):
            for change in self._changes[parent.key]:
                column = change.column or ""
                is_read = any(key == model.key for key, _ in self._recorded.readers(parent.key, fold(column)))
                is_named = re.search(rf"(?<!\w){re.escape(column)}(?!\w)", model.resource.code)
                if change.message == REMOVED and is_read and is_named:
                    return parent, change
        return None

    def _origin(self, outcome: BuildOutcome, column: str) -> list[tuple[BuildOutcome, str]]:
        """The way of a removed column, from the model that took it away, through those that `select *`."""
        for parent in () if outcome.is_edited else self._build.parents(outcome.resource):
            for change in self._changes[parent.key]:
                name = change.column or ""
                if change.message == REMOVED and fold(name) == fold(column):
                    return [*self._origin(parent, name), (outcome, column)]
        return [(outcome, column)]

    def _readers_outside(self, outcome: BuildOutcome, column: str) -> Iterator[Finding]:
        """Other jobs' tables, views and SELECTs: dbt would succeed, and they would fail later."""
        name = f"{self._name(outcome.key)}.{display([column])}"
        for key in sorted({key for key, _ in self._recorded.readers(outcome.key, fold(column))}):
            links = self._production.links.get(key, ())
            jobs = [job.name for link in links if (job := link.evidence.statement.job)]
            if key in self._changes or key in self._production.unique_ids or any(map(_DBT_JOB.match, jobs)):
                continue
            is_sure = not links or any(
                fold(link.source.name) == outcome.key and fold(each) == fold(column)
                for link in links
                for each in (*(f.source for f in link.flows), *(s.source for s in link.steering))
            )
            reads = "reads" if is_sure else "may read"
            message = f"{reads} {name}, which is removed; it is not part of the project"
            further = list(map(self._name, self._flow.downstream(key, None)))
            kind = "BREAK" if is_sure else "NOTE"
            yield Finding(
                kind, outcome.resource.file, self._name(key), None, message, [name, self._name(key)], further
            )


def _key(resource: Resource) -> str:
    return key_of(resource.parts) if resource.is_built else resource.unique_id


def _not_checked(project: Project, build: DryBuild) -> Iterator[Finding]:
    """The notes that concern many resources at once."""
    outcomes = list(build.outcomes.values())
    built = [each for each in outcomes if each.resource.is_built]
    is_quiet = not any(each.is_edited or each.is_reshaped or each.error for each in outcomes)
    uncompiled = [
        each.resource
        for each in outcomes
        # `dbt run` leaves the tests uncompiled, which matters only when something changes.
        if each.resource.compiled is None
        and each.resource.kind != "seed"
        and (each.resource.is_built or not is_quiet)
    ]
    undefined = [each.resource for each in built if each.before and each.is_edited is None]
    outdated = [
        each for each in project.resources.values() if each.kind == "model" and _is_outdated(project, each)
    ]
    for resources, message in (
        (uncompiled, "were not checked, for they are not compiled: run `dbt compile`"),
        (outdated, "were edited after `dbt compile`, and are checked as they were then"),
        (
            undefined,
            "have no recorded definition, so a change of their logic may be missed: run `backfill --dbt`",
        ),
    ):
        if resources:
            names = ", ".join(each.unique_id for each in resources[:_NAMED]) + ", ..." * (
                len(resources) > _NAMED
            )
            yield Finding(
                "NOTE", None, None, None, f"{len(resources)} of the project's nodes {message} ({names})"
            )
    if built and all(each.before is None for each in built):
        yield Finding(
            "NOTE", None, None, None, "none of the models is in the database: compile for its target"
        )


def _is_outdated(project: Project, model: Resource) -> bool:
    try:
        code = Path(project.path_of(model)).read_text(encoding="utf-8", errors="replace")
    except OSError:
        return False  # only the manifest was brought here
    return code.split() != model.code.split()
