"""`lineage-db diff` of two databases."""

import shutil

import pytest
from click.testing import CliRunner

import lineage_db
from lineage_db.cli import main

pytestmark = pytest.mark.slow

PIPELINE = """
CREATE TABLE orders(id INT, cents INT, state TEXT);
CREATE TABLE paid AS WITH o AS (SELECT *, cents / 100 AS euros FROM orders)
SELECT id, round(euros) AS amount, 'web' AS shop FROM o WHERE state = 'paid';
COPY paid TO '{folder}/paid.csv';
"""


def build(folder, name, *edits):
    script = PIPELINE.format(folder=folder)
    for old, new in edits:
        script = script.replace(old, new)
    folder.mkdir()
    with lineage_db.connect(folder / name) as con:
        con.execute(script)
    return str(folder / name)


def diff(old, new):
    result = CliRunner().invoke(main, ["diff", old, new, "--exit-code"], catch_exceptions=False)
    assert result.exit_code == (result.output != "no differences\n")
    return [line.partition(":")[0] for line in result.output.splitlines()]


def test_two_environments_differ_only_in_what_was_edited(folder):
    production = build(folder / "a", "prod.duckdb")
    assert diff(production, build(folder / "b", "dev.duckdb")) == ["no differences"]
    assert diff(production, shutil.copy(production, "copy.duckdb")) == ["no differences"]
    edits = (
        ("/ 100", "/ 1000"),
        ("'web'", "'app'"),
        ("state = ", "state <> "),
        ("state TEXT", "state TEXT, note TEXT"),
    )
    assert diff(production, build(folder / "c", "dev.duckdb", *edits)) == [
        "+ field main.orders.note",
        "~ field main.paid.shop",
        "~ column main.orders.cents -> main.paid.amount",
        "~ rows main.paid",
    ]
