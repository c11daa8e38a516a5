"""`extract` plans a statement without running it."""

import duckdb
import pytest
from support import IS_DUCKDB_2

import lineage_db


def flows(lineage):
    return sorted(
        f"{source.relation.name}.{edge.source.name}>{target.relation.name}.{edge.target.name}"
        for target in lineage.targets
        for source in target.sources
        for edge in source.columns
    )


def test_the_model_of_a_statement_that_does_not_run(con):
    lineage = lineage_db.extract("CREATE TABLE t AS SELECT a + b AS x, c * 2 FROM src WHERE c > 0", con)
    (target,) = lineage.targets
    (source,) = target.sources
    assert (lineage.kind, lineage.gaps) == ("CTAS", ())
    assert flows(lineage) == ["src.a>t.x", "src.b>t.x", "src.c>t.(c * 2)"]
    assert (source.relation.parts, source.relation.kind, source.relation.catalog_type) == (
        ("shop", "main", "src"),
        "TABLE",
        "duckdb",
    )
    assert [(steering.column.name, steering.subtype) for steering in source.steering] == [("c", "FILTER")]
    assert con.execute("SHOW TABLES").fetchall() == [("src",)]


def test_a_replacement_has_its_own_columns_not_the_old_ones(con):
    assert flows(lineage_db.extract("CREATE OR REPLACE TABLE src AS SELECT c AS z FROM src", con)) == [
        "src.c>src.z"
    ]


def test_it_takes_a_plain_connection_with_a_result_pending():
    with duckdb.connect() as plain:
        plain.execute("CREATE TABLE s(a INT); CREATE TABLE t(x INT); SELECT 42")
        assert flows(lineage_db.extract("INSERT INTO t SELECT a FROM s;", plain)) == ["s.a>t.x"]
        assert plain.fetchall() == ([(42,)] if IS_DUCKDB_2 else [])  # on 1.5, any query ends it


@pytest.mark.parametrize("sql", ["FROM src", "", "DROP TABLE src", "EXPLAIN INSERT INTO src FROM src"])
def test_a_statement_that_writes_nothing_has_no_targets(con, sql):
    assert lineage_db.extract(sql, con) == lineage_db.QueryLineage(None)


def test_what_cannot_be_traced_is_a_gap(con):
    assert lineage_db.extract("INSERT INTO nowhere FROM src", con).gaps
    with pytest.raises(lineage_db.LineageError, match="one statement, not 2"):
        lineage_db.extract("FROM src; FROM src", con)
