"""Marquez's datasets and their versions."""

from __future__ import annotations

from collections.abc import Sequence

from lineage_db.history.ids import derive
from lineage_db.service.events.values import Json, timestamp
from lineage_db.service.ingest import runs as event_runs
from lineage_db.service.ingest.queries import id_list, query
from lineage_db.service.ingest.records import Subject
from lineage_db.service.reads import runs
from lineage_db.service.reads.entities import DatasetNode, NotFound
from lineage_db.service.reads.reader import ColumnNode, RequestReader
from lineage_db.service.reads.walks import ColumnLink, Reach, walk_columns
from lineage_db.text.names import fold

#: A dataset under one of its names.
Named = tuple[DatasetNode, tuple[str, str]]
#: When a version was made, and by which run. None for the one that was read before any write.
Version = tuple[int, str | None]


def source_of(node: DatasetNode, namespace: str) -> tuple[str, str | None]:
    """Name and URL. Without a `dataSource` facet, the namespace is the source."""
    name, url = node.about.gist("dataSource") or (None, None)
    return name or namespace, url or (namespace if "://" in namespace else None)


def tags_of(node: DatasetNode) -> list[str]:
    return sorted({*node.tags, *(tag for tag, field in node.about.gist("tags") or () if field is None)})


def brief(reader: RequestReader, node: DatasetNode, name: tuple[str, str]) -> Json:
    """Without facets and column lineage."""
    about = node.about
    return {
        **_described(reader, node, name, about, None),
        "createdAt": timestamp(about.created_us),
        "updatedAt": timestamp(about.updated_us),
        "lastModifiedAt": timestamp(node.written_us),
        "lastLifecycleState": about.gist("lifecycleStateChange"),
        "currentVersion": node.current_version(),
        "columnLineage": None,
        "facets": {},
        "deleted": node.is_dropped,
    }


def render(reader: RequestReader, datasets: Sequence[Named]) -> list[Json]:
    nodes = [node for node, _ in datasets]
    reader.load_columns(nodes)
    reader.load_facets(node.about for node in nodes)
    columns = [column for node in nodes for column in reader.columns(node) if column.is_present]
    into: dict[ColumnNode, list[ColumnLink]] = {}
    for link in walk_columns(reader, reader.index.links, columns, Reach(1, True, False, False)):
        into.setdefault(link.target, []).append(link)
    return [
        {
            **brief(reader, node, name),
            "facets": reader.facets(node.about),
            "columnLineage": [
                {"name": column.name, "inputFields": input_fields(into[column], name[0])}
                for column in reader.columns(node)
                if column in into
            ]
            or None,
        }
        for node, name in datasets
    ]


def input_fields(links: Sequence[ColumnLink], namespace: str | None) -> list[Json]:
    """Marquez knows two types of transformation. One that is neither is given as its subtype."""
    shown = {
        (*link.source.dataset.name_in(namespace), link.source.name): {
            "transformationDescription": link.expression,
            "transformationType": "MASKED" if link.masking else link.subtype,
        }
        for link in sorted(links, key=lambda link: (not link.masking, link.type == "DIRECT"))
    }
    return [{"namespace": key[0], "dataset": key[1], "field": key[2], **shown[key]} for key in sorted(shown)]


def versions(reader: RequestReader, node: DatasetNode) -> list[Version]:
    """Newest first: one for each run that has written it."""
    ids = [spelling.record_key for spelling in node.spellings]
    written = query(reader.store, "dataset_writes", ids=id_list(ids)) if ids else []
    times = {run_id: time_us for time_us, run_id in (*node.statement_writes, *written)}
    found: list[Version] = sorted(((time_us, run_id) for run_id, time_us in times.items()), reverse=True)
    return (
        [*found, (node.about.created_us, None)]
        if not found or _was_read_first(reader, node, found[-1][0])
        else found
    )


