import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from lineage_db.cli import main

pytestmark = pytest.mark.slow


def test_a_file_gets_the_same_bytes_and_the_database_stays_as_it_was(shop, export, folder):
    before = Path(shop).read_bytes()
    printed = export(shop, "--to", "mermaid").stdout_bytes
    assert export(shop, "--to", "MERMAID", "-o", "my graph.mmd").output == ""
    assert (folder / "my graph.mmd").read_bytes() == printed
    assert printed.startswith(b"flowchart LR\n")
    assert Path(shop).read_bytes() == before


def test_a_column_is_drawn_with_only_the_columns_on_its_path(shop, export):
    drawn = export(shop, "daily_sales.revenue", "--to", "mermaid", "--depth", "1").stdout
    assert [line.split('"')[1] for line in drawn.splitlines() if '"' in line] == [
        "shop.main.daily_sales",
        "revenue",
        "shop.main.order_lines",
        "amount",
    ]


def test_html_is_the_explorers_page(shop, export):
    page = export(shop, "daily_sales", "--to", "html").stdout
    assert page.lower().startswith("<!doctype html")


def test_a_scan_stands_in_for_a_database(export, folder):
    (folder / "job.py").write_text(
        "import duckdb\nduckdb.connect('x.duckdb').execute('CREATE TABLE clean AS SELECT a FROM raw')\n"
    )
    assert CliRunner().invoke(main, ["scan", "job.py", "-o", "job.weave.json"]).exit_code == 0
    result = export("job.weave.json", "--to", "mermaid")
    assert '-.->|"inferred' in result.stdout
    assert result.stderr == ""
    assert sorted(os.listdir()) == ["job.py", "job.weave.json"]


@pytest.mark.parametrize(
    ("arguments", "exit_code", "message"),
    [
        ("none.duckdb --to dot", 1, "there is no file none.duckdb"),
        ("none.weave.json --to dot", 1, "none.weave.json"),
        ("DB nothing --to dot -o old.dot", 1, '"nothing"'),
        ("DB --to dot -o DB", 2, "would overwrite"),
        ("DB --to dot --send", 2, "--send does not go with --to dot"),
        ("DB --to dot --depth 1", 2, "needs a NAME"),
        ("DB --to openmetadata --service duck", 2, "needs --url"),
        ("DB --to openmetadata --dry-run", 1, "no --service is given for the database shop"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_lost(shop, export, folder, arguments, exit_code, message):
    (folder / "old.dot").write_text("kept")
    result = export(*(shop if each == "DB" else each for each in arguments.split()))
    assert result.exit_code == exit_code
    assert message in result.stderr
    assert {path.name: path.read_text() for path in folder.iterdir()} == {"old.dot": "kept"}


def test_sending_without_the_extra_names_it(shop, export, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("lineage_db.exports.live")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.delitem(sys.modules, "lineage_db.exports.openlineage.sender", raising=False)
    monkeypatch.setitem(sys.modules, "openlineage.client", None)
    result = export(shop, "--to", "openlineage", "--send")
    assert (result.exit_code, "install lineage-db[openlineage]" in result.stderr) == (1, True)
