import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from support import missing

from lineage_db.exports.dot import to_dot
from lineage_db.exports.mermaid import to_mermaid
from lineage_db.graph.model import Graph

pytestmark = pytest.mark.slow

SVG = "{http://www.w3.org/2000/svg}"


def render(dot):
    """What real Graphviz draws: each node's lines, and each edge as (source, target, label, dashes)."""
    if shutil.which("dot") is None:
        missing("Graphviz is not installed")
    done = subprocess.run(["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True)
    assert done.stderr == b""
    groups = [
        (g, [text.text for text in g.findall(f"{SVG}text")])
        for g in ElementTree.fromstring(done.stdout).iter(f"{SVG}g")
    ]
    nodes = {g.findtext(f"{SVG}title"): lines for g, lines in groups if g.get("class") == "node"}
    edges = [
        (
            *(nodes[end.partition(":")[0]][0] for end in g.findtext(f"{SVG}title").split("->")),
            "".join(lines),
            g.find(f"{SVG}path").get("stroke-dasharray"),
        )
        for g, lines in groups
        if g.get("class") == "edge"
    ]
    return list(nodes.values()), edges


@pytest.mark.parametrize("columns", [False, True])
def test_graphviz_shows_awkward_names_as_they_are(awkward_graph, awkward_names, columns):
    nodes, edges = render(to_dot(awkward_graph, columns=columns))
    expected = [[node.name, *([node.columns[0].name] if columns else [])] for node in awkward_graph.nodes]
    assert sorted(map("\n".join, nodes)) == sorted(map("\n".join, expected))
    assert len(edges) == len(awkward_names)


def test_graphviz_takes_control_characters_and_very_long_names(awkward_graph):
    odd = [replace(awkward_graph.nodes[0], id=name, name=name) for name in ("bell\a\uffff", "x" * 20_000)]
    nodes, _ = render(to_dot(Graph(odd, [])))
    assert sorted(map("".join, nodes)) == ["bell\\x07\\uffff", "x" * 20_000]


@pytest.mark.parametrize("columns", [False, True])
def test_dot_marks_what_was_not_seen_to_run_and_what_is_gone(shop_graph, columns):
    nodes, edges = render(to_dot(shop_graph, columns=columns))
    dashed = {edge[:3] for edge in edges if edge[3] == "5,2"}
    assert dashed == {("raw", "clean", "declared"), ("clean", "mart", "inferred 70%")}
    assert ("shop.main.base", "shop.main.kept", "earlier build", None) in edges
    remarks = {lines[0]: lines[1] for lines in nodes if len(lines) > 1}
    assert remarks["shop.main.gone"] == "(dropped)"
    assert remarks["shop.main.from_frame"].startswith("gap: ")


def test_a_steering_column_has_one_arrow_to_the_whole_table(shop_graph):
    _, edges = render(to_dot(shop_graph, columns=True))
    steering = sorted(
        edge[2] for edge in edges if edge[:2] == ("shop.main.orders", "shop.main.order_lines") and edge[3]
    )
    assert steering == ["filter", "join"]


def test_mermaid_marks_what_was_not_seen_to_run(shop_graph):
    unseen = [line.split('"')[1] for line in to_mermaid(shop_graph).splitlines() if "-.->" in line]
    assert unseen == ["declared", "inferred 70#37;"]


def test_mermaid_labels_hold_no_syntax(awkward_graph):
    """`test_published_schemas.py` gives the same names to Mermaid's own parser."""
    lines = to_mermaid(awkward_graph, columns=True).splitlines()
    labels = {line.split('"')[1] for line in lines if '"' in line}
    assert all(line.count('"') in (0, 2) for line in lines)
    assert {
        "say #34;hi#34;",
        "line<br>break",
        "direction#32;TB",
        "#60;b#62;#38;amp#59; #35;35#59; --#62;",
    } <= labels
