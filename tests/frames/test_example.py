"""The example of docs/frames.md, as a script and in a notebook."""

import subprocess
import sys

import pytest
from support import ROOT

EXAMPLE = ROOT / "examples/frames/mart.py"
CODE = EXAMPLE.read_text().split("\n\n", 1)[1]
SHOWN = "[('domain',)]\n"


@pytest.mark.slow
def test_the_example_prints_what_the_page_shows():
    assert f"```python\n{CODE}```\n\n```text\n{SHOWN}```" in (ROOT / "docs/frames.md").read_text()
    done = subprocess.run([sys.executable, EXAMPLE], cwd=ROOT, capture_output=True, text=True, timeout=200)
    assert (done.stdout, done.stderr) == (SHOWN, "")


@pytest.mark.slow
def test_the_example_runs_in_a_kernel_cell_by_cell():
    pytest.importorskip("ipykernel", reason=".ci/frames installs it")
    from jupyter_client.manager import start_new_kernel

    later = [
        "rate = 2\nlimit = float(customers['id'].mean())",
        "customers['score'] = (customers['spent'] - limit) * rate\ncustomers.head()",
        "con.execute('CREATE TABLE scores AS FROM customers')\n"
        "found = con.sql(\"FROM trace_lineage('scores.score', 'UPSTREAM')\")\n"
        "print(sorted(found.select('source_column_name').fetchall()))",
    ]
    printed = []

    def note(message):
        if message["msg_type"] in ("stream", "error"):
            printed.append(message["content"].get("text") or message["content"]["evalue"])

    manager, client = start_new_kernel(kernel_name="python3", cwd=str(ROOT), startup_timeout=120)
    try:
        for cell in [*CODE.split("\n\n"), *later]:
            client.execute_interactive(cell, output_hook=note, timeout=200)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    assert "".join(printed) == f"{SHOWN}[('id',), ('spent',)]\n"
