"""Puts a project's facts into the history: tags, descriptions, sources, names, tests and exposures."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

import duckdb

from lineage_db.catalog import Catalog
from lineage_db.dbt import definitions, materializations
from lineage_db.dbt.definitions import DEFINITION, Definition, digest
from lineage_db.dbt.manifest import Project, Resource
from lineage_db.engine import compat
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.engine.decorators import DryRunCatalog
from lineage_db.history.ids import derive
from lineage_db.history.ledger import addresses, annotation, columns
from lineage_db.history.ledger.annotation import ALIAS, DESCRIPTION, SOURCE, TAG
from lineage_db.history.records import Annotation, Node
from lineage_db.model import ObjectKind, Relation
from lineage_db.text.names import fold, literal, split_name
from lineage_db.text.redact import scrub_text

if TYPE_CHECKING:
    from lineage_db.answers.readers import Use
    from lineage_db.history.ledger.batch import Batch

_READERS = ("test", "exposure")


class Metadata:
    """One project's facts, within one batch of the history."""

    def __init__(self, batch: Batch, project: Project, catalog: LiveCatalog) -> None:
        self._batch = batch
        self._project = project
        self.catalog = catalog
        self._scope = f"dbt {project.name}"
        self._nodes: dict[Resource, Node | None] = {}

    def update(self, built: Iterable[Resource]) -> None:
        """Follow the manifest after a run that built these. When nothing is new, nothing is saved."""
        built = list(built)
        self._load(built)
        has_news = [self._define(resource) for resource in built]
        fingerprint = digest([_facts(each) for each in self._project.resources.values()])
        if any(has_news) or self._batch.store.settings().get(self._scope) != fingerprint:
            annotation.replace_scope(self._batch, self._scope, self._annotations())
            self._declare_readers()
            self._batch.settings[self._scope] = fingerprint

    def add_tags(self) -> None:
        """Add the manifest's tags to those that the history has, and take none off."""
        for node, wanted in self._annotations().items():
            for each in wanted:
                if each["kind"] == TAG and each["value"] not in annotation.values(
                    node, TAG, each["column_id"], each["path"]
                ):
                    annotation.add(self._batch, node, each)

    def node_of(self, resource: Resource) -> Node | None:
        """The history's record of a resource's table, view or file. None while there is no such thing."""
        if resource not in self._nodes:
            try:
                self._nodes[resource] = self._find(resource)
            except duckdb.Error:  # its file or server cannot be reached
                self._nodes[resource] = None
        return self._nodes[resource]

    def is_defined(self, resource: Resource) -> bool:
        node = self.node_of(resource)
        return bool(node and annotation.values(node, DEFINITION))

    def _annotations(self) -> dict[Node, list[Annotation]]:
        resources = [
            each for each in self._project.resources.values() if each.is_built or each.kind == "source"
        ]
        self._load(resources)
        wanted: dict[Node, list[Annotation]] = {}
        # A table that is a source of one package and a model of another gets the model's description.
        for resource in sorted(resources, key=lambda each: each.is_built):
            if node := self.node_of(resource):
                wanted.setdefault(node, []).extend(_annotations_of(resource, node))
        return wanted

    def _find(self, resource: Resource) -> Node | None:
        batch = self._batch
        if resource.option("external_location") and resource.kind == "source":
            from lineage_db.planner import plan_read

            read = plan_read(f"SELECT 1 FROM {resource.entry['relation_name']}", cast(Catalog, self.catalog))
            return self._holder(read.sources[0].relation) if read.sources else None
        place = self._place(resource)
        node = self._holder(place) if place else None
        if place is None or (node and node.columns):
            return node
        relation = self.catalog.relation(resource.parts)
        return batch.writer("DBT", batch.now_us).observe(relation) if relation else None

    def _place(self, resource: Resource) -> Relation | None:
        if fold(resource.parts[0]) not in map(fold, self._batch.aliases):
            return None
        return self.catalog.place(resource.parts, ObjectKind.TABLE, False)

    def _holder(self, relation: Relation) -> Node | None:
        return self._batch.holder(addresses.place(relation, self._batch.origin).address)

    def _load(self, resources: list[Resource]) -> None:
        places = filter(None, map(self._place, resources))
        self._batch.load_addresses(addresses.place(p, self._batch.origin).address for p in places)

    def _define(self, resource: Resource) -> bool:
        """Store the definition of what was just built. Returns whether it is new, or has other columns."""
        node = self.node_of(resource)
        if node is None:
            return False
        shape = digest(list(columns.ids(node).values()))
        stored = next((a for a in node.annotations if a["kind"] == DEFINITION), None)
        known = stored and Definition.loads(stored["value"] or "")
        if known and known.shape == shape and definitions.is_current(self._project, resource, known):
            return False
        lineage = None
        if resource.compiled is not None and not resource.is_python:
            catalog = cast(Catalog, DryRunCatalog(self.catalog))
            lineage = definitions.plan_query(resource, materializations.query(resource), catalog)
        definition = definitions.define(self._project, resource, lineage)._replace(shape=shape)
        if stored:
            annotation.remove(self._batch, node, stored)
        annotation.add(self._batch, node, annotation.make(DEFINITION, definition.dumps()))
        return True

    def _declare_readers(self) -> None:
        from lineage_db.answers.readers import Reader

        batch, wanted = self._batch, {}
        for resource in self._project.resources.values():
            if resource.kind in _READERS and (uses := list(self._uses(resource))):
                key = derive("reader", self._scope, resource.unique_id)
                gaps = [] if self._names_its_column(resource) else ["UNKNOWN_USE"]
                wanted[key] = Reader(key, self._scope, resource.unique_id, None, uses, gaps, 0, 0, 0)
        stored = batch.find(Reader, f"job_namespace = {literal(self._scope)} OR job_name LIKE 'test.%'")
        gone = {each.job_name for each in stored if each.job_namespace == self._scope} - set(
            self._project.resources
        )
        for reader in stored:
            kept = wanted.get(reader.record_key)
            if kept and (kept.sources, kept.gap_codes) == (reader.sources, reader.gap_codes):
                del wanted[reader.record_key]
            elif not kept and (reader.job_namespace == self._scope or reader.job_name in gone):
                batch.delete(reader)
        for reader in wanted.values():
            batch.save(reader)

    def _names_its_column(self, reader: Resource) -> bool:
        """Whether it is a generic test of one column, with no ephemeral model between to rename that."""
        is_direct = all(each.materialized != "ephemeral" for each in self._project.ancestry(reader))
        return is_direct and bool(reader.entry.get("column_name"))

    def _uses(self, reader: Resource) -> Iterator[Use]:
        """A test uses the columns that its arguments or its SQL name. An exposure may use any."""
        for parent in self._project.parents(reader):
            if node := self.node_of(parent):
                yield {"object_id": node.record_key, "column_id": None, "steers": True}
                is_test = reader.kind == "test"
                named = _words_of_test(reader, parent) if is_test else columns.present(node)
                for name, column_id in columns.ids(node).items():
                    if name in named:
                        yield {"object_id": node.record_key, "column_id": column_id, "steers": False}


