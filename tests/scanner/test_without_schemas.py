"""A scan without schemas, held against the same scan with them: the same edges, or a diagnostic.

LINEAGE_DB_QUERIES=5000 makes the long run, and LINEAGE_DB_SEED picks other queries.
"""

import os
import random
from collections import defaultdict

import duckdb
import pytest
from planner.generator import MACROS, Generator, quote

QUERIES = int(os.environ.get("LINEAGE_DB_QUERIES", "40"))
SEED = os.environ.get("LINEAGE_DB_SEED", "0")


class CommaJoins(Generator):
    """Also writes `FROM (...) a, (...) b`, where DuckDB lets the second query see the first."""

    def source(self, relations, depth):
        if depth <= 0 or not self.chance(0.3):
            return super().source(relations, depth)
        items = [self.item(relations, depth) for _ in range(2)]
        references = [f"{alias}.{quote(name)}" for _, alias, names in items for name in names]
        return ", ".join(sql for sql, _, _ in items), references

    def item(self, relations, depth):
        while (found := super().item(relations, depth))[0].startswith("above("):
            pass  # a scan knows no macros
        return found


def flows_by_file(weave):
    found = defaultdict(set)
    for edge in weave.edges:
        found[edge.job].add((edge.from_, edge.to))
        for lineage in edge.column_lineage:
            found[edge.job] |= {
                (r.dataset, r.column.lower(), lineage.to_column.column) for r in lineage.from_columns
            }
    return found


def is_ambiguous(script):
    """Whether DuckDB refuses a query because two of its tables have a bare name."""
    with duckdb.connect() as con:
        try:
            con.execute(MACROS + script)
        except duckdb.Error as error:
            return "Ambiguous reference" in str(error)
    return False


def test_generated_queries_give_the_same_edges_or_a_diagnostic(scan):
    queries, definitions = {}, {}
    for number in range(QUERIES):
        generator = CommaJoins(random.Random(f"{SEED}:{number}"))
        queries[f"q{number}.sql"] = f"USE q{number}; CREATE TABLE result AS {generator.query().sql}"
        definitions[f"q{number}.sql"] = f"CREATE SCHEMA q{number};" + "".join(
            f"CREATE TABLE q{number}.{name} ({' INT, '.join(map(quote, columns))} INT);"
            for name, columns in generator.tables.items()
        )
    informed = scan(
        queries | {"ddl.sql": "\n".join(definitions.values())}, "informed", dialect="duckdb"
    ).weave
    blind = scan(queries, "blind", dialect="duckdb").weave
    flagged, unsure = ({each.location.file for each in weave.diagnostics} for weave in (blind, informed))
    truth, found = flows_by_file(informed), flows_by_file(blind)
    files = [
        file
        for file in sorted(queries.keys() - unsure)
        if found[file] <= truth[file] or not is_ambiguous(definitions[file] + queries[file])
    ]
    invented = {queries[file]: found[file] - truth[file] for file in files if found[file] - truth[file]}
    silent = [queries[file] for file in files if truth[file] - found[file] and file not in flagged]
    assert (invented, silent) == ({}, [])
    assert sum(found[file] == truth[file] for file in files) > QUERIES / 3, "diagnostics alone would pass"


@pytest.mark.parametrize(
    ("query", "expected", "codes"),
    [
        ("SELECT p.v AS a, q.v AS b FROM (SELECT v FROM x) p, (SELECT v FROM y) q", "a=x.v b=y.v", []),
        ("SELECT v AS a, (SELECT max(v) FROM y) AS b FROM (SELECT u AS v FROM x)", "a=x.u b=y.v", []),
        ("SELECT (SELECT sum(n * v) FROM y WHERE y.k = x.k) AS a FROM x", "a=y.n+y.v", []),
        ("SELECT (SELECT y.n * v FROM y WHERE y.k = x.k) AS a FROM x", "a=y.n", ["W_AMBIGUOUS_COLUMN"]),
        ("SELECT (SELECT max(y.n * v) FROM y) AS a FROM (SELECT v FROM x)", "a=y.n", ["W_AMBIGUOUS_COLUMN"]),
        ("SELECT u AS v, v AS a FROM x", "v=x.u", ["W_AMBIGUOUS_COLUMN"]),
    ],
)
def test_a_name_that_two_levels_could_own(scan, query, expected, codes):
    found = scan({"a.sql": f"CREATE TABLE t AS {query}"})
    assert (found.columns("t"), found.codes) == (expected, codes)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT s.c AS a FROM x AS s(c, k) JOIN x AS o ON o.v = 1",
        "SELECT #1 AS a FROM x WHERE v > 0",
        "SELECT greatest(*COLUMNS(*)) AS a FROM x WHERE v > 0",
    ],
)
def test_the_columns_that_a_query_names_are_not_taken_for_all_of_a_table(scan, query):
    found = scan({"a.sql": f"CREATE TABLE t AS {query}"})
    assert not any(edge.column_lineage for edge in found.weave.edges)
    assert found.codes
