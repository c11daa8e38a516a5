"""`test_published_schemas.py` validates the same kinds of events against the published schemas."""

import json

import pytest

import lineage_db
from lineage_db.exports.openlineage.facets import identifier
from lineage_db.exports.openlineage.snapshot import to_openlineage
from lineage_db.graph.links import read_graph
from lineage_db.graph.model import GraphNode
from lineage_db.service.events.flows import from_column_lineage

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def events(shop_graph):
    return to_openlineage(shop_graph)


def writing(events, name):
    [event] = [
        e
        for e in events
        if e.get("eventType") != "START" and "job" in e and e["outputs"][0]["name"].endswith(name)
    ]
    return event


def output_facets(events, name):
    return writing(events, name)["outputs"][0]["facets"]


def test_each_run_starts_once_and_then_completes(events):
    runs = {}
    for event in (event for event in events if "run" in event):
        runs.setdefault(event["run"]["runId"], []).append(event)
    assert len(runs) == 9
    for start, complete in runs.values():
        assert (start["eventType"], complete["eventType"]) == ("START", "COMPLETE")
        assert start["eventTime"] < complete["eventTime"]


def test_values_are_fields_and_steering_is_on_the_dataset(events, shop):
    lineage = output_facets(events, "daily_sales")["columnLineage"]
    [revenue] = lineage["fields"]["revenue"]["inputFields"]
    [how] = revenue["transformations"]
    assert (revenue["namespace"], revenue["name"], revenue["field"]) == (
        f"duckdb://{shop}",
        "shop.main.order_lines",
        "amount",
    )
    assert (how["type"], how["subtype"], how["description"].lower()) == (
        "DIRECT",
        "AGGREGATION",
        "sum(amount)",
    )
    assert [(f["field"], f["transformations"][0]["subtype"]) for f in lineage["dataset"]] == [
        ("category", "GROUP_BY"),
        ("order_date", "GROUP_BY"),
    ]


def test_the_legacy_type_is_given_only_where_it_is_true(events):
    fields = output_facets(events, "best_customers.parquet")["columnLineage"]["fields"]
    assert fields["customer_hash"]["transformationType"] == "MASKED"
    assert fields["country"]["transformationType"] == "IDENTITY"
    computed = output_facets(events, "order_lines")["columnLineage"]["fields"]["amount"]
    assert "transformationType" not in computed
    assert "discount" in computed["transformationDescription"]


@pytest.mark.parametrize(
    "name", ["customers", "order_lines", "customer_value", "best_customers.parquet", "mart"]
)
def test_marquez_finds_both_ends_of_every_column_edge_in_the_event(events, name):
    event = writing(events, name)
    known = {
        (each["namespace"], each["name"], field["name"])
        for each in event["inputs"]
        for field in each["facets"]["schema"]["fields"]
    }
    facets = event["outputs"][0]["facets"]
    fields = facets["columnLineage"]["fields"]
    assert fields.keys() <= {field["name"] for field in facets["schema"]["fields"]}
    cited = {(f["namespace"], f["name"], f["field"]) for each in fields.values() for f in each["inputFields"]}
    assert cited and cited <= known


def test_statements_into_one_table_are_one_run(events):
    """A later facet would replace the earlier, and lose its columns."""
    event = writing(events, "kept")
    assert [each["name"] for each in event["inputs"]] == [
        "shop.main.base",
        "shop.main.gone",
        "shop.main.kept",
    ]
    statements = event["job"]["facets"]["sql"]["query"].split(";\n")
    assert [sql.split()[0] for sql in statements] == ["CREATE", "INSERT", "INSERT", "UPDATE"]


def test_lifecycle_tells_builds_from_appends_and_drops_come_last(events):
    def change(facets):
        return facets.get("lifecycleStateChange", {}).get("lifecycleStateChange")

    names = ("daily_sales", "order_lines", "best_customers.parquet", "customer_value")
    assert [change(output_facets(events, name)) for name in names] == ["CREATE", "CREATE", "CREATE", None]
    assert (events[-1]["dataset"]["name"], change(events[-1]["dataset"]["facets"])) == (
        "shop.main.gone",
        "DROP",
    )


