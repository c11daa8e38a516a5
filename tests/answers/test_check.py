"""`lineage-db check`."""

import json
import os
import shutil

import duckdb
import pytest
from click.testing import CliRunner

import lineage_db
from lineage_db.cli import main

pytestmark = pytest.mark.slow

PIPELINE = """
CREATE TABLE people(id INT, email VARCHAR, age INT, idle INT);
CREATE MACRO twice(x) AS 2 * x;
CREATE VIEW adults AS SELECT twice(id) AS id FROM people WHERE age > 17;
CREATE TABLE mail AS SELECT md5(email) AS h FROM people;
CREATE TABLE sent AS FROM mail;
"""


def build(path, **options):
    with lineage_db.connect(path, **options) as con:
        con.execute(PIPELINE)
        con.lineage.tag("people.email", "pii")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    path = tmp_path_factory.mktemp("check") / "d.duckdb"
    build(path)
    return path


def check(folder, script, *options):
    """The findings as (finding, line, subject), after making sure that no file has changed."""
    (folder / "m.sql").write_text(script)
    before = {name: (folder / name).read_bytes() for name in os.listdir(folder)}
    result = CliRunner().invoke(
        main, ["check", "d.duckdb", "m.sql", "--json", *options], catch_exceptions=False
    )
    assert {name: (folder / name).read_bytes() for name in os.listdir(folder)} == before
    rows = json.loads(result.stdout)
    assert result.exit_code == any(row["finding"] == "BREAK" for row in rows)
    return [
        (
            row["finding"],
            row["at"] and int(row["at"].removeprefix("m.sql:")),
            os.path.basename(row["object_name"] or "").removeprefix("d.main."),
        )
        for row in rows
    ]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        pytest.param(
            "ALTER TABLE people DROP idle;\nALTER TABLE people DROP age;\n"
            "ALTER TABLE mail ALTER h TYPE BLOB;\nALTER TABLE people RENAME email TO address",
            [("BREAK", 2, "adults"), ("BREAK", 3, "sent"), ("BREAK", 4, "mail")],
            id="columns",
        ),
        pytest.param(
            "ALTER TABLE mail RENAME TO post;\nDROP MACRO twice",
            [("BREAK", 1, "sent"), ("BREAK", None, "adults")],
            id="a table and a macro",
        ),
        pytest.param(
            "CREATE OR REPLACE VIEW adults AS SELECT id FROM people;\nALTER TABLE people DROP age;\n"
            "ALTER TABLE mail RENAME h TO k;\nCREATE OR REPLACE TABLE sent AS SELECT k AS h FROM mail;\n"
            "TRUNCATE mail; BEGIN; DROP TABLE people; ROLLBACK",
            [],
            id="readers mended",
        ),
        pytest.param(
            "SELECT 1;\nINSERT INTO mail SELECT nothing FROM people",
            [("BREAK", 2, "")],
            id="a statement fails",
        ),
        pytest.param(
            "INSERT INTO mail SELECT email FROM people;\nCOPY (SELECT email FROM people) TO 'out.csv';\n"
            "EXPORT DATABASE 'dump'",
            [("TAG", 1, "mail"), ("TAG", 2, "out.csv"), ("NOTE", 3, ""), ("TAG", None, "sent")],
            id="tags spread and no file is written",
        ),
    ],
)
def test_findings(built, folder, script, expected):
    shutil.copy(built, folder)
    assert check(folder, script) == expected


def test_views_are_checked_without_a_history_and_an_attached_file_is_not_written(folder):
    with duckdb.connect("d.duckdb") as plain:
        plain.execute(
            f"{PIPELINE} CREATE TABLE gone(a INT); CREATE VIEW broken AS FROM gone; DROP TABLE gone"
        )
        plain.execute("ATTACH 'side.duckdb'")
    assert check(folder, "DROP TABLE people") == [("BREAK", 1, "adults"), ("NOTE", None, "broken")]
    assert check(folder, "ATTACH 'side.duckdb';\nCREATE TABLE side.t(a INT)")[0] == ("NOTE", 2, "")


