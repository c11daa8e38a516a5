"""Small scripts and programs, each with all of its edges and diagnostics.

In a file of `cases/`, a line `== title` or `== title | dialect` begins a case, and `=/ name` begins a further
file of it. `=> t.a < s.x s.y` expects column edges, and the table edge that they imply. `=> t << s` expects a
table edge, and `=! CODE` a diagnostic.
"""

import re
from pathlib import Path

import pytest


def cases():
    for path in sorted(Path(__file__).with_name("cases").iterdir()):
        for title, text in re.findall(r"(?ms)^== (.*?)\n(.*?)(?=^== |\Z)", path.read_text(encoding="utf-8")):
            title, _, dialect = title.partition(" | ")
            name = "job.py" if path.stem.startswith("python") else "job.sql"
            yield pytest.param(name, dialect or None, text, id=f"{path.stem}: {title}")


@pytest.mark.parametrize(("name", "dialect", "text"), list(cases()))
def test_case(scan, name, dialect, text):
    expected = set()
    for target, arrow, *sources in (line.split() for line in re.findall(r"(?m)^=> (.*)", text)):
        for source in sources:
            expected.add(f"{source}>{target}")
            ends = (end.rpartition(".")[0] for end in (source, target))
            expected.update([">".join(ends)] if arrow == "<" else ())
    codes = sorted({code for line in re.findall(r"(?m)^=! (.*)", text) for code in line.split()})
    first, *others = re.split(r"(?m)^=/ (.*)\n", re.sub(r"(?m)^=[>!] .*\n?", "", text))
    found = scan({name: first, **dict(zip(others[::2], others[1::2], strict=True))}, dialect=dialect)
    columns = {
        f"{source.dataset}.{source.column}>{edge.to}.{lineage.to_column.column}"
        for edge in found.weave.edges
        for lineage in edge.column_lineage
        for source in lineage.from_columns
    }
    edges = {*found.edges, *columns}
    diagnostics = list(map(str, found.weave.diagnostics))
    assert (edges - expected, expected - edges, found.codes) == (set(), set(), codes), diagnostics