def test_what_was_not_seen_to_run_has_no_run_and_is_marked(events):
    event = writing(events, "mart")
    assert "run" not in event
    assert event["schemaURL"].endswith("/JobEvent")
    assert event["job"]["facets"]["lineage_db_origin"]["inputs"] == [
        {"namespace": "hive://lake", "name": "clean", "origin": "inferred", "confidence": 0.7}
    ]
    field = event["outputs"][0]["facets"]["columnLineage"]["fields"]["a"]
    assert field["transformationDescription"] == "IDENTITY (inferred 70%)"


def test_a_gap_is_a_facet(events):
    [dataset] = [e["dataset"] for e in events if e.get("dataset", {}).get("name") == "shop.main.from_frame"]
    assert [gap["code"] for gap in dataset["facets"]["lineage_db_gaps"]["gaps"]] == ["IN_MEMORY_SOURCE"]


def test_a_named_job_is_the_parent_and_a_rebuild_overwrites(con):
    with con.lineage.job("nightly", namespace="cron") as run_id:
        con.execute("CREATE TABLE t(a INT); CREATE OR REPLACE TABLE t AS SELECT a FROM src")
    event = writing(to_openlineage(read_graph(con)), "shop.main.t")
    parent = event["run"]["facets"]["parent"]
    assert (parent["job"], parent["run"]) == ({"namespace": "cron", "name": "nightly"}, {"runId": run_id})
    assert (event["job"]["namespace"], event["job"]["name"]) == ("cron", "nightly.shop.main.t")
    assert event["outputs"][0]["facets"]["lifecycleStateChange"]["lifecycleStateChange"] == "OVERWRITE"


def test_exporting_again_gives_the_same_events(events, shop, export):
    lines = export(shop, "--to", "openlineage").stdout.splitlines()
    assert list(map(json.loads, lines)) == events


@pytest.mark.parametrize(
    ("node", "name"),
    [
        (GraphNode("", "STAGE", "s3://bucket/in/a.csv", "s3://bucket"), "in/a.csv"),
        (GraphNode("", "STAGE", "/data/a.csv", "file"), "/data/a.csv"),
        (
            GraphNode("", "TABLE", "", "postgres://db:5432", ("pg", "s", "t"), "postgres://db:5432/crm"),
            "crm.s.t",
        ),
        (
            GraphNode("", "TABLE", "", "duckdb:///x.db", ("x", "my schema", "a.b"), "/x.db"),
            'x.my schema."a.b"',
        ),
    ],
)
def test_datasets_are_named_as_other_producers_name_them(node, name):
    assert identifier(node) == {"namespace": node.namespace, "name": name}


def test_fields_are_told_beside_their_columns():
    with lineage_db.connect() as con:
        con.execute(
            """CREATE TABLE people (email TEXT, doc JSON);
            CREATE TABLE packed AS SELECT {mail: email, lang: doc -> 'lang'} AS contact FROM people"""
        )
        told = output_facets(to_openlineage(read_graph(con)), "packed")
        around = read_graph(con, "packed.contact.mail")
    inputs = {
        name: [i["field"] for i in f["inputFields"]] for name, f in told["columnLineage"]["fields"].items()
    }
    assert inputs == {"contact": ["doc", "email"], "contact.mail": ["email"], "contact.lang": ["doc.lang"]}
    [contact] = told["schema"]["fields"]
    assert [(f["name"], f["type"]) for f in contact["fields"]] == [("mail", "VARCHAR"), ("lang", "JSON")]
    assert [(flow.source, flow.target) for flow in around.links[0].flows] == [("email", "contact")]
    # Read back, they add no columns.
    assert from_column_lineage(told["columnLineage"], "").columns == ("contact",)
