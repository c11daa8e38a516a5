"""What every command owes its user."""

import codecs
import csv
import io
import json
import os
import re
import shutil
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner
from support import ROOT

import lineage_db
from lineage_db.cli import main

pytestmark = pytest.mark.slow

COMMANDS = main.list_commands(click.Context(main))
ODD = '=1+1,"\n\x1b[31mé'


def run(*arguments, **options):
    return CliRunner().invoke(main, arguments, catch_exceptions=False, prog_name="lineage-db", **options)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    path = tmp_path_factory.mktemp("cli") / "shop.duckdb"
    with lineage_db.connect(path) as con:
        con.execute("CREATE TABLE orders(amount INT)")
        con.execute(
            f'CREATE TABLE report AS SELECT amount AS "{ODD.replace(chr(34), chr(34) * 2)}" FROM orders'
        )
        con.execute("INSERT INTO orders VALUES (1)")
    return path


@pytest.fixture
def shop(built, folder):
    shutil.copy(built, folder)
    return "shop.duckdb"


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_an_example_in_its_help_and_a_place_in_the_docs(name):
    result = run(name, "-h")
    assert result.exit_code == 0
    assert re.search(rf"Examples?:\n(?:.+\n)*?.*lineage-db {name}\b", result.output)
    assert f"| `{name}" in (ROOT / "docs" / "cli.md").read_text(encoding="utf-8")


def test_the_docs_list_no_command_that_is_gone():
    listed = re.findall(
        r"^\| `([a-z]+)\b", (ROOT / "docs" / "cli.md").read_text(encoding="utf-8"), re.MULTILINE
    )
    assert sorted(set(listed)) == COMMANDS


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("impct", 2, "Did you mean impact?"),
        ("impact shop.duckdb ordrs", 1, "Did you mean orders?"),
        ("show shop.duckdb order.amuont", 1, "Did you mean orders.amount?"),
        ("impact shop.duckbd orders", 1, "there is no file shop.duckbd. Did you mean shop.duckdb?"),
        ("tag none.duckdb orders pii", 1, "there is no file none.duckdb"),
        ("stale shop.duckdb --json --csv", 2, "exclude each other"),
        ("changes shop.duckdb --since soon", 2, "neither an ISO date"),
        ("check shop.duckdb none.sql", 2, "does not exist"),
        ("unused shop.duckdb", 1, "Error: no reads are recorded"),
    ],
)
def test_a_mistake_gets_a_plain_message_and_makes_no_file(shop, folder, arguments, code, message):
    result = run(*arguments.split())
    assert (result.exit_code, result.stdout, os.listdir(folder)) == (code, "", [shop])
    assert message in result.stderr


def test_a_file_that_another_process_holds(shop):
    code = "import duckdb, sys; con = duckdb.connect('shop.duckdb'); print(flush=True); sys.stdin.read()"
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        result = run("stale", shop)
    assert (result.exit_code, result.stderr) == (
        1,
        "Error: another process has shop.duckdb open; try again when it is done\n",
    )


def test_a_name_stays_text_in_each_style_and_the_file_is_not_changed(shop, folder):
    before = (folder / shop).read_bytes()
    table, as_json, as_csv = (
        run("impact", shop, "orders.amount", *flag) for flag in ([], ["--json"], ["--csv"])
    )
    assert len(table.stdout.splitlines()) == 3
    assert "\\x1b[31m" in table.stdout and "\x1b" not in table.stdout
    assert [row["column_name"] for row in json.loads(as_json.stdout)] == [None, ODD]
    rows = list(csv.DictReader(io.StringIO(as_csv.stdout_bytes.decode(), newline="")))
    assert [row["column_name"] for row in rows] == ["", f"'{ODD}"]
    assert json.loads(rows[0]["path"]) == ["shop.main.orders", "shop.main.report"]
    assert (folder / shop).read_bytes() == before


def test_colour_is_for_a_terminal_that_wants_it(shop):
    assert "\x1b[" in run("stale", shop, color=True).stdout
    refused = run("stale", shop, "--exit-code", color=True, env={"NO_COLOR": "1"})
    assert (refused.exit_code, "\x1b[" in refused.stdout) == (1, False)


def test_tab_completes_columns(shop):
    assert "_LINEAGE_DB_COMPLETE=zsh_complete" in run("completion", "zsh").stdout
    words = "lineage-db impact shop.duckdb orders.a"
    result = run(env={"_LINEAGE_DB_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": "3"})
    assert result.stdout == "plain,orders.amount\n"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: text.encode("utf-16-be"),
    ],
    ids=["BOM and CRLF", "UTF-16", "UTF-16 without a mark"],
)
def test_scripts_work_as_people_save_them(folder, save):
    (folder / "a b.sql").write_bytes(save("-- é;\nCREATE TABLE é(a INT);\n\nSELECT b FROM é"))
    result = run("run", "new.duckdb", "a b.sql")
    assert (result.exit_code, result.stderr.split(": ")[1]) == (1, "a b.sql:4")
    assert 'column "b"' in result.stderr


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize("address", ["postgres://me:sesame@db/shop", "host=db password=sesame"])
def test_an_error_repeats_no_password(shop, folder, command, address):
    (folder / "bad.sql").write_text(f"CREATE TABLE t AS SELECT CAST('{address}' AS INT) AS a")
    result = run(command, shop, "bad.sql")
    assert result.exit_code == 1
    assert "convert" in result.output
    assert "sesame" not in result.output


def test_a_data_file_is_not_taken_for_a_database(folder):
    (folder / "rows.csv").write_text("a,b\n1,2\n")
    (folder / "make.sql").write_text("CREATE TABLE t AS FROM rows")
    result = run("run", "rows.csv", "make.sql")
    assert (result.exit_code, result.output) == (1, "Error: rows.csv is not a database file\n")


@pytest.mark.parametrize(("ending", "code"), [("", 1), ("COMMIT", 0), ("ROLLBACK", 0)])
def test_a_transaction_left_open_is_a_failure(shop, folder, ending, code):
    (folder / "make.sql").write_text(f"BEGIN; CREATE TABLE t AS FROM orders; {ending}")
    result = run("run", shop, "make.sql")
    assert (result.exit_code, "make.sql:1: this transaction" in result.output) == (code, bool(code))


def test_ingest_with_nothing_to_load_creates_no_database(folder):
    assert run("ingest", "typo.duckdb").exit_code == 1
    assert not (folder / "typo.duckdb").exists()