def find_version(reader: RequestReader, node: DatasetNode, version: str) -> Version:
    """The version from before any write can always be asked for, as a run may name it."""
    for each in (*versions(reader, node), (node.about.created_us, None)):
        if node.version(each[1]) == version:
            return each
    raise NotFound("Dataset version", version)


def render_versions(reader: RequestReader, dataset: Named, page: Sequence[Version]) -> list[Json]:
    node, name = dataset
    ids = {spelling.record_key for spelling in node.spellings}
    run_ids = [run_id for _, run_id in page if run_id]
    makers = runs.by_ids(reader, run_ids)
    shown_runs = dict(zip(makers, runs.render(reader, list(makers.values())), strict=True))
    own: dict[str | None, list[str | None]] = {}
    for run in event_runs.load(reader.store, run_ids):
        uses = (use for event in run.events for use in event.outputs if use["dataset_id"] in ids)
        own.setdefault(run.id, []).extend(use["facets"] for use in uses)
    timeline = query(reader.store, "dataset_facets", ids=id_list(ids)) if ids else []
    reader.sets.load(key for _, key in timeline)
    shown = []
    for time_us, run_id in page:
        # What the run itself says goes over what was known by then.
        keys = [*(key for since_us, key in timeline if since_us <= time_us), *own.get(run_id, ())]
        then = Subject(node.id, *name, time_us, time_us)
        for order, key in enumerate(keys):
            then.note(order, order, key, reader.sets.of_dataset(key).gists)
        described = _described(reader, node, name, then, time_us)
        pairs = sorted((field["name"], field["type"] or "") for field in described["fields"])
        shown.append(
            {
                **described,
                "id": {**described["id"], "version": node.version(run_id)},
                "createdAt": timestamp(time_us),
                "version": node.version(run_id),
                "lifecycleState": then.gist("lifecycleStateChange"),
                "currentSchemaVersion": derive("schema version", node.id, pairs),
                "createdByRun": shown_runs.get(run_id or ""),
                "facets": reader.facets(then),
            }
        )
    return shown


def _was_read_first(reader: RequestReader, node: DatasetNode, first_write_us: int) -> bool:
    ids = id_list(spelling.record_key for spelling in node.spellings)
    return bool(node.spellings and query(reader.store, "read_before", ids=ids, time_us=first_write_us))


def _described(
    reader: RequestReader, node: DatasetNode, name: tuple[str, str], about: Subject, moment_us: int | None
) -> Json:
    is_stream = about.gist("datasetType") in ("STREAM", "TOPIC")
    return {
        "id": {"namespace": name[0], "name": name[1]},
        "type": "STREAM" if is_stream else "DB_TABLE",
        "namespace": name[0],
        "name": name[1],
        "physicalName": about.gist("marquez_dataset") or name[1],
        "sourceName": source_of(node, name[0])[0],
        "fields": _fields(reader, node, about, moment_us),
        "tags": tags_of(node),
        "description": about.gist("documentation"),
    }


def _fields(reader: RequestReader, node: DatasetNode, about: Subject, moment_us: int | None) -> list[Json]:
    """From the `schema` facet, or else from the columns that the history has, or had at the moment."""
    schema = about.gist("schema") or []
    columns = reader.columns(node)
    if moment_us is None:
        own = [(column.name, column.type) for column in columns if column.is_present]
    elif node.is_followed or not node.spellings:
        own = query(reader.store, "columns_then", ids=id_list([node.id]), moment_us=moment_us)
    else:
        own = []
    is_own_better = not schema or (own and node.is_followed and moment_us is None)
    listed = own if is_own_better else [(name, type_) for name, type_, _ in schema]
    descriptions = {fold(name): description for name, _, description in schema}
    tags = {fold(column.name): set(column.tags) for column in reversed(columns)}
    for tag, field in node.about.gist("tags") or ():
        tags.setdefault(fold(field or ""), set()).add(tag)
    return [
        {
            "name": name,
            "type": type_,
            "tags": sorted(tags.get(fold(name), ())),
            "description": descriptions.get(fold(name)),
        }
        for name, type_ in listed
    ]
