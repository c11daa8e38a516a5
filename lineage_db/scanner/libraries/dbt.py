"""dbt projects. Their SQL is taken from the manifest, in which dbt has resolved the Jinja."""

from __future__ import annotations

import csv
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePosixPath

from lineage_db.dbt import materializations
from lineage_db.dbt.manifest import Project, Resource, find_manifest, read_compiled_project
from lineage_db.errors import LineageError
from lineage_db.scanner.flow.jobs import Findings
from lineage_db.scanner.libraries.context import ScanContext
from lineage_db.scanner.sql.session import Request
from lineage_db.scanner.weave.document import Diagnostic, Fqn, Location
from lineage_db.text.names import quote


def dbt_jobs(scan: ScanContext) -> Iterator[tuple[Findings, Callable[[], None]]]:
    """A job for each model, seed and snapshot, and how to follow it. It claims the projects' own files."""
    repository = scan.repository
    for folder in sorted({each for file in repository.entries for each in PurePosixPath(file).parents}):
        root = repository.root / folder
        if "dbt_packages" in folder.parts or not (root / "dbt_project.yml").is_file():
            continue
        try:
            project = read_compiled_project(root)
        except LineageError as error:
            at = Location(str(folder / "dbt_project.yml"))
            message = str(error).replace(os.path.join(repository.root, ""), "")
            repository.problems.append(Diagnostic.of("W_DBT_MANIFEST", message, at))
            continue
        own = tuple(f"{folder / name}/" for name in _folders(project))
        scan.claimed.update(file for file in repository.entries if file.startswith(own))
        for resource in project.built():
            job = Findings(resource.unique_id, Location(str(folder / resource.file), 1), engine="dbt")
            job.upstream = {each.unique_id for each in project.parents(resource) if each.is_built}
            yield job, partial(_follow, scan, project, resource, job.upstream)


def _folders(project: Project) -> set[str]:
    """The folders whose files only dbt runs."""
    entries = (*(each.entry for each in project.resources.values()), *project.macros.values())
    files = (each["original_file_path"] for each in entries if each["package_name"] == project.name)
    target = os.path.relpath(os.path.dirname(find_manifest(project.root)), project.root)
    return {target, "dbt_packages", *(file.replace("\\", "/").partition("/")[0] for file in files)}


def _follow(scan: ScanContext, project: Project, resource: Resource, upstream: set[str]) -> None:
    at = scan.job.at
    scan.job.upstream = upstream
    request = Request(at, Fqn(scan.defaults.service, *resource.parts[:2]), "duckdb")
    statements = materializations.statements(project, resource)
    if resource.kind == "seed" and (header := _header(project, resource)):
        columns = ", ".join(f"{quote(name)} TEXT" for name in header)
        statements.insert(0, f"CREATE TABLE {quote(*resource.parts)} ({columns})")
    for statement in statements:
        scan.session.run(statement, request)
    if not statements:
        names, storage = scan.storage.names, scan.storage
        why = "it is a Python model" if resource.is_python else "it is not compiled"
        for parent in project.parents(resource):
            rows = storage.read(names.table(parent.parts, request.defaults))
            untraced = rows.opaque(f"the columns of {resource.unique_id} are not traced: {why}", at)
            storage.write(names.table(resource.parts, request.defaults), untraced, at)


def _header(project: Project, seed: Resource) -> list[str]:
    try:
        with open(project.path_of(seed), encoding="utf-8-sig", newline="") as file:
            return next(csv.reader(file, delimiter=seed.config.get("delimiter") or ","), [])
    except (OSError, UnicodeError, csv.Error):
        return []
