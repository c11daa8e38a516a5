"""Scripts are split, and statements told apart, as DuckDB does it."""

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineage_db.text.literals import shaped
from lineage_db.text.scripts import split_script
from lineage_db.text.statements import Verb, classify

TRICKY = st.sampled_from(
    [
        "'a;b'",
        "'it''s;'",
        r"E'\';'",
        r"'\'",
        "$$;'$$",
        "$q$ $$; $q$",
        '1 AS "x;""y"',
        "1 /* ; /* ; */ '; */",
        "1 -- ; '\n",
        "1 AS a$b$",
        "1 AS größe",
        r"date'2024-01-01'",
        "2-1",
    ]
)


@given(
    st.lists(st.lists(TRICKY, min_size=1, max_size=3), min_size=1, max_size=4),
    st.sampled_from(["", ";", ";;\n"]),
)
def test_a_script_is_split_where_duckdb_splits_it(statements, ending):
    texts = [f"SELECT {', '.join(items)}" for items in statements]
    script = ";".join(texts) + ending
    assert len(duckdb.extract_statements(script)) == len(texts)
    assert [piece.text.removesuffix(";\n").rstrip(";") for piece in split_script(script)] == texts


@pytest.mark.parametrize(
    ("sql", "verb", "name"),
    [
        ('/* c */ -- d\n create or replace temp view "a.b".v as from t', Verb.CREATE, ("a.b", "v")),
        ("CREATE TABLE IF NOT EXISTS if(a INT)", Verb.CREATE, ("if",)),
        ("\ufeffINSERT OR IGNORE INTO s.t VALUES (1)", Verb.WRITE, ("s", "t")),
        ("WITH x AS (SELECT 1 AS update) SELECT (update) FROM x", Verb.READ, ()),
        ("WITH x(a) AS MATERIALIZED (SELECT 1) INSERT INTO t FROM x", Verb.WRITE, ()),
        ("WITH x AS (DELETE FROM t RETURNING a) FROM x", Verb.WRITE, ()),
        ("((WITH x AS (DELETE FROM t RETURNING a) FROM x)) LIMIT 1", Verb.WRITE, ()),
        ("(WITH x AS (SELECT 'insert') FROM x)", Verb.READ, ()),
        ("EXPLAIN (ANALYZE, FORMAT json) UPDATE t SET a = 1", Verb.WRITE, ("t",)),
        ("EXPLAIN (FORMAT json) UPDATE t SET a = 1", Verb.READ, ()),
        ("ALTER TABLE IF EXISTS t RENAME to u", Verb.RENAME, ("t",)),
        ("ALTER TABLE t RENAME s.f TO g", Verb.ALTER, ("t",)),
        ("DROP MACRO TABLE IF EXISTS m", Verb.ROUTINE, ("m",)),
        ("END TRANSACTION", Verb.COMMIT, ()),
    ],
)
def test_statements_are_told_apart(sql, verb, name):
    statement = classify(sql)
    assert (statement.verb, statement.name) == (verb, name)


@pytest.mark.parametrize(
    ("values", "may_read"),
    [
        ("(1, 'select f(x)'), (?, NULL)", False),
        ("((SELECT 1))", True),
        ('("m"(1))', True),
        ("(m /* */ (1))", True),
    ],
)
def test_only_literal_values_skip_the_planner(values, may_read):
    assert classify(f"INSERT INTO t(a) VALUES {values}").may_read == may_read


def test_a_shape_ignores_literals_and_nothing_else():
    assert shaped("SELECT a + 1, 'x' FROM t1").shape == shaped("SELECT a + 2.5e3, 'it''s' FROM t1").shape
    different = [
        "SELECT t1",
        "SELECT t2",
        'SELECT "1"',
        'SELECT "2"',
        "SELECT #1",
        "SELECT #2",
        "SELECT $1",
        "SELECT $2",
    ]
    assert len({shaped(sql).shape for sql in different}) == len(different)
