"""The dbt-duckdb plugin. In `profiles.yml`:

plugins:
  - module: lineage_db.dbt
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import duckdb

from lineage_db.api import wrap
from lineage_db.capture.session import SESSIONS
from lineage_db.dbt.manifest import Project, Resource, parse_manifest, read_project
from lineage_db.errors import LineageError, warn
from lineage_db.history.events import Event, Renamed, Wrote
from lineage_db.options import Options, Settings
from lineage_db.recording.extension import Extension
from lineage_db.text.names import fold

if TYPE_CHECKING:
    from collections.abc import Callable

    from lineage_db.history.ledger.batch import Batch

    BasePlugin = object
    get_node_info: Callable[[], dict[str, Any]]
    get_invocation_id: Callable[[], str]
    get_adapter_by_type: Callable[[str], Any]
else:
    try:
        from dbt.adapters.duckdb.plugins import BasePlugin
        from dbt.adapters.factory import get_adapter_by_type
        from dbt_common.events.contextvars import get_node_info
        from dbt_common.invocation import get_invocation_id
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError("lineage_db.dbt needs dbt-duckdb: pip install dbt-duckdb") from error

#: `dbt compile` also connects, and a branch that is only compiled must not change what the history says.
_RUNS = ("build", "run", "seed", "snapshot", "test", "retry")


class Plugin(BasePlugin):
    """The plugin that dbt-duckdb loads. Its `config` takes the options of `lineage_db.connect`."""

    def initialize(self, plugin_config: dict[str, Any]) -> None:
        # dbt mixes the profile's DuckDB settings into every plugin's config.
        settings = getattr(getattr(self, "creds", None), "settings", None) or {}
        own = {key: value for key, value in plugin_config.items() if key not in settings}
        self._options = cast(Options, own)
        self._follower: _ManifestFollower | None = None
        Settings(self._options)  # a wrong option is refused before any model runs

    def configure_connection(self, conn: duckdb.DuckDBPyConnection) -> None:
        wrap(conn, **self._options)
        if session := SESSIONS.get(id(conn)):
            session.jobs.dbt_node = _node_being_built
            self._follower = session.recorder.extension("dbt", _ManifestFollower)

    def configure_cursor(self, cursor: duckdb.DuckDBPyConnection) -> None:
        # One connection may serve many invocations, when a program runs dbt in its own process.
        if self._follower:
            self._follower.notice_invocation()


class _ManifestFollower(Extension):
    """Notes which nodes a run builds, and has the next flush store the manifest's facts."""

    def __init__(self) -> None:
        self._invocation_id: str | None = None
        #: That of the last run.
        self._project: Project | None = None
        #: dbt's own nodes, which get their SQL as the run goes on.
        self._live_nodes: dict[str, Any] = {}
        self._built: dict[str, Resource] = {}
        #: What the flush that is under way has of `_built`.
        self._taken: dict[str, Resource] = {}
        self._is_due = False

    def notice_invocation(self) -> None:
        if self._invocation_id == get_invocation_id():
            return
        self._invocation_id = get_invocation_id()
        try:
            adapter = get_adapter_by_type("duckdb")
            if adapter.config.args.which in _RUNS:
                self._project, self._is_due = _running_project(adapter), True
                self._live_nodes = adapter.get_macro_resolver().nodes
        except Exception as error:
            warn("the dbt manifest could not be read, so its tags and tests are not followed", error)

    def on_event(self, event: Event) -> None:
        resource = self._project.resources.get(event.job.name) if self._project and event.job else None
        if resource and resource.is_built and fold(resource.parts[-1]) in _written_names(event):
            compiled = getattr(self._live_nodes.get(resource.unique_id), "compiled_code", None)
            self._built[resource.unique_id] = replace(resource, compiled=compiled)

    def has_work(self) -> bool:
        return self._is_due or bool(self._built)

    def on_flush(self, batch: Batch, events: Sequence[Event]) -> None:
        if not (self._project and self.has_work()):
            return
        from lineage_db.dbt.metadata import metadata_of

        self._taken = dict(self._built)
        try:
            with metadata_of(batch, self._project) as metadata:
                metadata.update(self._taken.values())
        except Exception as error:
            warn("the facts of the dbt manifest could not be stored", error)

    def after_flush(self) -> None:
        for unique_id in self._taken:
            del self._built[unique_id]
        self._taken, self._is_due = {}, False


def _written_names(event: Event) -> Iterator[str]:
    """A node's hooks also write under its name, so only a write of its own table shows that it is built."""
    for action in event.actions:
        if isinstance(action, Renamed):
            yield fold(action.new_name)
        elif isinstance(action, Wrote):
            yield from (fold(target.relation.name) for target in action.lineage.targets)


def _running_project(adapter: Any) -> Project:
    """The file that dbt has just written is the quickest to read. With `--no-write-json` there is none."""
    root = adapter.config.project_root
    try:
        project = read_project(adapter.config.project_target_path, root=root)
        if project.invocation_id == get_invocation_id():
            return project
    except LineageError:
        pass
    return parse_manifest(adapter.get_macro_resolver().writable_manifest().to_dict(), root)


def _node_being_built() -> str | None:
    """Unlike dbt's comment in the SQL, this holds for Python models and under any `query-comment`."""
    return get_node_info().get("unique_id")
