"""Statements, dialects and where schemas come from."""

import duckdb
import pytest

DDL = "CREATE TABLE s(x INT, y INT); CREATE TABLE t(a INT, b INT)"


@pytest.mark.parametrize(
    ("connection", "sql", "expected"),
    [
        ("postgres", "INSERT INTO t SELECT * FROM s", "a=s.x b=s.y"),
        (
            "postgres",
            "BEGIN; TRUNCATE t; INSERT INTO t (b) SELECT x FROM s WHERE 'a;b' <> ''; COMMIT;",
            "b=s.x",
        ),
        ("postgres", "UPDATE t SET a = s.y FROM s WHERE s.x = t.b", "a=s.y"),
        ("postgres", "UPDATE t SET a = b + 1", "a=t.b"),
        ("mssql", "UPDATE x SET x.a = s.y FROM t x JOIN s ON s.x = x.b", "a=s.y"),
        ("postgres", "ALTER TABLE t RENAME COLUMN a TO c", "c=t.a"),
        (
            "postgres",
            "CREATE TEMP TABLE m AS SELECT x + y AS z FROM s; INSERT INTO t (a) SELECT z FROM m",
            "a=s.x+s.y",
        ),
        (
            "postgres",
            "CREATE TEMP TABLE m (LIKE t); INSERT INTO m SELECT y, x FROM s; INSERT INTO t SELECT * FROM m",
            "a=s.y b=s.x",
        ),
        ("postgres", "COPY t (b) FROM '/d/f.csv' WITH (FORMAT csv)", "b=/d/f.csv.b"),
        ("redshift", "COPY t FROM 's3://b/k' IAM_ROLE 'r' CSV", "a=s3://b/k.a b=s3://b/k.b"),
        ("snowflake", "MERGE INTO t USING s ON a = x WHEN MATCHED THEN UPDATE SET b = y:f::int", "b=s.y"),
        (
            "snowflake",
            "COPY INTO t FROM @stage/dir FILE_FORMAT = (TYPE = CSV)",
            "a=@stage/dir.a b=@stage/dir.b",
        ),
        (
            "bigquery",
            "DECLARE d DATE; INSERT t (a) SELECT SAFE_CAST(x AS INT64) FROM `s` WHERE y = @p",
            "a=s.x",
        ),
        ("bigquery", "IF true THEN INSERT t VALUES (1, (SELECT max(y) FROM s)); END IF", "b=s.y"),
        ("postgres", "\\set x 1\n\\copy t (a) FROM 'f.csv'\nALTER TABLE t OWNER TO me", "a=f.csv.a"),
        ("mssql", "SELECT TOP 5 [x] INTO #m FROM [s]\nGO\nINSERT INTO t (a) SELECT x FROM #m", "a=s.x"),
        ("mysql", 'INSERT INTO `t` (a) SELECT IFNULL(x, "y") FROM s', "a=s.x"),
        ("mysql", "REPLACE INTO t (a) SELECT x FROM s", "a=s.x"),
        ("mysql", "LOAD DATA LOCAL INFILE '/d/f' INTO TABLE t", "a=/d/f.a b=/d/f.b"),
        ("hive", "INSERT OVERWRITE TABLE t PARTITION (b = 1) SELECT y FROM s", "a=s.y"),
        (
            "duckdb",
            "INSERT INTO t BY NAME SELECT p AS b FROM read_parquet('/d/f.parquet')",
            "b=/d/f.parquet.p",
        ),
        ("warehouse", "INSERT INTO T (A) SELECT `X` FROM S", "a=s.x"),
    ],
)
def test_statements_in_the_operators_dialect(scan, connection, sql, expected):
    found = scan({"a.sql": DDL, "dag.py": f"SQL(task_id='t', conn_id='{connection}_default', sql={sql!r})"})
    (target,) = found.jobs["t"].outputs
    assert (found.columns(target).lower(), found.codes) == (expected, [])


@pytest.mark.parametrize(
    ("dialect", "sql", "target"),
    [
        ("postgres", "CREATE MATERIALIZED VIEW v AS SELECT * FROM s", "v"),
        ("postgres", "WITH c AS (SELECT * FROM s) SELECT * INTO v FROM c", "v"),
        ("postgres", "COPY s TO '/d/f.csv'", "/d/f.csv"),
        ("postgres", "ALTER TABLE s RENAME TO v", "v"),
        ("postgres", "SET search_path TO mart; CREATE TABLE v AS SELECT * FROM public.s", "mart.v"),
        ("duckdb", "COPY (FROM s) TO 'f.parquet'", "f.parquet"),
        ("snowflake", "CREATE TABLE v CLONE s", "v"),
        ("snowflake", "COPY INTO @stage/out FROM (SELECT x, y FROM s)", "@stage/out"),
        ("redshift", "UNLOAD ('SELECT * FROM s WHERE x <> ''a''') TO 's3://b/k' IAM_ROLE 'r'", "s3://b/k"),
        (
            "bigquery",
            "EXPORT DATA OPTIONS (uri = 'gs://b/*.csv', format = 'CSV') AS SELECT * FROM s",
            "gs://b/*.csv",
        ),
        (
            "bigquery",
            "CREATE TABLE v PARTITION BY DATE(x) OPTIONS (description = 'd') AS SELECT * FROM s",
            "v",
        ),
    ],
)
def test_statements_that_make_a_copy(scan, dialect, sql, target):
    found = scan({"a.sql": sql, "b.sql": DDL}, dialect=dialect, schema="public")
    target = "public.v" if target == "v" else target
    assert (found.columns(target), found.codes) == ("x=public.s.x y=public.s.y", [])


