"""dbt's rules for the columns that a build leaves: contracts, schema changes, snapshots, seeds and files."""

from __future__ import annotations

from dataclasses import dataclass, replace

from lineage_db.answers.migration.shapes import Columns, describe
from lineage_db.dbt import materializations
from lineage_db.dbt.manifest import Project, Resource, as_list
from lineage_db.dbt.review.outcomes import BuildOutcome, differing
from lineage_db.engine import compat
from lineage_db.text.names import fold, quote

#: The types that come back from a Parquet file as they were written.
_KEPT_BY_PARQUET = (
    "BOOLEAN",
    "SMALLINT",
    "INTEGER",
    "BIGINT",
    "FLOAT",
    "DOUBLE",
    "VARCHAR",
    "DATE",
    "TIMESTAMP",
)


class BuildError(Exception):
    """dbt would fail, though the query binds."""


@dataclass(frozen=True)
class TableRules:
    """Tells the columns that a resource's table would have. Its queries are bound on `copy`."""

    copy: compat.Connection
    project: Project
    full_refresh: bool

    def of_query(self, outcome: BuildOutcome, query: str) -> Columns:
        resource, before = outcome.resource, outcome.columns_before
        selected = self._under_contract(resource, describe(self.copy, query))
        if resource.materialized == "external":
            # Other types are converted or guessed when the file is read back, so today's are assumed.
            is_parquet = materializations.external_path(self.project, resource).endswith(".parquet")
            kept = _KEPT_BY_PARQUET if is_parquet else ()
            return {key: c if c.type in kept else before.get(key, c) for key, c in selected.items()}
        return self._accumulated(outcome, query, selected) if self._keeps_table(outcome) else selected

    def of_seed(self, outcome: BuildOutcome) -> Columns:
        seed, before = outcome.resource, outcome.columns_before
        if outcome.is_edited is False:
            return before
        header = describe(self.copy, materializations.seed_query(self.project, seed))
        if not self._keeps_table(outcome):
            given = {fold(name) for name in seed.config.get("column_types") or ()}
            return {key: c if key in given else before.get(key, c) for key, c in header.items()}
        if len(header) != len(before):
            raise BuildError(
                f"has {len(header)} columns, and its table {len(before)}. It needs --full-refresh"
            )
        if list(header) != list(before):
            outcome.notes.append("has another header, and is loaded by position until a full refresh")
        return before

    def _keeps_table(self, outcome: BuildOutcome) -> bool:
        """Whether dbt would write into the table that is there, not make a new one."""
        resource, before = outcome.resource, outcome.before
        if (
            before is None
            or before.is_view
            or resource.materialized not in ("incremental", "snapshot", "seed")
        ):
            return False
        setting = resource.config.get("full_refresh")
        return resource.kind == "snapshot" or not (self.full_refresh if setting is None else setting)

    def _accumulated(self, outcome: BuildOutcome, query: str, selected: Columns) -> Columns:
        config, before = outcome.resource.config, outcome.columns_before
        is_snapshot = outcome.resource.kind == "snapshot"
        compared = config.get("check_cols") if is_snapshot and config.get("check_cols") != "all" else None
        if needed := as_list(config.get("unique_key")) + as_list(compared):
            describe(self.copy, f"(SELECT {', '.join(needed)} FROM {query})")
        added = {key: column for key, column in selected.items() if key not in before}
        removed = [column.name for key, column in before.items() if key not in selected]
        mode = "append_new_columns" if is_snapshot else config.get("on_schema_change")
        if mode == "sync_all_columns":
            return selected
        if mode == "append_new_columns":
            return {**before, **added}
        if mode == "fail" and (changed := differing(before, selected)):
            raise BuildError(f"has on_schema_change: fail, and its columns change: {', '.join(changed)}")
        if removed and config.get("incremental_strategy") != "merge":
            raise BuildError(
                f"no longer gives {', '.join(removed)}, which its incremental table has. "
                "It needs --full-refresh, or on_schema_change"
            )
        if outcome.is_touched and (names := ", ".join([*(c.name for c in added.values()), *removed])):
            outcome.notes.append(
                f"keeps its table's columns until a full refresh, which would change {names}"
            )
        return before

    def _under_contract(self, resource: Resource, selected: Columns) -> Columns:
        """A table with an enforced contract has the declared types, which need not match in precision."""
        if not (resource.config.get("contract") or {}).get("enforced"):
            return selected
        declared = ((each.name.strip('"'), each.data_type) for each in resource.columns)
        nulls = ", ".join(f"CAST(NULL AS {type_}) AS {quote(name)}" for name, type_ in declared)
        promised = describe(self.copy, f"(SELECT {nulls})")
        if broken := differing(_without_precision(promised), _without_precision(selected)):
            raise BuildError(f"breaks its enforced contract, in {', '.join(broken)}")
        return selected if resource.materialized == "view" else promised


def _without_precision(columns: Columns) -> Columns:
    return {key: replace(c, type=(c.type or "").partition("(")[0]) for key, c in columns.items()}
