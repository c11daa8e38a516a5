"""Lineage checked by experiment: if changing a source column changes a result column, there is an edge.

The same holds for a single field of a struct or of JSON. Each check builds one random query, and raises
AssertionError if that has a gap or lacks an edge. It returns False if DuckDB does not take the query.
"""

import json
from collections import Counter, defaultdict

import duckdb
from planner import nested, planning
from planner.generator import Generator, quote

from lineage_db.engine.catalog import LiveCatalog
from lineage_db.model import FieldEdge, FieldUse
from lineage_db.planner import plan

ROWS = 6


def fill(con, name, columns):
    rows = ", ".join(f"({', '.join(row)})" for row in zip(*columns.values(), strict=True))
    con.execute(
        f"CREATE OR REPLACE TABLE {name} AS FROM (VALUES {rows}) AS v({', '.join(map(quote, columns))})"
    )


def result(con, sql, names):
    """Each column's values, in any order."""
    rows = con.execute(sql).fetchall()
    return {name: Counter(row[at] for row in rows) for at, name in enumerate(names)}


def check_columns(con, cache, chance):
    generator = Generator(chance)

    def values():
        return ["0", *(chance.choice(["0", "1", "2", "3", "NULL"]) for _ in range(ROWS - 1))]

    data = {name: {column: values() for column in columns} for name, columns in generator.tables.items()}
    for name, columns in data.items():
        fill(con, name, columns)
    query = generator.query()
    sql = f"CREATE OR REPLACE TABLE r AS {query.sql}"
    try:
        con.execute(sql)
    except (duckdb.BinderException, duckdb.NotImplementedException):
        return False
    lineage = plan(sql, LiveCatalog(con, cache)).lineage
    assert not lineage.gaps, sql

    names = [column.name for column in lineage.targets[0].written]
    before = result(con, "FROM r", names)
    edges = planning.columns(lineage)
    steering = {entry.rpartition(":")[0] for entry in planning.steering(lineage)}
    for table, columns in data.items():
        if table not in sql:
            continue
        for column in columns:
            source = f"{table}.{column}"
            unlinked = [name for name in names if source not in edges.get(name, ())]
            if source in steering or not unlinked:
                continue
            fill(con, table, {**columns, column: values()[::-1]})
            after = result(con, query.sql, names)
            assert [name for name in unlinked if after[name] != before[name]] == [], f"{source} in {sql}"
        fill(con, table, columns)
    return True


def leaves(value, path=()):
    """The paths of the plain values in a struct, a list or parsed JSON, each with its value."""
    if isinstance(value, dict):
        return [leaf for key, inner in value.items() for leaf in leaves(inner, (*path, key))]
    if isinstance(value, list):
        return [leaf for inner in value for leaf in leaves(inner, path)]
    return [] if value is None else [(path, value)]


def values_by_path(con, table):
    rows = con.execute(f"SELECT to_json(whole_row) FROM {table} AS whole_row").fetchall()
    found = defaultdict(Counter)
    for path, value in (leaf for (row,) in rows for leaf in leaves(json.loads(row))):
        found[path][value] += 1
    return found


def reached(target, changed):
    """The paths in a target that a field of its source is said to reach. The empty one is every column."""
    column, *path = changed
    start = FieldEdge((), tuple(path), FieldUse.COPY)
    for source in target.sources:
        for steer in source.steering:
            if steer.column.name == column and any(map(start.then, steer.fields or [FieldEdge()])):
                yield ()
        for edge in (edge for edge in source.columns if edge.source.name == column):
            onward = map(start.then, edge.field_edges)
            yield from ((edge.target.name, *field.target) for field in onward if field)


def check_fields(con, cache, chance):
    data = {path: [chance.randint(1, 4) for _ in range(3)] for path in nested.LEAVES}
    con.execute(nested.table(data))
    query = nested.Generator(chance).query()
    sql = f"CREATE OR REPLACE TABLE r AS {query}"
    con.execute(sql)
    lineage = plan(sql, LiveCatalog(con, cache)).lineage
    assert not lineage.gaps, sql

    before = values_by_path(con, "r")
    for changed in nested.LEAVES:
        expected = set(reached(lineage.targets[0], changed))
        if () in expected or changed[0] not in query:
            continue
        con.execute(nested.table({**data, changed: [value + 5 for value in data[changed]]}))
        after = values_by_path(con, f"({query})")
        differing = [path for path in {*before, *after} if before[path] != after[path]]
        unlinked = [path for path in differing if not any(path[: len(to)] == to for to in expected)]
        assert unlinked == [], f"{changed} in {sql}"
    return True
