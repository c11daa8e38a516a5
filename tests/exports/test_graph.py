import duckdb
import pytest

import lineage_db
from lineage_db.graph.links import read_graph

pytestmark = pytest.mark.slow


def short(node):
    return node.name.removeprefix("shop.main.").rpartition("/")[2]


def pairs(graph):
    return {f"{short(link.source)}>{short(link.target)}" for link in graph.links}


@pytest.fixture(scope="module")
def reader(shop):
    with lineage_db.connect(shop, read_only=True) as con:
        yield con


@pytest.mark.parametrize(
    "name", ["order_lines", "kept", "mart", "customer_value.revenue", "kept.b", "mart.a"]
)
def test_the_view_has_the_rows_of_trace_lineage(shop, name):
    """In plain DuckDB: into what was reached, neither has a row that the other lacks."""
    with duckdb.connect(shop, read_only=True) as plain:
        traced = plain.execute(
            "SELECT * EXCLUDE (distance) FROM trace_lineage(?, 'UPSTREAM')", [name]
        ).fetchall()
        bulk = plain.execute(
            "SELECT * EXCLUDE (source_column_id, target_column_id, query_id) "
            "FROM system_history.lineage_trace"
        ).fetchall()
    reached = {row[4:6] for row in traced}
    assert traced
    assert sorted((row for row in bulk if row[4:6] in reached), key=str) == sorted(traced, key=str)


def test_all_of_history_has_what_is_dropped_only_while_something_descends_from_it(shop_graph):
    statuses = {short(node): node.status for node in shop_graph.nodes}
    assert statuses["gone"] == "DROPPED"
    assert "forgotten" not in statuses
    assert {"base>gone", "gone>kept", "base>kept", "kept>kept", "raw>clean"} <= pairs(shop_graph)


def test_a_link_merges_the_statements_between_its_ends(shop_graph):
    [link] = [
        link for link in shop_graph.links if (short(link.source), short(link.target)) == ("base", "kept")
    ]
    assert [(flow.source, flow.target) for flow in link.flows] == [("a", "a"), ("b", "b"), ("c", "b")]
    assert [(each.source, each.targets, each.subtype) for each in link.steering] == [("a", ("b",), "FILTER")]
    assert [statement.sql[:19] for statement in link.statements()] == [
        "INSERT INTO kept(a)",
        "INSERT INTO kept(b)",
    ]
    assert link.evidence.source_status == "REPLACED"


def test_an_object_with_only_a_gap_is_in_the_graph(shop_graph):
    [node] = [node for node in shop_graph.nodes if short(node) == "from_frame"]
    assert node.gaps


def test_around_an_object_goes_both_ways_and_leaves_out_siblings(reader):
    graph = read_graph(reader, "customer_value", depth=1)
    assert pairs(graph) - {"customer_value>customer_value"} == {
        "customers>customer_value",
        "order_lines>customer_value",
        "customer_value>best_customers.parquet",
    }
    assert all(link.flows for link in graph.links if not link.is_loop)


def test_around_a_column_has_only_its_flows(reader):
    graph = read_graph(reader, "customers.email", indirect=False)
    flows = [(short(link.target), flow.target, flow.masking) for link in graph.links for flow in link.flows]
    assert flows == [
        ("best_customers.parquet", "customer_hash", True),
        ("customer_value", "email", False),
        ("customers", "email", False),
    ]
    assert graph.is_around_column


def test_an_empty_history_is_an_empty_graph():
    with lineage_db.connect() as con:
        assert read_graph(con).nodes == []
