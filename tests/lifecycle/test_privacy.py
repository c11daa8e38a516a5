"""What never reaches the history, the journal or a warning."""

import lzma
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner
from support import gaps, up

import lineage_db
from lineage_db.cli import main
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


PEPPERED = "sha256((email || 'hunter2'))"


@pytest.mark.parametrize("mode", ["blank", "none"])
def test_an_expression_with_no_alias_is_stored_without_its_literals_and_still_joins(folder, mode):
    with lineage_db.connect("x.duckdb", statement_text=mode) as con:
        con.execute("CREATE TABLE s(email TEXT, nick TEXT)")
        con.execute("CREATE TABLE t AS SELECT sha256(email || 'hunter2'), sha256(nick || 'hunter2b') FROM s")
        con.execute("CREATE VIEW v AS FROM t; CREATE VIEW w AS SELECT nick || 'hunter2' FROM s")
        con.execute(f'CREATE TABLE u AS SELECT "{PEPPERED}" AS hashed FROM v')
        assert "hunter2" not in everything_stored(con)
    with lineage_db.connect("x.duckdb") as con:  # which would keep literals
        con.execute("CREATE TABLE later AS SELECT x FROM t AS _(x); ALTER TABLE s ADD more INT")
        for name, steps in (("u.hashed", 3), ("later.x", 2), (f't."{PEPPERED}"', 1)):
            chain = up(con, name, "COLUMN")
            assert len(chain) == steps and chain[0].startswith("s.email>t.sha256((email || ?))#")
        assert gaps(con) == []
        assert "hunter2" not in str(con.execute("FROM system_history.lineage_nodes").fetchall())


def test_an_expression_is_judged_by_the_column_that_it_fills(con):
    con.execute("CREATE TABLE t AS SELECT a || 'hunter2' AS password, b || 'kept' AS other FROM src")
    con.execute("INSERT INTO t SELECT 'hunter2', c FROM src; INSERT INTO t SELECT 'hunter2b', c FROM src")
    con.execute(
        "CREATE VIEW v AS WITH c AS (SELECT a || 'hunter2' AS token FROM src) SELECT token AS x FROM c"
    )
    con.lineage.flush()
    con.execute("ALTER TABLE src ADD d INT")  # so that the view is derived again
    stored = everything_stored(con)
    assert "hunter2" not in stored and "b || 'kept'" in stored


def released_history():
    fixture = Path(__file__).parent.parent / "history" / "formats" / "format_1_secrets.duckdb.xz"
    Path("shop.duckdb").write_bytes(lzma.decompress(fixture.read_bytes()))


def test_an_upgrade_cleans_what_a_released_history_holds(folder):
    released_history()
    with duckdb.connect("shop.duckdb", read_only=True) as plain:
        for table in ("unresolved", "nodes", "facets", "jobs"):
            assert "hunter2" in str(plain.execute(f"FROM system_history.lineage_{table}").fetchall())
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE later AS SELECT x FROM unnamed AS _(x)")
        stored = everything_stored(con)
        assert "hunter2" not in stored and "(email || 'pepper')" in stored
        assert up(con, "logins.password", "COLUMN") == ["people.email>logins.password"]
        assert len(up(con, "later.x", "COLUMN")) == 2
        assert "OUTSIDE_CHANGE" not in str(gaps(con))


def test_an_upgrade_blanks_column_names_where_no_text_was_kept(folder):
    released_history()
    with duckdb.connect("shop.duckdb") as plain:
        plain.execute("UPDATE system_history.lineage_unresolved SET query_text = NULL")
    with lineage_db.connect("shop.duckdb") as con:
        assert len(up(con, "unnamed.\"(email || 'pepper')\"", "COLUMN")) == 1
        assert "pepper" not in str(con.execute("FROM system_history.lineage_nodes").fetchall())


@pytest.mark.parametrize(
    "script",
    ['FROM "a\x1b]0;title\x07b"', "SELECT 'hunter2'::INT AS password, '\x1b[2J'", ".open \x1b[2J\n.\x9b2J"],
)
def test_a_commands_error_holds_no_secret_and_no_terminal_escape(folder, script):
    Path("s\x1bc.sql").write_text(script)
    result = CliRunner().invoke(main, ["run", "x.duckdb", "s\x1bc.sql"], color=True)
    assert result.exit_code == 1 and "\\x1b" in result.output and "hunter2" not in result.output
    assert result.output.replace("\n", "").isprintable()


def test_a_secret_is_followed_into_macros(con):
    con.execute(
        """CREATE MACRO named(v, salt) AS v || salt; CREATE MACRO hashed(v, k) AS sha256(k || v);
        CREATE MACRO nested(v, w) AS hashed(v, w); CREATE MACRO labelled(v, label) AS label || v;
        CREATE TABLE users(token TEXT); CREATE MACRO holders(t) AS TABLE FROM users WHERE token = t;
        CREATE TABLE t(x TEXT)"""
    )
    for secret in ("", "hunter2"):  # the second must not get the plan of the first
        con.execute(f"INSERT INTO t SELECT named(a, '{secret}') FROM src")
    con.execute("CREATE TABLE u AS SELECT labelled(a, 'kept') AS x FROM src WHERE nested(b, 'hunter2') > ''")
    con.execute("CREATE VIEW v AS SELECT hashed(a, 'hunter2') AS x FROM src, holders('hunter2b')")
    con.execute("COPY (SELECT named(a, 'hunter2') FROM src) TO 'out.csv'")
    assert "hunter2" not in everything_stored(con)
    con.execute("ALTER TABLE src ADD d INT")  # so that the view is derived again
    stored = everything_stored(con)
    assert "hunter2" not in stored and "labelled(a, 'kept')" in stored


def test_a_pivot_on_a_secret_gives_no_column_its_name(con):
    con.execute("CREATE TABLE calls(token TEXT, day INT, n INT)")
    con.execute("CREATE TABLE t AS PIVOT calls ON token IN ('hunter2') USING sum(n) AS total GROUP BY day")
    assert "hunter2" not in everything_stored(con)
    con.execute("CREATE TABLE u AS SELECT x FROM t AS _(day, x)")
    assert [edge[:6] for edge in up(con, "u.x", "COLUMN")] == ["calls.", "calls.", "t.***#"]
    assert (len(up(con, "t.hunter2_total", "COLUMN")), gaps(con)) == (2, [])


@pytest.mark.parametrize(("mode", "column"), [("full", "token"), ("none", "kind")])
def test_the_values_of_an_enum_are_literals(folder, mode, column):
    with lineage_db.connect("x.duckdb", statement_text=mode) as con:
        con.execute(f"CREATE TABLE s({column} TEXT); CREATE TYPE known AS ENUM ('hunter2')")
        con.execute(f"CREATE TABLE t AS SELECT {column}::ENUM('hunter2', 'b') AS x FROM s")
        con.execute(f"CREATE TABLE u AS SELECT {column}::known AS {column} FROM s; CREATE VIEW v AS FROM u")
        assert "hunter2" not in everything_stored(con)
    with duckdb.connect("x.duckdb") as plain:  # so that its columns are compared
        plain.execute("ALTER TABLE t ALTER x SET DEFAULT NULL; ALTER TABLE t ALTER x SET NOT NULL")
    with lineage_db.connect("x.duckdb") as con:
        assert gaps(con) == []
