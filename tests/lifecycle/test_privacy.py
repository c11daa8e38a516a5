"""What never reaches the history, the journal or a warning."""

from pathlib import Path

import duckdb
import pytest
from support import gaps, up

import lineage_db
from lineage_db.text.redact import scrub, without_credentials


def everything_stored(con):
    journal = b"".join(path.read_bytes() for path in Path().glob("*.lineage")).decode()
    con.lineage.flush()
    tables = con.execute(
        "SELECT table_name FROM duckdb_tables() WHERE schema_name = 'system_history'"
    ).fetchall()
    return journal + str([con.execute(f"FROM system_history.{name}").fetchall() for (name,) in tables])


def test_secrets_and_parameters_are_never_stored(con):
    con.execute("CREATE TABLE t AS SELECT a, ? AS p FROM src", ["hunter2"])
    con.execute("CREATE SECRET s (TYPE http, BEARER_TOKEN 'hunter2')")
    con.execute("PREPARE p AS INSERT INTO t SELECT b, $1 FROM src; EXECUTE p('hunter2')")
    con.execute("INSERT INTO t VALUES (1, 'hunter2'); UPDATE t SET p = 'hunter2' WHERE a = 1")
    con.execute("INSERT INTO t SELECT c, 'https://me:hunter2@example.com/x?sig=hunter2' || c FROM src")
    con.execute("ALTER TABLE t ADD password TEXT; UPDATE t SET password = 'hunter2' FROM src WHERE t.a = b")
    stored = everything_stored(con)
    assert "https://example.com/x" in stored and "hunter2" not in stored


@pytest.mark.parametrize(
    ("mode", "text", "expression"),
    [
        (
            "full",
            "CREATE TABLE t AS /* private */ SELECT a + 41 AS x FROM src WHERE 'private' > ''",
            "a + 41",
        ),
        ("blank", "CREATE TABLE t AS  SELECT a + ? AS x FROM src WHERE ? > ?", "a + ?"),
        ("none", None, None),
    ],
)
def test_how_much_text_is_kept(folder, mode, text, expression):
    with lineage_db.connect("x.duckdb", statement_text=mode) as con:
        con.execute("CREATE TABLE src(a INT)")
        con.execute("CREATE TABLE t AS /* private */ SELECT a + 41 AS x FROM src WHERE 'private' > ''")
        con.execute("CREATE VIEW v AS SELECT a || 'private' AS x FROM src; ALTER TABLE src ADD b INT")
        assert ("private" in everything_stored(con)) == (mode == "full")
        sql = "SELECT process->>'query_text', expression FROM trace_lineage('t.x', 'UPSTREAM')"
        assert con.execute(sql).fetchall() == [(text, expression)]


def test_an_unknown_mode_is_refused_before_a_file_is_made(folder):
    with pytest.raises(ValueError, match="full, blank, none"):
        lineage_db.connect("x.duckdb", statement_text="some")
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_csv('s3://AKIA:hun/ter2@bucket/x.csv')",
        "FROM 's3://bucket/x.csv?s3_secret_access_key=hunter2'",
        'FROM "https://example.com/x.csv?X-Amz-Signature=hunter2"',
        "FROM postgres_scan('host=db user=me password=hunter2', 'public', 't')",
        "FROM odbc_query('Server=db;Pwd=hunter2', 'SELECT 1')",
        "FROM read_parquet('x', encryption_config = {footer_key_value: 'hunter2'})",
        "COPY t TO 'x' (ENCRYPTION_CONFIG {'footer_key_value': 'hunter2'})",
        "FROM f(token := $$hunter2$$) -- see postgresql://me:hunter2@db/x",
        "FROM f('postgresql://me:p@ss@hunter2@db/x')",
    ],
)
def test_credentials_are_scrubbed_from_text(sql):
    assert "ter2" not in scrub(sql)


@pytest.mark.parametrize(
    "address",
    [
        "s3://bucket/part-?.csv",
        "abfss://container@account.dfs.core.windows.net/x",
        "s3://b/me@home/x",
        "/a/b?c=d",
    ],
)
def test_an_address_without_credentials_is_left_alone(address):
    assert without_credentials(address) == address


def attach_encrypted(con):
    con.execute("SET force_mbedtls_unsafe = true; ATTACH 'vault.duckdb' (ENCRYPTION_KEY 'hunter2')")


def test_a_plain_history_learns_nothing_of_an_encrypted_database(con):
    attach_encrypted(con)
    con.execute(
        "CREATE TABLE vault.salaries AS SELECT a AS bonus FROM src; ALTER TABLE vault.salaries ADD raise INT"
    )
    con.execute("CREATE TEMP TABLE w AS FROM vault.salaries")
    con.execute("CREATE TABLE t AS SELECT bonus + b AS x FROM vault.salaries, src")
    stored = everything_stored(con)
    assert [word for word in ("salaries", "bonus", "raise", "hunter2") if word in stored] == []
    assert up(con, "t.x", "COLUMN") == ["src.b>t.x"]
    assert gaps(con) == [("ENCRYPTED_DATABASE", "src"), ("ENCRYPTED_DATABASE", "t")]


def test_an_encrypted_history_has_no_journal(folder):
    with duckdb.connect() as con:
        attach_encrypted(con)
        lineage_db.wrap(con, history="vault.duckdb")
        con.execute("USE vault; CREATE TABLE salaries(bonus INT); CREATE TABLE t AS FROM salaries")
        assert [path.name for path in folder.iterdir() if b"salaries" in path.read_bytes()] == []
        assert up(con, "t") == ["salaries>t"]
