"""Each form of column lineage gives the edges that it states, and no others."""

import pytest
from service.made_events import column_lineage, dataset, dataset_event, done, field, graph, job_event
from support import gaps, up

pytestmark = pytest.mark.slow


def entry(name, **rest):
    return {"type": "DATASET", "namespace": "wh", "name": name, **rest}


def test_steering_columns_read_the_same_in_both_layouts(con, send):
    where = field("o.paid", "FILTER")
    x, y = field("o.a", "IDENTITY"), field("o.b", "AGGREGATION")
    send(
        done(1, ["o"], [dataset("new", "x y", columnLineage=column_lineage([where], x=[x], y=[y]))]),
        done(2, ["o"], [dataset("old", "x y", columnLineage=column_lineage(x=[x, where], y=[y, where]))]),
    )
    expected = ["o.a>T.x IDENTITY", "o.b>T.y AGGREGATION", "o.paid>T.x FILTER", "o.paid>T.y FILTER", "o>T"]
    for name in ("new", "old"):
        assert [edge.replace(name, "T") for edge in graph(con) if name in edge] == expected


def test_a_filter_on_one_column_steers_only_that_one(con, send):
    lineage = column_lineage(x=[field("o.a", "IDENTITY"), field("o.k", "FILTER")], y=[field("o.j", "JOIN")])
    send(done(1, ["o"], [dataset("t", "x y", columnLineage=lineage)]))
    assert graph(con) == ["o.a>t.x IDENTITY", "o.j>t.y JOIN", "o.k>t.x FILTER", "o>t"]


def test_an_input_that_only_steers_is_indirect(con, send):
    lineage = column_lineage([field("dim.k", "JOIN")], x=[field("o.a", "CONDITIONAL")])
    send(done(1, ["o", "dim"], [dataset("t", "x", columnLineage=lineage)]))
    sql = "SELECT source_object_name, type FROM trace_lineage('t', 'UPSTREAM') ORDER BY 1"
    assert con.execute(sql).fetchall() == [("dim", "INDIRECT"), ("o", "DIRECT")]


def test_the_legacy_form_and_no_type_at_all(con, send):
    lineage = column_lineage(same=[field("o.a")], hashed=[field("o.b")], unsaid=[field("o.c")])
    lineage["fields"]["same"]["transformationType"] = "IDENTITY"
    lineage["fields"]["hashed"] |= {"transformationType": "MASKED", "transformationDescription": "md5(b)"}
    send(done(1, [], [dataset("t", columnLineage=lineage)]))
    sql = """SELECT target_column_name, type, subtype, masking, expression FROM system_history.lineage_trace
             WHERE target_column_name IS NOT NULL ORDER BY 1"""
    assert con.execute(sql).fetchall() == [
        ("hashed", "DIRECT", "TRANSFORMATION", True, "md5(b)"),
        ("same", "DIRECT", "IDENTITY", False, None),
        ("unsaid", None, None, False, None),
    ]


def test_an_unknown_indirect_subtype_stays_indirect(con, send):
    send(done(1, [], [dataset("t", columnLineage=column_lineage(x=[field("o.a", "LIMIT")]))]))
    assert graph(con) == ["o.a>t.x OTHER", "o>t"]
    assert con.execute("FROM trace_lineage('t.x', 'UPSTREAM', indirect := false)").fetchall() == []


def test_a_column_that_no_schema_lists_keeps_its_edge(con, send):
    lineage = column_lineage(extra=[field("o.hidden", "IDENTITY")])
    send(done(1, [dataset("o", "a")], [dataset("t", "a", columnLineage=lineage)]))
    assert graph(con) == ["o.hidden>t.extra IDENTITY", "o>t"]


def test_without_column_lineage_every_input_feeds_every_output_and_a_gap_says_so(con, send):
    send(done(1, ["a", "b"], ["x", "y"]))
    assert graph(con) == ["a>x", "a>y", "b>x", "b>y"]
    assert gaps(con) == [("NO_COLUMN_LINEAGE", "x"), ("NO_COLUMN_LINEAGE", "y")]
    send(done(2, ["a"], [dataset("x", columnLineage=column_lineage(k=[field("a.k")]))]))
    assert gaps(con) == [("NO_COLUMN_LINEAGE", "y")]


def test_the_lineage_facet_of_a_dataset_wins(con, send):
    explicit = {"inputs": [entry("b")], "fields": {"x": {"inputs": [entry("b", field="k")]}}}
    output = dataset("t", "x", lineage=explicit, columnLineage=column_lineage(x=[field("a.k")]))
    send(done(1, ["a", "b"], [output]))
    assert graph(con) == ["b.k>t.x", "b>t"]


def test_the_lineage_facet_of_a_job_replaces_the_cross_product(con, send):
    entries = [
        entry("x", inputs=[entry("a")]),
        entry("y", inputs=[{"type": "JOB"}]),
        entry("unlisted", inputs=[entry("a")]),
        {"type": "JOB", "inputs": [entry("b")]},
    ]
    send(done(1, ["a", "b"], ["x", "y"], lineage={"entries": entries}))
    assert graph(con) == ["a>unlisted", "a>x", "b>y"]


def test_job_and_dataset_events_are_declared_not_observed(con, send):
    view = dataset("v", columnLineage=column_lineage(x=[field("b.k", "IDENTITY")]))
    send(job_event(1, ["a"], ["b"]), dataset_event(2, view), done(3, ["v"], ["t"], job="other"))
    sql = "SELECT source_object_name, origin FROM trace_lineage('t', 'UPSTREAM') ORDER BY 1"
    assert con.execute(sql).fetchall() == [("a", "declared"), ("b", "declared"), ("v", "observed")]
    assert up(con, "t") == ["v>t"]


def test_column_lineage_among_the_output_facets_is_found(con, send):
    send(done(1, [], [dataset("t") | {"outputFacets": {"columnLineage": column_lineage(x=[field("o.a")])}}]))
    assert graph(con) == ["o.a>t.x", "o>t"]


def test_a_table_may_feed_its_own_columns(con, send):
    send(done(1, ["t"], [dataset("t", "a b", columnLineage=column_lineage(b=[field("t.a", "IDENTITY")]))]))
    assert graph(con) == ["t.a>t.b IDENTITY"]