def test_schemas_arrive_whatever_the_order_of_the_files(scan):
    files = {f"{n:03}.sql": f"CREATE TABLE t{n} AS SELECT * FROM t{n + 1}" for n in range(60)}
    found = scan(
        files
        | {
            "z1.sql": "CREATE TABLE t60(a INT, b INT)",
            "z2.sql": "ALTER TABLE t60 ADD c INT; ALTER TABLE t60 DROP COLUMN b",
        }
    )
    assert (found.columns("t0"), found.codes) == ("a=t1.a c=t1.c", [])


def test_definitions_that_disagree_decide_no_position(scan):
    found = scan({"a.sql": DDL, "b.sql": "CREATE TABLE t(b INT, a INT); INSERT INTO t SELECT x, y FROM s"})
    assert found.codes == ["W_OPAQUE_COLUMN"]
    assert "a=s.x" not in found.columns("t")


def test_schemas_from_a_database_file(scan, tmp_path):
    with duckdb.connect(tmp_path / "shop.duckdb") as con:
        con.execute(DDL)
    before = (tmp_path / "shop.duckdb").read_bytes()
    found = scan({"a.sql": "INSERT INTO shop.t SELECT * FROM main.s"}, database_file=tmp_path / "shop.duckdb")
    assert (found.columns("shop.main.t"), found.codes) == ("a=shop.main.s.x b=shop.main.s.y", [])
    assert (tmp_path / "shop.duckdb").read_bytes() == before


def test_an_ambiguous_column_is_a_diagnostic_and_no_guess(scan):
    found = scan({"a.sql": "SELECT 1;\n\n-- why\nCREATE TABLE t AS SELECT p.a, b FROM p JOIN q ON p.k = q.k"})
    assert (found.columns("t"), found.edges) == ("a=p.a", ["p>t", "q>t"])
    assert found.places == ["W_AMBIGUOUS_COLUMN a.sql:4"]


def test_a_column_that_a_job_writes_is_not_ambiguous(scan):
    found = scan(
        {
            "a.sql": "CREATE TABLE t AS SELECT b FROM p JOIN q USING (k); "
            "INSERT INTO q (k, b) SELECT 1, x FROM s"
        }
    )
    assert (found.columns("t"), found.codes) == ("b=q.b", [])


def test_a_star_over_unknown_columns_carries_those_that_others_name(scan):
    found = scan(
        {
            "a.sql": "CREATE TABLE t AS SELECT * EXCLUDE (z), x + 1 AS n FROM s; "
            "CREATE TABLE u AS SELECT y, n FROM t"
        }
    )
    assert found.columns("t") == "n=s.x x=s.x y=~s.y"
    assert found.places == ["W_SQL_WILDCARD a.sql:1"]


def test_an_insert_by_position_into_an_unknown_table_is_a_marked_guess(scan):
    found = scan({"a.sql": "INSERT INTO t SELECT x, y + 1 AS z FROM s"})
    assert (found.columns("t"), found.codes) == ("x=~s.x z=~s.y", ["W_OPAQUE_COLUMN"])


@pytest.mark.parametrize(
    ("sql", "code"),
    [
        ("INSERT INTO t (a, b) SELECT x FROM s", "W_SQL_ARITY"),
        ("INSERT INTO t (a) SELECT nope FROM s", "W_UNKNOWN_COLUMN"),
        ("INSERT INTO t (a, b) SELECT * FROM elsewhere", "W_SQL_WILDCARD"),
        ("INSERT INTO t SELEKT (", "W_SQL_NOT_PARSED"),
        ("MERGE INTO new USING s ON new.k = s.x WHEN NOT MATCHED THEN INSERT *", "W_SQL_WILDCARD"),
        ("CALL refresh_all()", "W_SQL_NOT_TRACED"),
    ],
)
def test_a_statement_that_cannot_be_traced_is_reported_and_the_next_is_traced(scan, sql, code):
    found = scan({"a.sql": f"{DDL};\n{sql};\nCREATE TABLE u AS SELECT x FROM s"})
    assert (set(found.places), found.columns("u")) == ({f"{code} a.sql:2"}, "x=s.x")


def test_bare_names_are_completed(scan):
    sql = "CREATE TABLE t AS SELECT s.x, u.y FROM raw.s, other.raw.u"
    found = scan({"a.sql": sql}, service="My Service", database="db", schema="public", namespace="prod")
    assert found.columns("My Service.db.public.t") == "x=My Service.db.raw.s.x y=My Service.other.raw.u.y"
    assert found.weave.namespace == "prod"


@pytest.mark.parametrize("sql", ["SET @top = (SELECT max(x) FROM s)", "SELECT @top = max(x) FROM s"])
def test_a_variable_that_a_query_fills_is_reported(scan, sql):
    assert scan({"job.sql": sql}).codes == ["W_SQL_NOT_TRACED"]
