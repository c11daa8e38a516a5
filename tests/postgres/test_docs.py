"""The examples of docs/shared-history.md, which need a server."""

import re
import shlex

from click.testing import CliRunner
from support import ROOT, up

import lineage_db
from lineage_db.cli import main


def test_examples_run_and_print_what_is_shown(url, monkeypatch, capsys):
    page = (ROOT / "docs" / "shared-history.md").read_text(encoding="utf-8")
    blocks = dict(re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE a(x INT); CREATE TABLE b AS FROM a")
    monkeypatch.setenv("LINEAGE_DB_HISTORY", url)
    exec(blocks["python"], {})
    assert capsys.readouterr().out == blocks["text"]
    assert CliRunner().invoke(main, shlex.split(blocks["console"])[2:]).exit_code == 0
    with lineage_db.connect() as con:
        assert up(con, "shop.b") == ["a>b"]