@pytest.mark.parametrize("attach", ["'archive.duckdb'", "'new.db' AS archive"])
def test_a_database_that_the_script_would_create_is_no_break_and_is_not_created(folder, attach):
    build("d.duckdb")
    assert check(folder, f"ATTACH {attach};\nCREATE TABLE archive.t AS FROM people") == [("NOTE", 1, "")]
    assert not [*folder.glob("archive*"), *folder.glob("new*")]


@pytest.mark.parametrize("typo", ["DORP TABLE people", "SELECT FROM WHERE"])
def test_a_statement_that_is_skipped_must_still_parse(folder, typo):
    build("d.duckdb")
    assert check(folder, f"SELECT 1;\n{typo}") == [("BREAK", 2, "")]


def test_a_file_of_queries_is_not_checked_and_strict_fails_on_that(built, folder):
    shutil.copy(built, folder)
    assert check(folder, "-- a model\nSELECT nothing FROM people") == [("NOTE", 2, "")]
    result = CliRunner().invoke(main, ["check", "d.duckdb", "m.sql", "--strict"])
    assert result.exit_code == 1
    assert "nothing was checked" in result.output and "Nothing recorded would break" not in result.output


def test_unknown_sources_are_counted_and_fail_a_strict_check(folder):
    with duckdb.connect("d.duckdb") as plain:
        plain.execute("CREATE TABLE a AS SELECT 1 x; CREATE TABLE b AS FROM a")
    assert check(folder, "DROP TABLE a") == []
    result = CliRunner().invoke(main, ["check", "d.duckdb", "m.sql", "--strict"])
    assert result.exit_code == 1 and "2 objects have unknown sources" in result.output


def test_a_possible_edge_is_a_note(folder):
    with lineage_db.connect("d.duckdb") as con:
        con.execute("CREATE TABLE people AS SELECT 'a' email, 1 id; CREATE TABLE copy(who TEXT)")
        con.executemany("INSERT INTO copy VALUES (?)", con.execute("SELECT email FROM people").fetchall() * 2)
    assert check(folder, "DROP TABLE people") == [("NOTE", 1, "copy")]


def test_a_change_to_another_database_makes_no_false_break(folder):
    with lineage_db.connect("d.duckdb") as con:
        con.execute("ATTACH 'side.duckdb'; CREATE TABLE side.t(a INT); CREATE TABLE u AS FROM side.t")
    assert check(folder, "ALTER TABLE side.t ADD b INT") == [("NOTE", 1, "")]
    script = """ATTACH 'side.duckdb'; BEGIN; CREATE TABLE kept(a INT);
        ALTER TABLE side.t ADD b INT;
        CREATE TABLE v AS SELECT b FROM side.t;
        INSERT INTO kept FROM u; COMMIT;
        INSERT INTO u SELECT nothing FROM kept"""
    assert check(folder, script) == [("BREAK", 5, ""), ("NOTE", 2, ""), ("NOTE", 3, "")]


def test_a_missing_file_is_a_break_unless_the_script_writes_it(built, folder):
    shutil.copy(built, folder)
    read = "CREATE TABLE back AS FROM 'ids.csv'"
    assert check(folder, read) == [("BREAK", 1, "")]
    assert check(folder, f"COPY (SELECT id FROM people) TO 'ids.csv';\n{read}") == [("NOTE", 2, "")]


def test_a_history_kept_elsewhere(folder):
    build("d.duckdb", history="h.duckdb")
    script = "CREATE TABLE leak AS SELECT email FROM people;\nDROP TABLE mail"
    assert check(folder, script, "--history", "h.duckdb") == [("TAG", 1, "leak"), ("BREAK", 2, "sent")]