@contextmanager
def metadata_of(batch: Batch, project: Project) -> Iterator[Metadata]:
    # On a cursor of its own, a file that is missing does not abort the batch's transaction.
    with compat.cursor(batch.catalog.con) as side:
        compat.run(side, f"SET file_search_path = {literal(project.root)}")
        yield Metadata(batch, project, LiveCatalog(side, batch.catalog.cache))


def read_files_from(con: compat.Connection, project: Project) -> None:
    """Let relative paths start in the project's folder, as they do for dbt. It holds for all cursors."""
    compat.run(con, f"SET GLOBAL file_search_path = {literal(project.root)}")


def _facts(resource: Resource) -> object:
    """All that `_annotations` and `_declare_readers` take from a resource."""
    reads = (
        resource.depends_on,
        resource.code,
        resource.entry.get("test_metadata"),
        resource.config.get("where"),
    )
    said = (resource.description, resource.tags, resource.columns, resource.entry.get("relation_name"))
    return resource.unique_id, said, reads if resource.kind in _READERS else None


def _annotations_of(resource: Resource, node: Node) -> Iterator[Annotation]:
    yield annotation.make(ALIAS, resource.unique_id)
    if resource.kind == "source":
        yield annotation.make(SOURCE)
    ids = columns.ids(node)
    places: list[tuple[str | None, list[str], str, tuple[str, ...]]] = [
        (None, [], resource.description, resource.tags)
    ]
    for column in resource.columns:
        name, *path = (column.name,) if fold(column.name) in ids else split_name(column.name) or ("",)
        if fold(name) in ids:
            places.append((ids[fold(name)], path, column.description, column.tags))
    for column_id, path, description, tags in places:
        yield from (annotation.make(TAG, tag, column_id, path) for tag in tags)
        if description:
            yield annotation.make(DESCRIPTION, scrub_text(description), column_id, path)


def _words_of_test(test: Resource, parent: Resource) -> set[str]:
    arguments = dict((test.entry.get("test_metadata") or {}).get("kwargs") or {})
    attached = test.entry.get("attached_node")
    for name in ("model", "to", "values"):
        arguments.pop(name, None)
    if "field" in arguments and attached and len(set(test.depends_on)) > 1:
        # A relationships test: `field` belongs to the other model.
        field = arguments.pop("field")
        arguments = arguments if parent.unique_id == attached else {"field": field}
    texts = [*map(str, arguments.values()), test.config.get("where") or "", "" if arguments else test.code]
    return {fold(word) for text in texts for word in (text.strip('"'), *re.findall(r"\w+", text))}
