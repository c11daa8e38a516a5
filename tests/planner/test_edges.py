"""What an edge says besides its ends: subtype, masking, expression, and whether a source only steers."""

import pytest
from planner import planning

from lineage_db.planner import plan_read


@pytest.fixture
def con():
    with planning.connect("CREATE TABLE t (k INT, a INT, s TEXT); CREATE TABLE u (k INT, c INT)") as con:
        con.execute("CREATE MACRO secret(x) AS sha256(x); CREATE MACRO same(x) AS x")
        yield con


def edges(con, query):
    (target,) = planning.run(con, f"CREATE TABLE r AS {query}").lineage.targets
    return [edge for source in target.sources for edge in source.columns]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("(a)", "a:IDENTITY"),
        ("same(a)", "a:IDENTITY"),
        ("(SELECT a)", "a:IDENTITY"),
        ("a::TEXT", "a:TRANSFORMATION"),
        ("sum(a) + 1", "a:AGGREGATION"),
        ("geomean(a)", "a:AGGREGATION"),
        ("sum(a) FILTER (k > 0)", "a:AGGREGATION k:CONDITIONAL"),
        ("list(a ORDER BY k)", "a:AGGREGATION k:AGGREGATION"),
        ("CASE k WHEN 1 THEN a END", "a:TRANSFORMATION k:CONDITIONAL"),
        ("if(a > 0, a, 0)", "a:CONDITIONAL a:TRANSFORMATION"),
        ("lag(a) OVER (ORDER BY k)", "a:TRANSFORMATION k:WINDOW"),
        ("count(DISTINCT a)", "a:AGGREGATION:masked"),
        ("md5(s) || a", "a:TRANSFORMATION s:TRANSFORMATION:masked"),
        ("secret(s)", "s:TRANSFORMATION:masked"),
    ],
)
def test_subtype_and_masking(con, expression, expected):
    found = edges(con, f"SELECT x FROM (SELECT {expression} AS x FROM t)")
    assert {f"{e.source.name}:{e.subtype}{':masked' * e.masking}" for e in found} == set(expected.split())


def test_each_edge_has_the_expression_of_its_own_branch(con):
    found = edges(con, "SELECT x FROM (SELECT nullif(a, 0) * 2 AS x FROM t UNION ALL SELECT c FROM u)")
    assert {edge.source.name: edge.expression for edge in found} == {"a": "nullif(a, 0) * 2", "c": None}


@pytest.mark.parametrize(
    "expression",
    [
        "list_transform([a, k], lambda v: (v + 1) * 2)[1]",
        "s[2:] || s[:a] || s.upper()",
        "-(a - k) // 2 NOT IN (1, 2) AND s NOT LIKE 'x%' AND [a] && [k]",
        "{'p': a}.p::DECIMAL(9, 2) / 4",
        "sum(DISTINCT [a][1]) FILTER (k > 0) OVER (ORDER BY k DESC ROWS BETWEEN 1 PRECEDING AND 0 FOLLOWING)",
    ],
)
def test_an_expression_from_the_engines_tree_computes_the_same(con, expression):
    con.execute("INSERT INTO t VALUES (1, 2, 'abc'), (2, 9, 'xy'), (3, 4, '')")
    (text,) = {edge.expression for edge in edges(con, f"SELECT {expression} AS x FROM t")}
    assert con.sql(f"SELECT {text} FROM t ORDER BY 1").fetchall() == con.sql("FROM r ORDER BY 1").fetchall()


@pytest.mark.parametrize(
    ("query", "indirect"),
    [
        ("SELECT a FROM t JOIN u USING (k)", {"u"}),
        ("SELECT a FROM t WHERE EXISTS (FROM u)", {"u"}),
        ("SELECT a FROM t WHERE a > (SELECT count(*) FROM u)", {"u"}),
        ("SELECT a FROM t EXCEPT SELECT 1 FROM u", {"u"}),
        ("SELECT count(*) FROM t JOIN u USING (k)", set()),
        ("SELECT count(*), count(a) FROM t JOIN u USING (k) GROUP BY s", {"u"}),
        ("SELECT a, (SELECT count(*) FROM u WHERE u.k = t.k) FROM t", set()),
        ("SELECT 1 FROM t", set()),
    ],
)
def test_a_source_that_only_steers_is_indirect(con, query, indirect):
    (target,) = planning.run(con, f"CREATE TABLE r AS {query}").lineage.targets
    assert {source.relation.name for source in target.sources if source.indirect} == indirect


@pytest.mark.parametrize(
    ("options", "replaces"),
    [
        ("FORMAT csv", True),
        ("OVERWRITE_OR_IGNORE", True),
        ("PARTITION_BY (k), OVERWRITE", True),
        ("PARTITION_BY (k), APPEND false", True),
        ("PARTITION_BY (k), APPEND", False),
        ("PARTITION_BY k, OVERWRITE_OR_IGNORE true", False),
    ],
)
def test_copy_starts_a_new_build_unless_it_keeps_files(con, folder, options, replaces):
    (target,) = planning.run(con, f"COPY t TO 'out' ({options})").lineage.targets
    assert (target.relation.name, target.replaces) == (str(folder / "out"), replaces)


def test_a_read_tells_the_columns_used(con):
    read = plan_read("SELECT a + 1, s FROM t SEMI JOIN u USING (k) WHERE a > 5", planning.catalog(con))
    used = {
        source.relation.name: (
            {e.source.name for e in source.columns},
            {s.column.name for s in source.steering},
        )
        for source in read.sources
    }
    assert used == {"t": ({"a", "s"}, {"a", "k"}), "u": (set(), {"k"})}
    assert (read.gaps, read.fixed_literals) == ((), set())
