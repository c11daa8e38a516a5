"""Which edits of a statement are a change of its logic, and which only another spelling."""

import re
from dataclasses import replace

import pytest

from lineage_db.capture import plans
from lineage_db.history.ledger import logic

SELF_JOIN = "SELECT e.a, m.b FROM t e JOIN t m ON "
CHANGES = [
    ("SELECT a FROM t", "SELECT a FROM t USING SAMPLE 10%"),
    ("SELECT a, [a][1] x FROM t TABLESAMPLE 5", "SELECT a, [a][1] x FROM t"),
    ("SELECT a FROM t USING SAMPLE 10%", "SELECT a FROM t USING SAMPLE 10 ROWS"),
    ("SELECT a FROM t", "SELECT a FROM t UNION ALL SELECT a FROM t"),
    ("FROM t UNION ALL FROM t", "(FROM t UNION ALL FROM t) UNION ALL FROM t"),
    ("SELECT a, sum(b) s FROM t GROUP BY 1", "SELECT a, sum(b) s FROM t GROUP BY 1, k"),
    (SELF_JOIN + "e.k = m.a", SELF_JOIN + "m.k = e.a"),
    ("SELECT e.a + 1 x FROM t e JOIN t m USING (k)", "SELECT m.a + 1 x FROM t e JOIN t m USING (k)"),
    ("SELECT a FROM t JOIN u ON t.k = u.k", "SELECT a FROM t JOIN w ON t.k = w.k"),
    (
        "SELECT a FROM t LEFT JOIN u USING (k) WHERE u.k > 0",
        "SELECT a FROM t LEFT JOIN u USING (k) WHERE k > 0",
    ),
    ("SELECT s.p + 1 x FROM t", "SELECT r.p + 1 x FROM t"),
    ("SELECT (SELECT c FROM u WHERE u.k = t.k) x FROM t", "SELECT (SELECT c FROM u WHERE u.k = k) x FROM t"),
]
SPELLINGS = [
    ("SELECT a FROM t USING SAMPLE 10%", "SELECT a FROM t USING SAMPLE 20 PERCENT (system)"),
    ("SELECT a + b x FROM t WHERE k > 0", "SELECT t.a + t.b x FROM t WHERE t.k > 0"),
    ("SELECT t.a + u.c x FROM t JOIN u ON t.k = u.k", "SELECT o.a + c x FROM t o JOIN u p ON o.k = p.k"),
    (
        "SELECT (SELECT c FROM u WHERE u.k = t.k) x FROM t",
        "SELECT (SELECT c FROM u i WHERE i.k = o.k) x FROM t o",
    ),
    ("SELECT a, b, count(*) n FROM t GROUP BY b, a", "SELECT a, b, count(*) n FROM t GROUP BY ALL"),
    (
        "SELECT a % 2 x, b y, count(*) n FROM t GROUP BY x, y",
        "SELECT a % 2 x, b y, count(*) n FROM t GROUP BY 1, 2",
    ),
    (
        "SELECT a % 2 x, 1 y, sum(b) n FROM t GROUP BY a % 2",
        "SELECT a % 2 x, 1 y, sum(b) n FROM t GROUP BY ALL",
    ),
]


@pytest.fixture
def con(con):
    return con.execute(
        """CREATE TABLE t(k INT, a INT, b INT, s STRUCT(p INT), r STRUCT(p INT));
        CREATE TABLE u(k INT, c INT); CREATE TABLE w(k INT, c INT)"""
    )


def build(con, queries):
    for number, query in enumerate(queries):
        con.execute(f"CREATE OR REPLACE TABLE r{number} AS {query}")


def edited(con):
    sql = "SELECT DISTINCT object_name FROM lineage_logic() WHERE previous_conditions NOT NULL OR version > 1"
    return {
        name.rpartition(".")[2] for (name,) in con.execute(f"{sql} AND object_name LIKE '%.r%'").fetchall()
    }


def test_edits_are_told_from_spellings(con):
    pairs = [*CHANGES, *SPELLINGS]
    for queries in zip(*pairs, strict=True):
        build(con, queries)
    assert [pairs[number] for number in sorted(int(name[1:]) for name in edited(con))] == CHANGES


def test_the_condition_of_a_delete_is_logic_but_its_literals_are_not(con):
    for condition in ("a = 4711", "a = 4712", "a = 4713 AND b > 0"):
        con.execute(f"DELETE FROM t WHERE {condition}")
    sql = "SELECT previous_conditions, conditions FROM lineage_logic('t') WHERE previous_conditions NOT NULL"
    assert con.execute(sql).fetchall() == [(["WHERE a = ?"], ["WHERE a = ? AND b > ?"])]


def test_the_query_behind_a_frame_is_logic(con):
    for divisor, where in ((100, "b > 0"), (100, "b > 1"), (1000, "b > 2"), (1000, "b > 3 AND k > 0")):
        frame = con.sql(f"SELECT a / {divisor} AS usd, k FROM t WHERE {where}").to_arrow_table()  # noqa: F841
        con.execute("CREATE OR REPLACE TABLE r AS FROM frame")
    assert con.execute("SELECT expression, conditions FROM lineage_logic('r.usd')").fetchall() == [
        ("usd; FETCHED usd = a / 100", ["FETCHED WHERE b > 0"]),
        ("usd; FETCHED usd = a / 1000", ["FETCHED WHERE b > 2"]),
        ("usd; FETCHED usd = a / 1000", ["FETCHED WHERE b > 3 AND k > 0"]),
    ]


def test_what_an_earlier_release_left_out_is_no_change(con, monkeypatch):
    queries = [
        "FROM t USING SAMPLE 5",
        "FROM t UNION ALL FROM t",
        "SELECT a, sum(b) s FROM t GROUP BY 1",
        "FROM t",
    ]
    storable = plans.storable_lineage

    def as_before(lineage, policy, text):
        (target,) = lineage.targets
        kept = (c for c in target.conditions if target.written and not re.match("SAMPLE|UNION ALL", c.text))
        conditions = tuple(replace(each, text=each.as_written or each.text) for each in kept)
        return storable(replace(lineage, targets=(replace(target, conditions=conditions),)), policy, text)

    with monkeypatch.context() as patch:
        patch.setattr(plans, "storable_lineage", as_before)
        patch.setattr(logic, "_COMPLETE", "")
        build(con, queries)
        con.execute("DELETE FROM t WHERE a = 1").lineage.flush()
    queries = [f" {query}" for query in queries]  # which have no plan yet
    build(con, queries)
    con.execute("DELETE  FROM t WHERE a = 2")
    assert edited(con) == set()
    build(con, ["FROM t", *queries[1:3], "FROM t USING SAMPLE 5"])
    assert edited(con) == {"r0", "r3"}


def test_a_column_that_is_partly_constant_inherits_no_description(con):
    con.execute("COMMENT ON COLUMN t.a IS 'Net of tax'")
    copy = "SELECT a FROM t"
    build(con, [copy, f"{copy} UNION ALL SELECT NULL", f"{copy} UNION ALL SELECT 0", copy, copy, copy])
    con.execute("UPDATE r3 SET a = 0; UPDATE r4 SET a = 0 WHERE a < 0; UPDATE r5 SET a = 0")
    con.execute(f"CREATE OR REPLACE TABLE r5 AS {copy}")
    sql = "SELECT object_name[-2:] FROM lineage_descriptions() WHERE inherited_from NOT NULL"
    assert con.execute(sql).fetchall() == [("r0",), ("r1",), ("r5",)]
