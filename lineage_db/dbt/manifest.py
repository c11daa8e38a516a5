"""A dbt project, as its `manifest.json` describes it (https://schemas.getdbt.com/dbt/manifest/v12.json)."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from lineage_db.errors import LineageError
from lineage_db.text.names import fold, quote

Json = Mapping[str, Any]

_VERSION = "v12"
_BUILT = ("model", "seed", "snapshot")
_TARGET_PATH = re.compile(r"""^target-path:\s*["']?([^"'#\r\n]+)""", re.MULTILINE)


class DocumentedColumn(NamedTuple):
    """A column as a properties file describes it. Its name may be a path to a field."""

    name: str
    description: str
    tags: tuple[str, ...]
    data_type: str | None


@dataclass(frozen=True, eq=False)
class Resource:
    """A model, seed, snapshot, source, test, exposure or hook of a project."""

    unique_id: str
    #: dbt's `resource_type`.
    kind: str
    #: Database, schema and name.
    parts: tuple[str, ...]
    #: None until dbt has compiled it.
    compiled: str | None
    #: Its entry in the manifest.
    entry: Json

    @property
    def config(self) -> Json:
        return self.entry.get("config") or {}

    @property
    def materialized(self) -> str:
        return self.config.get("materialized") or self.kind

    @property
    def file(self) -> str:
        """Relative to the root of its package."""
        return str(self.entry.get("original_file_path") or "").replace("\\", "/")

    @property
    def code(self) -> str:
        """As it was written, before Jinja."""
        return self.entry.get("raw_code") or ""

    @property
    def is_python(self) -> bool:
        return self.entry.get("language") == "python"

    @property
    def is_built(self) -> bool:
        """Whether dbt makes a table or a view of it."""
        return self.kind in _BUILT and self.materialized not in ("ephemeral", "table_function")

    @property
    def depends_on(self) -> list[str]:
        return (self.entry.get("depends_on") or {}).get("nodes") or []

    @property
    def description(self) -> str:
        return (self.entry.get("description") or "").strip()

    @property
    def tags(self) -> tuple[str, ...]:
        return _tags(self.entry)

    @property
    def columns(self) -> list[DocumentedColumn]:
        return [
            DocumentedColumn(
                each["name"], (each.get("description") or "").strip(), _tags(each), each.get("data_type")
            )
            for each in (self.entry.get("columns") or {}).values()
        ]

    def option(self, name: str) -> Any:
        """One of dbt-duckdb's options for a source, which may be under `meta` or `config`."""
        places = (self.config, self.config.get("meta"), self.entry.get("meta"), self.entry.get("source_meta"))
        return next((place[name] for place in places if place and name in place), None)


@dataclass(frozen=True)
class Project:
    """What one manifest says."""

    name: str
    #: The folder of `dbt_project.yml`, where relative paths start.
    root: str
    #: By unique id. Each comes after all that it depends on.
    resources: dict[str, Resource]
    macros: Json
    invocation_id: str | None = None

    @property
    def database(self) -> str:
        """The database that holds most of the models."""
        counts = Counter(each.parts[0] for each in self.built())
        return max(counts, key=counts.__getitem__, default="")

    def built(self) -> list[Resource]:
        return [each for each in self.resources.values() if each.is_built]

    def ancestry(self, resource: Resource) -> list[Resource]:
        """What a resource depends on, and what the ephemeral models among those do."""
        found: dict[str, Resource] = {}
        waiting = list(resource.depends_on)
        for unique_id in waiting:
            if unique_id not in found and (parent := self.resources.get(unique_id)):
                found[unique_id] = parent
                waiting += parent.depends_on if parent.materialized == "ephemeral" else ()
        return list(found.values())

    def parents(self, resource: Resource) -> list[Resource]:
        """The models, seeds, snapshots and sources that a resource's SQL names."""
        return [each for each in self.ancestry(resource) if each.materialized != "ephemeral"]

    def macro_code(self, resource: Resource) -> Iterator[str]:
        """The code of the macros that a resource calls, directly or not, except dbt's own."""
        waiting = list((resource.entry.get("depends_on") or {}).get("macros") or ())
        for macro_id in waiting:
            if (macro := self.macros.get(macro_id)) and macro["package_name"] not in ("dbt", "dbt_duckdb"):
                yield macro["macro_sql"]
                waiting += [each for each in macro["depends_on"]["macros"] if each not in waiting]

    def path_of(self, resource: Resource) -> str:
        is_own = resource.entry.get("package_name") == self.name
        package = os.path.join(self.root, "dbt_packages", resource.entry.get("package_name") or "")
        return os.path.join(
            self.root if is_own else resource.entry.get("root_path") or package, resource.file
        )

    def in_database(self, alias: str) -> Project:
        """The project as if it had been compiled for a database of another name, such as a copy."""
        old = self.database
        if fold(old) == fold(alias) or not old:
            return self

        def moved(each: Resource) -> Resource:
            parts = (alias, *each.parts[1:]) if each.parts[:1] == (old,) else each.parts
            return replace(each, parts=parts, compiled=each.compiled and requalify(each.compiled, old, alias))

        return replace(self, resources={key: moved(each) for key, each in self.resources.items()})


def requalify(sql: str, database: str, new: str) -> str:
    """SQL in which the three-part names of one database name another."""
    qualifier = rf'(?<![\w."])(?:{re.escape(quote(database))}|{re.escape(database)})(?=\.(?:"[^"]+"|\w+)\.)'
    return re.sub(qualifier, lambda _: quote(new), sql)


def find_manifest(path: str | os.PathLike[str]) -> str:
    """Where the manifest is, or would be. `path` is a project, its target folder, or the manifest itself."""
    path = os.fspath(path)
    settings = os.path.join(path, "dbt_project.yml")
    if not os.path.isfile(settings):
        in_target = os.path.join(path, "target", "manifest.json")
        return (
            path
            if os.path.isfile(path)
            else in_target
            if os.path.isfile(in_target)
            else os.path.join(path, "manifest.json")
        )
    with open(settings, encoding="utf-8-sig", errors="replace") as file:
        configured = _TARGET_PATH.search(file.read())
    target = os.environ.get("DBT_TARGET_PATH") or (configured[1].strip() if configured else "target")
    return os.path.join(path, target, "manifest.json")


def read_project(path: str | os.PathLike[str], *, root: str | None = None) -> Project:
    """`path` is as for `find_manifest`."""
    manifest = find_manifest(path)
    try:
        with open(manifest, "rb") as file:
            document = json.load(file)
    except FileNotFoundError:
        raise LineageError(f"there is no {manifest}: run `dbt compile` in the project first") from None
    except (ValueError, RecursionError) as error:
        raise LineageError(f"{manifest} is not JSON: {error}") from None
    if root is None:
        is_root = os.path.isfile(os.path.join(path, "dbt_project.yml"))
        root = os.fspath(path) if is_root else os.path.dirname(os.path.dirname(os.path.abspath(manifest)))
    return parse_manifest(document, os.path.realpath(root), manifest)


def read_compiled_project(path: str | os.PathLike[str]) -> Project:
    """Like `read_project`, for work that needs the SQL of DuckDB models."""
    project = read_project(path)
    models = [each for each in project.built() if each.kind != "seed"]
    if models and all(each.compiled is None for each in models):
        raise LineageError(
            f"{find_manifest(path)} holds no compiled SQL: run `dbt compile` in the project first"
        )
    return project


def parse_manifest(document: Any, root: str, shown_as: str = "the manifest") -> Project:
    try:
        metadata = document["metadata"]
        kind, version = metadata["dbt_schema_version"].removesuffix(".json").split("/")[-2:]
        if (kind, version) != ("manifest", _VERSION):
            raise LineageError(
                f"{shown_as} has the schema {kind} {version}, and only manifest {_VERSION}, "
                "which dbt writes from 1.8 on, is known"
            )
        entries = {
            unique_id: entry
            for section in ("sources", "nodes", "unit_tests", "exposures")
            for unique_id, entry in (document.get(section) or {}).items()
        }
        resources = {unique_id: _resource(unique_id, entries[unique_id]) for unique_id in sorted(entries)}
        order = TopologicalSorter({key: each.depends_on for key, each in resources.items()}).static_order()
        ordered = {key: resources[key] for key in order if key in resources}
        return Project(
            metadata["project_name"],
            root,
            ordered,
            document.get("macros") or {},
            metadata.get("invocation_id"),
        )
    except CycleError as error:
        raise LineageError(f"{shown_as} has a cycle: {' > '.join(error.args[1])}") from None
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise LineageError(f"{shown_as} is not a dbt manifest ({type(error).__name__}: {error})") from None


def _resource(unique_id: str, entry: Json) -> Resource:
    name = entry.get("identifier") or entry.get("alias") or entry["name"]
    parts = (entry.get("database") or "", entry.get("schema") or "", name)
    return Resource(unique_id, entry["resource_type"], parts, entry.get("compiled_code"), entry)


def _tags(entry: Json) -> tuple[str, ...]:
    config = entry.get("config") or {}
    places = (entry, config, entry.get("meta"), config.get("meta"), entry.get("source_meta"))
    listed = (as_list(place.get("tags")) for place in places if place)
    return tuple(sorted({tag for tags in listed for tag in tags if tag.strip()}))


def as_list(setting: object) -> list[str]:
    """A setting that dbt takes as one string or as several."""
    return [each for each in (setting if isinstance(setting, list) else [setting]) if isinstance(each, str)]
