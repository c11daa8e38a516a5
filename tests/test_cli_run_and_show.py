"""`run`, `show` and the upkeep commands."""

import pytest
from click.testing import CliRunner

from lineage_db.cli import main

SCRIPT = """CREATE TABLE src(a INT, "größe" INT, k INT);
-- a comment; with a semicolon
CREATE TABLE mid AS SELECT a + "größe" AS x FROM src WHERE k > 0;
CREATE TABLE out AS SELECT x FROM mid"""


def cli(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-16-be", "\r")]
)
def test_a_script_runs_however_it_was_saved_and_show_draws_both_ways(folder, encoding, newline):
    (folder / "my script.SQL").write_bytes(SCRIPT.replace("\n", newline).encode(encoding))
    assert cli("run", "x.duckdb", "my script.SQL").exit_code == 0
    assert cli("show", "x.duckdb", "mid.x", "--indirect").output.splitlines() == [
        "mid.x",
        "",
        "Comes from",
        '├── src.a  (a + "größe")',
        '├── src.größe  (a + "größe")',
        "└── src.k  (filter)",
        "",
        "Feeds",
        "└── out.x",
    ]


def test_an_error_names_file_line_and_statement_and_earlier_work_stays(folder):
    (folder / "s.sql").write_text(SCRIPT + ";\n\n/* next */\nSELECT nope\nFROM src;\nDROP TABLE out")
    result = cli("run", "x.duckdb", "s.sql")
    assert result.exit_code == 1
    assert "s.sql:7: Binder Error" in result.output and "    SELECT nope\n    FROM src;" in result.output
    assert "└── out" in cli("show", "x.duckdb", "mid").output


def test_a_long_script_reports_progress(folder, monkeypatch):
    monkeypatch.setattr("lineage_db.cli.sql_scripts._QUIET_SECONDS", -1)
    (folder / "s.sql").write_text(SCRIPT)
    assert "[2/3] s.sql:3" in cli("run", "x.duckdb", "s.sql").output


def test_show_ends_cycles_and_marks_gaps(con):
    import pyarrow

    frame = pyarrow.table({"k": [1]})  # noqa: F841 (the SQL reads it)
    con.execute("CREATE TABLE t AS SELECT a, k FROM src, frame; INSERT INTO src(a) SELECT a FROM t").close()
    lines = cli("show", "shop.duckdb", "src").output.splitlines()
    assert lines[3:5] == ["└── t  [gap: IN_MEMORY_SOURCE]", "    └── src  (see above)"]


def test_the_upkeep_commands(con):
    con.execute("CREATE VIEW v AS FROM src; CREATE TABLE t AS FROM src; DROP TABLE t").close()
    assert cli("backfill", "shop.duckdb").output == "Derived the lineage of 1 view.\n"
    assert cli("vacuum", "shop.duckdb", "--keep-days", "1").output == "Removed 0 edges.\n"
    assert cli("vacuum", "shop.duckdb").output == "Removed 1 edge.\n"
    assert cli("remove", "shop.duckdb").exit_code == 1, "it asks first"
    assert cli("remove", "shop.duckdb", "--yes").exit_code == 0
    assert cli("show", "shop.duckdb", "t").exit_code == 1


def test_a_script_for_the_duckdb_cli_runs(folder):
    (folder / "my parts").mkdir()
    (folder / "my parts" / "src.sql").write_text(".mode csv\nCREATE TABLE src AS SELECT 'a\n.shell b' AS s")
    (folder / "all.sql").write_text(
        ".head on\n.bail on\n# it's a comment\n.print it's loading; wait\n.read 'my parts/src.sql'\n"
        "/* not this:\n.open other.duckdb\n*/\n"
        "CREATE TABLE t AS SELECT s\n  .upper() AS s FROM src; -- done\n"
        ".timer off\nSELECT nope;\n.quit\n"
    )
    result = cli("run", "x.duckdb", "all.sql")
    assert "all.sql:12: Binder Error" in result.output
    assert "src.s" in cli("show", "x.duckdb", "t.s").output


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (".import rows.csv t", "the DuckDB CLI's .import is not supported"),
        (".once out.csv", "the DuckDB CLI's .once is not supported"),
        (".bail off", "the DuckDB CLI's .bail is not supported"),
        (".quit", "the DuckDB CLI's .quit is not supported"),
        (".read s.sql", "s.sql is being read already"),
        (".read gone.sql", "there is no file gone.sql"),
        (".read two words.sql", ".read takes one file"),
    ],
)
def test_other_dot_commands_are_refused_before_anything_runs(folder, command, message):
    (folder / "s.sql").write_text(f"CREATE TABLE t(a INT);\n{command}\nDROP TABLE t;")
    result = cli("run", "x.duckdb", "s.sql")
    assert result.exit_code == 1 and f"s.sql:2: {message}" in result.output
    assert not (folder / "x.duckdb").exists()
