"""Lineage checked by experiment: if changing a source column changes a result column, there is an edge.

LINEAGE_DB_QUERIES=20000 makes the long run, and LINEAGE_DB_SEED picks other queries.
"""

import os
import random
from collections import Counter

import duckdb
import pytest
from hypothesis import HealthCheck, Phase, assume, given, seed, settings
from hypothesis import strategies as st
from planner import planning
from planner.generator import MACROS, Generator, quote

from lineage_db.engine.catalog import Facts, LiveCatalog
from lineage_db.planner import plan

QUERIES = int(os.environ.get("LINEAGE_DB_QUERIES", "150"))
SEED = int(os.environ.get("LINEAGE_DB_SEED", "0"))
ROWS = 6


@pytest.fixture(scope="module")
def con():
    with planning.connect(MACROS) as con:
        yield con


@pytest.fixture(scope="module")
def facts():
    return Facts("memory")


def fill(con, name, columns):
    rows = ", ".join(f"({', '.join(row)})" for row in zip(*columns.values(), strict=True))
    con.execute(
        f"CREATE OR REPLACE TABLE {name} AS FROM (VALUES {rows}) AS v({', '.join(map(quote, columns))})"
    )


def result(con, sql, names):
    """Each column's values, in any order."""
    rows = con.execute(sql).fetchall()
    return {name: Counter(row[at] for row in rows) for at, name in enumerate(names)}


@seed(SEED)
@settings(
    max_examples=QUERIES,
    deadline=None,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=[HealthCheck.too_slow],
)
@given(number=st.integers(0, 2**48))
def test_a_column_that_matters_has_an_edge(con, facts, number):
    chance = random.Random(f"{SEED}:{number}")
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
        assume(False)
    lineage = plan(sql, LiveCatalog(con, facts)).lineage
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
