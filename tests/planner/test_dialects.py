"""Other dialects, against a catalog that has no engine and knows the columns of one table only."""

import pytest
from planner import planning

from lineage_db.catalog import Catalog
from lineage_db.model import Column, ObjectKind, Relation
from lineage_db.planner import plan


class Sparse(Catalog):
    def relation(self, parts, inside=None):
        columns = (Column("k"), Column("a")) if parts[-1] == "known" else None
        return Relation("memory", "main", parts[-1], columns=columns)

    def destination(self, parts, kind, temporary):
        return Relation("memory", "main", parts[-1], kind)

    def stage(self, path):
        return Relation("", "", path, ObjectKind.STAGE, "file")

    def view_definition(self, view):
        return None

    def macros(self, parts):
        return ()

    def triggers(self, table):
        return ()

    def is_aggregate(self, function):
        return False

    def describe(self, query):
        return None


@pytest.mark.parametrize(
    ("dialect", "sql", "expected", "gaps"),
    [
        ("postgres", "CREATE TABLE r AS SELECT a, z FROM known, one", "a=known.a z=one.z", ""),
        ("postgres", "CREATE TABLE r AS SELECT one.y, z FROM one, two", "y=one.y", "AMBIGUOUS_COLUMN:z"),
        ("postgres", "CREATE TABLE r AS SELECT *, y + 1 AS z FROM one", "z=one.y", "UNKNOWN_COLUMNS"),
        (
            "postgres",
            "CREATE TABLE r (p) AS SELECT k FROM known JOIN (SELECT k FROM one) d USING (k)",
            "p=known.k",
            "",
        ),
        ("postgres", "SELECT upper(y) AS y, length(y) AS n INTO r FROM one", "y=one.y n=one.y", ""),
        ("postgres", "UPDATE r SET (x, y) = (SELECT k, a FROM known)", "x=known.k y=known.a", ""),
        ("postgres", "INSERT INTO r (x) SELECT e FROM one, LATERAL unnest(one.l) AS e", "x=one.l", ""),
        ("postgres", "INSERT INTO r SELECT a FROM known", "", "UNKNOWN_COLUMNS"),
        (
            "postgres",
            "WITH d AS (DELETE FROM one RETURNING y) INSERT INTO r (x) SELECT y FROM d",
            "x=one.y",
            "",
        ),
        (
            "bigquery",
            "CREATE TABLE r AS SELECT * EXCEPT (k) REPLACE (k AS a) FROM `p.d.known`",
            "a=known.k",
            "",
        ),
        ("bigquery", "CREATE TABLE r AS SELECT e.f, y FROM one, UNNEST(one.l) AS e", "f=one.l y=one.y", ""),
        (
            "bigquery",
            "CREATE TABLE r AS SELECT s.p FROM (SELECT STRUCT(k AS p, a AS q) AS s FROM known)",
            "p=known.k",
            "",
        ),
        (
            "spark",
            "CREATE TABLE r AS SELECT e, y FROM one LATERAL VIEW explode(l) v AS e",
            "e=one.l y=one.y",
            "",
        ),
        ("spark", "CREATE TABLE r AS SELECT transform(l, v -> v + y) AS x FROM one", "x=one.l x=one.y", ""),
        ("spark", "INSERT OVERWRITE TABLE known PARTITION (k = 1) SELECT y FROM one", "a=one.y", ""),
        (
            "spark",
            "MERGE INTO r USING known s ON r.k = s.k WHEN MATCHED THEN UPDATE SET *",
            "k=known.k a=known.a",
            "",
        ),
        (
            "snowflake",
            "CREATE TABLE r AS SELECT f.value AS x FROM known, LATERAL FLATTEN(input => a) f",
            "x=known.a",
            "",
        ),
        ("snowflake", "CREATE TABLE r AS SELECT iff(k > 0, a, 0) AS x FROM known", "x=known.k x=known.a", ""),
        ("postgres", "CREATE TABLE r AS SELECT g FROM known, generate_series(1, k) g", "g=known.k", ""),
        ("postgres", "CREATE TABLE r AS VALUES (1, (SELECT max(a) FROM known))", "column2=known.a", ""),
        ("snowflake", "CREATE TABLE r AS SELECT $2 + 1 AS x FROM known", "x=known.a", ""),
        ("snowflake", "CREATE TABLE r AS SELECT $2 AS x FROM one", "", "UNKNOWN_COLUMNS:x"),
        ("snowflake", "CREATE TABLE r AS SELECT $1 x, s.$2 y FROM @in/day s", "x=@day.$1 y=@day.$2", ""),
        (
            "sqlite",
            "WITH q (i, j) AS (SELECT k, 0 FROM known UNION SELECT 0, i FROM q UNION SELECT i, j FROM q) "
            "INSERT INTO r (x) SELECT j FROM q",
            "x=known.k",
            "",
        ),
        ("mysql", "UPDATE r JOIN known ON r.k = known.k SET r.x = known.a", "x=known.a", ""),
        (
            "duckdb",
            "CREATE TABLE r AS SELECT [v + a FOR v IN l] AS x FROM known, one",
            "x=known.a x=one.l",
            "",
        ),
        ("duckdb", "CREATE TABLE r AS SELECT max(COLUMNS('a')) FROM known", "a=known.a", ""),
        ("duckdb", "CREATE TABLE r AS UNPIVOT known ON a INTO NAME n VALUE v", "k=known.k v=known.a", ""),
        ("duckdb", "CREATE TABLE r AS PIVOT known ON k IN (1) USING sum(a)", "1=known.k 1=known.a", ""),
        ("duckdb", "CREATE TABLE r AS SELECT y FROM read_csv('x.csv', header = true)", "y=@x.csv.y", ""),
        ("postgres", "INSERT INTO r SELECT (", "", "UNPARSED_SQL"),
    ],
)
def test_dialect(dialect, sql, expected, gaps):
    lineage = plan(sql, Sparse(), dialect=dialect).lineage
    found = {f"{name}={source}" for name, sources in planning.columns(lineage).items() for source in sources}
    assert (found, planning.gaps(lineage)) == (set(expected.split()), set(gaps.split()))
