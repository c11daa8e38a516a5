"""What a plan says of a statement's logic: what is counted, each column's expression, the conditions."""

import pytest
from planner import planning

from lineage_db.model import with_expressions


@pytest.fixture
def con():
    with planning.connect(
        """CREATE TABLE t (k INT, a INT, b INT, s STRUCT(p INT, q INT)); CREATE TABLE u (k INT, c INT);
        CREATE MACRO net(v) AS v * 0.8; CREATE MACRO above(n) AS TABLE SELECT a + n AS x FROM t"""
    ) as con:
        yield con


def target(con, query):
    return planning.run(con, f"CREATE OR REPLACE TABLE r AS {query}").lineage.targets[0]


@pytest.mark.parametrize(
    ("query", "counted"),
    [
        ("SELECT count(*) n FROM t", "t"),
        ("SELECT count(1) n FROM t", "t"),
        ("SELECT sum(1) n FROM t JOIN u USING (k)", "t u"),
        ("SELECT sum(a) / count() n FROM t SEMI JOIN u USING (k)", "t"),
        ("SELECT count(*) OVER (PARTITION BY k) n FROM t", "t"),
        ("SELECT row_number() OVER () n FROM t", "t"),
        ("SELECT (SELECT count(*) FROM u WHERE u.k = t.k) n FROM t", "u"),
        ("WITH c AS (SELECT count(*) m FROM u) SELECT CASE WHEN m > 1 THEN a END n FROM c, t", "u"),
        ("SELECT count(*) n FROM (SELECT k FROM t UNION ALL SELECT k FROM u)", "t u"),
        ('SELECT "1" n FROM (PIVOT u ON k IN (1))', "u"),
        ("SELECT count(a) n FROM t", ""),
        ("SELECT rowid n FROM t", ""),
        ("SELECT rank() OVER (ORDER BY a) n FROM t", ""),
        ("SELECT a n FROM t WHERE a > (SELECT count(*) FROM u)", ""),
    ],
)
def test_counted_relations(con, query, counted):
    found = {s.relation.name: [c.name for c in s.counted] for s in target(con, query).sources if s.counted}
    assert found == {name: ["n"] for name in counted.split()}


@pytest.mark.parametrize(
    ("query", "expression"),
    [
        ("SELECT t.a AS x FROM t", "a"),
        ("SELECT 7 AS x FROM t", "7"),
        ("SELECT count(*) AS x FROM t", "count(*)"),
        ("WITH c AS (SELECT a / 100 AS y FROM t) SELECT y AS x FROM c", "a / 100"),
        (
            "SELECT y - z AS x FROM (SELECT a / 100 AS y, b AS z, 5 AS idle FROM t)",
            "y - z; y = a / 100; z = b",
        ),
        ("SELECT a + 1 AS x FROM t UNION ALL SELECT c FROM u", "a + 1 | c"),
        ("SELECT net(a) AS x FROM t", "net(a); net() = (v * 0.8); v = a"),
        ("FROM above(3)", "a + n; n = 3"),
        ("SELECT s.p AS x FROM t", "s.p"),
        ("SELECT (SELECT sum(c) FROM u) AS x FROM t", "(SELECT sum(c) FROM u)"),
        ("WITH c AS (SELECT sum(c) m FROM u) SELECT (SELECT m FROM c) x", "(SELECT m FROM c); sum(c)"),
        ("SELECT sum(a) OVER w AS x FROM t WINDOW w AS (ORDER BY k)", "sum(a) OVER w; w AS (ORDER BY k)"),
        ("SELECT x FROM t, (VALUES (1), (2)) v(x)", "1 | 2"),
    ],
)
def test_a_columns_logic(con, query, expression):
    assert [(one.column, one.expression) for one in target(con, query).logic] == [("x", expression)]


@pytest.mark.parametrize(
    ("query", "conditions"),
    [
        ("SELECT a FROM t ORDER BY a", []),
        ("SELECT a FROM t LEFT JOIN u ON t.k = u.k WHERE b > 1", ["LEFT JOIN u ON t.k = u.k", "WHERE b > 1"]),
        ("SELECT a FROM t INNER JOIN u USING (k)", ["JOIN u USING (k)"]),
        (
            "SELECT a FROM (SELECT a, b > 0 AS ok FROM t WHERE k = 1) WHERE ok",
            ["WHERE k = 1", "WHERE ok; ok = b > 0"],
        ),
        ("WITH idle AS (SELECT * FROM u WHERE c = 1) SELECT DISTINCT a FROM t", ["DISTINCT"]),
        (
            "SELECT a FROM t WHERE k IN (SELECT k FROM u WHERE c = 2)",
            ["WHERE k IN (SELECT k FROM u WHERE c = 2)"],
        ),
        ("SELECT k FROM t GROUP BY k HAVING sum(a) > 1", ["GROUP BY k", "HAVING sum(a) > 1"]),
        ("SELECT a FROM t ORDER BY b DESC LIMIT 3", ["LIMIT 3", "ORDER BY b DESC"]),
    ],
)
def test_conditions(con, query, conditions):
    assert [one.text for one in target(con, query).conditions] == conditions


def test_a_merge_has_the_logic_of_every_branch(con):
    (merged,) = planning.run(
        con,
        """MERGE INTO u USING t ON t.k = u.k WHEN MATCHED AND a > 0 THEN UPDATE SET c = c + a
        WHEN NOT MATCHED THEN INSERT VALUES (t.k, 0)""",
    ).lineage.targets
    assert {one.column: one.expression for one in merged.logic} == {"c": "c + a | 0", "k": "k"}
    assert [one.text for one in merged.conditions] == [
        "ON t.k = u.k",
        "WHEN MATCHED AND a > 0 THEN UPDATE",
        "WHEN NOT MATCHED THEN INSERT",
    ]


def test_a_change_far_down_a_long_chain_shows(con):
    def logic(factor):
        chain = "".join(f", c{n + 1} AS (SELECT x + x * {'1' * 30} AS x FROM c{n})" for n in range(150))
        query = f"WITH c0 AS (SELECT a::DOUBLE * {factor} AS x FROM t){chain} SELECT x FROM c150"
        return target(con, query).logic[0].expression

    assert logic(2) != logic(3)
    assert len(logic(2)) < 5_000


def test_a_write_that_reads_nothing_has_no_text(con):
    assert planning.run(con, "INSERT INTO u VALUES (1, abs(2))").lineage.targets[0].logic == ()


def test_redaction_reaches_all_logic(con):
    lineage = planning.run(con, "CREATE TABLE r AS SELECT 'hush' AS x FROM t WHERE a::TEXT = 'hush'").lineage
    assert repr(lineage).count("hush") == 2
    assert "hush" not in repr(with_expressions(lineage, lambda text: None))


def test_logic_reads_the_same_whichever_parser_a_new_column_calls_for(con):
    query = """SELECT a * b + (k - 1) / 2 AS x {} FROM t, u AS w(j, c)
        WHERE a > 0 AND (b < 1 OR k BETWEEN 1 AND 2) ORDER BY a NULLS FIRST LIMIT 1"""
    standard, special = (target(con, query.format(more)) for more in ("", ", [a][1] AS y"))
    assert (standard.logic[0], standard.conditions) == (special.logic[0], special.conditions)
