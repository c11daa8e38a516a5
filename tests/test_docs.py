"""Runs the examples in the README and in docs/.

The blocks of a page run in order, in a fresh folder with a copy of examples/:

- `python` blocks share one namespace;
- `sql` blocks run on shop.duckdb, which holds the shop pipeline;
- in `console` blocks, each `$ lineage-db ...` must exit 0 (or 1, if the line ends in `# exits 1`) and print
  the lines shown below it. A line `...` stands for any lines.

A `text` block right after a `python` or `sql` block is what that must print (for SQL: the last result as a
DuckDB box). Other languages, `sh` among them, and blocks after a line `<!-- not run: why -->`, are not run.
"""

import contextlib
import io
import re
import shlex

import pytest
from click.testing import CliRunner
from support import ROOT, copy_examples

import lineage_db
from lineage_db.cli import main

pytestmark = pytest.mark.slow

BLOCK = re.compile(
    r"(?P<skipped><!-- not run: .*? -->\n)?^```(?P<language>\w*)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<shown>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)


def examples(page):
    blocks = BLOCK.finditer(page.read_text(encoding="utf-8"))
    return [
        block
        for block in blocks
        if block["language"] in ("python", "sql", "console") and not block["skipped"]
    ]


PAGES = [page for page in (ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))) if examples(page)]


def assert_shows(printed, shown, example):
    lines = [line.rstrip() for line in shown.strip("\n").splitlines()]
    pattern = "".join(r"(?:.*\n)*" if line == "..." else re.escape(line) + r"\n" for line in lines)
    text = "".join(line.rstrip() + "\n" for line in printed.strip("\n").splitlines())
    assert re.fullmatch(pattern, text), f"{example}\nprinted:\n{text}"


def run_console(code):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code.replace("\\\n", ""), re.MULTILINE):
        program, *arguments = shlex.split(command, comments=True)
        assert program == "lineage-db", f"put {command!r} in an sh block"
        result = CliRunner().invoke(main, arguments, catch_exceptions=False)
        assert result.exit_code == command.endswith("# exits 1"), f"{command}\n{result.output}"
        if shown.strip():
            assert_shows(result.output, shown, command)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples_run_and_print_what_is_shown(page, folder):
    copy_examples(folder)
    with lineage_db.connect("shop.duckdb") as con:
        con.execute((folder / "examples/shop/pipeline.sql").read_text())
    namespace = {}
    for block in examples(page):
        if block["language"] == "console":
            run_console(block["code"])
            continue
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            if block["language"] == "python":
                exec(block["code"], namespace)
            else:
                with lineage_db.connect("shop.duckdb") as con:
                    if (result := con.sql(block["code"])) is not None:
                        result.show(max_width=200)
        if block["shown"]:
            assert_shows(printed.getvalue(), block["shown"], block["code"])


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))], ids=lambda p: p.stem
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
