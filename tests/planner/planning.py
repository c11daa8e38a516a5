"""Runs a statement on real DuckDB, plans it, and flattens the result for comparison."""

from dataclasses import replace

import duckdb

from lineage_db.engine.cache import CatalogCache
from lineage_db.engine.catalog import LiveCatalog
from lineage_db.planner import plan


class DryRunCatalog(LiveCatalog):
    """As `extract` sees it: what a CREATE would make has no columns."""

    def destination(self, parts, kind, temporary):
        return replace(self.place(parts, kind, temporary), columns=None)


def connect(setup=""):
    con = duckdb.connect(config={"threads": 1})
    if setup:
        con.execute(setup)
    return con


def catalog(con, kind=LiveCatalog):
    return kind(con, CatalogCache("memory"), private=True)


def run(con, sql, parameters=None):
    con.execute(sql, parameters).fetchall()
    return plan(sql, catalog(con), parameters)


def short(relation):
    if relation.kind == "STAGE":
        return "@" + relation.name.rpartition("/")[2]
    return ".".join(relation.parts).removeprefix("memory.").removeprefix("main.")


def sources(target):
    return [*target.sources, *filter(None, [target.within])]


def columns(lineage):
    """{column: {"table.column", ...}}. Columns of a further target are written "target.column"."""
    found = {}
    for number, target in enumerate(lineage.targets):
        prefix = f"{short(target.relation)}." if number else ""
        for source in sources(target):
            for edge in source.columns:
                found.setdefault(prefix + edge.target.name, set()).add(
                    f"{short(source.relation)}.{edge.source.name}"
                )
    return found


def steering(lineage):
    return {
        f"{short(source.relation)}.{steer.column.name}:{steer.subtype}"
        for target in lineage.targets
        for source in sources(target)
        for steer in source.steering
    }


def tables(lineage):
    return {short(source.relation) for target in lineage.targets for source in target.sources}


def gaps(lineage):
    return {gap.code + (f":{gap.column}" if gap.column else "") for gap in lineage.gaps}
