"""Generated SQL within the limits is traced; past them it gets a gap, and keeps its object edges."""

import sys

import pytest
from planner import planning

from lineage_db.planner import limits, plan
from lineage_db.planner.parsing import rewrites


@pytest.fixture
def con():
    with planning.connect(
        "CREATE TABLE t (a INT, b INT); CREATE TABLE u (c INT); CREATE TABLE r (x INT)"
    ) as con:
        yield con


def lineage_of(con, query):
    """Planned without being run: DuckDB itself takes long over some of these."""
    return plan(f"INSERT INTO r {query}", planning.catalog(con)).lineage


def assert_exact(lineage, *sources):
    assert (planning.columns(lineage), lineage.gaps) == ({"x": set(sources)}, ())


def test_a_thousand_columns(con):
    con.execute(f"CREATE TABLE wide ({', '.join(f'c{n} INT' for n in range(1000))})")
    items = ", ".join(f"c{n} + c{999 - n} AS d{n}" for n in range(1000))
    lineage = planning.run(con, f"CREATE TABLE w AS SELECT * FROM (SELECT {items} FROM wide)").lineage
    assert planning.columns(lineage) == {f"d{n}": {f"wide.c{n}", f"wide.c{999 - n}"} for n in range(1000)}


@pytest.mark.parametrize("item", ["a", "[a][1]"], ids=["by sqlglot", "by the engine"])
def test_500_union_branches(con, item):
    query = " UNION ALL ".join([f"SELECT {item} FROM t"] * 499 + ["SELECT c FROM u"])
    assert_exact(lineage_of(con, query), "t.a", "u.c")


def test_200_chained_ctes_that_each_use_the_last_twice(con):
    steps = ", ".join(f"w{n + 1} AS (SELECT p.x + q.x AS x FROM w{n} AS p, w{n} AS q)" for n in range(200))
    before = sys.getrecursionlimit()
    assert_exact(lineage_of(con, f"WITH w0 AS (SELECT a AS x FROM t), {steps} FROM w200"), "t.a")
    assert sys.getrecursionlimit() == before


@pytest.mark.parametrize("item", ["a", "[a][1]"], ids=["by sqlglot", "by the engine"])
def test_an_or_of_5000_terms(con, item):
    condition = " OR ".join([f"{item} = 0", *(f"b = {n}" for n in range(4999))])
    assert_exact(lineage_of(con, f"SELECT ({condition})::INT FROM t"), "t.a", "t.b")


def test_subqueries_nested_100_deep(con):
    assert_exact(lineage_of(con, "SELECT a + 1 AS a FROM (" * 100 + "FROM t" + ")" * 100), "t.a")


@pytest.mark.parametrize(
    ("row", "count"),
    [
        ("('it''s (a) select, from u -- {}')", 300_000),
        (r"(E'it\'s a path: {}\\')", 100_000),
        ("(len('a rather long text, {}'::TEXT))", 30_000),
    ],
)
def test_a_long_values_list_hides_no_subquery(con, row, count):
    half = ", ".join(map(row.format, range(count // 2)))
    assert_exact(lineage_of(con, f"VALUES {half}, ((SELECT max(a) FROM t)), {half}"), "t.a")


def test_a_long_in_list(con):
    assert_exact(
        lineage_of(con, f"SELECT a FROM t WHERE b IN ({', '.join(map(str, range(200_000)))})"), "t.a"
    )


def assert_too_complex(lineage, tables):
    assert planning.gaps(lineage) == {"TOO_COMPLEX:x"}
    assert planning.tables(lineage) == tables
    assert planning.columns(lineage) == {}


def test_too_many_tokens(con, monkeypatch):
    monkeypatch.setattr(rewrites, "MAX_TOKENS", 2_000)
    query = "WITH u AS (FROM t) SELECT a FROM u WHERE " + " OR ".join(["a = b"] * 1_000)
    assert_too_complex(lineage_of(con, query), {"t"})


def test_a_refused_statement_keeps_the_sources_of_its_ctes(con, monkeypatch):
    monkeypatch.setattr(rewrites, "MAX_TOKENS", 2_000)
    sql = f"WITH w AS (FROM t WHERE {' OR '.join(['a = b'] * 1_000)}) UPDATE r SET x = c FROM w, u"
    assert_too_complex(plan(sql, planning.catalog(con)).lineage, {"t", "u"})


def test_too_deep(con):
    depth = limits.MAX_NESTING + 1
    assert_too_complex(lineage_of(con, f"SELECT {'abs(' * depth}a{')' * depth} FROM t, u"), {"t", "u"})


def test_too_long_a_chain(con):
    count = limits.MAX_CHAIN + 1
    steps = ", ".join(f"w{n + 1} AS (FROM w{n})" for n in range(count))
    assert_too_complex(lineage_of(con, f"WITH w0 AS (SELECT a FROM t), {steps} FROM w{count}"), {"t"})


def test_macros_that_multiply(con, monkeypatch):
    monkeypatch.setattr("lineage_db.planner.context.MAX_STEPS", 100)
    con.execute("CREATE MACRO m0(v) AS v")
    for n in range(7):
        con.execute(f"CREATE MACRO m{n + 1}(v) AS m{n}(v) + m{n}(v)")
    assert_too_complex(lineage_of(con, "SELECT m7(a) FROM t"), {"t"})
