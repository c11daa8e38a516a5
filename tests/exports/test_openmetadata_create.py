"""`--create`, and the removal of ended edges, against a server that begins empty."""

import json
import subprocess
from pathlib import Path

import pytest
from exports.openmetadata_server import OpenMetadata
from support import installed_tool

import lineage_db

pytestmark = pytest.mark.slow

PIPELINE = """
CREATE TABLE people(
    email TEXT, doc JSON, price DECIMAL(9, 2), seen TIMESTAMPTZ[], home STRUCT(town TEXT, "a>b" INT[3]),
    visits STRUCT(day DATE)[], counts MAP(TEXT, UBIGINT), mood ENUM('up', 'down')
);
COMMENT ON TABLE people IS 'Who signed up'; COMMENT ON COLUMN people.email IS 'As typed';
CREATE VIEW "mail.list" AS SELECT email, price AS "price->eur", md5(email) AS hashed FROM people;
CREATE TABLE sent AS FROM "mail.list";
"""


@pytest.fixture
def catalog(server, folder, export):
    with lineage_db.connect("shop.duckdb") as con:
        con.execute(PIPELINE)
        con.lineage.tag("people.email", "pii")
        con.lineage.tag("people.price", "Tier.Tier1")
    catalog = server.answer = OpenMetadata()
    catalog.put("classifications", {"name": "Tier"})
    catalog.put("tags", {"name": "Tier1", "classification": "Tier"})

    def run(*more, database="shop.duckdb"):
        options = ["--to", "om", "--url", server.url, "--service", "duck", "--create", "--fail-on-partial"]
        result = export(database, *more, *options)
        assert result.exit_code == 0, result.output
        return result.stderr

    catalog.export = run
    return catalog


def test_tables_are_registered_with_descriptions_and_tags(catalog):
    assert catalog.export().startswith("Tables registered: 3. Pairs of tables stored: 2.")
    assert catalog.pairs() == ["mail.list>sent", "people>mail.list"]
    assert catalog.entities["tables", "duck.shop.main.people"]["description"] == "Who signed up"
    view = catalog.entities["tables", 'duck.shop.main."mail.list"']
    assert view["tableType"] == "View"
    assert [
        (c["name"], c.get("description"), [(tag["tagFQN"], tag["labelType"]) for tag in c.get("tags", ())])
        for c in view["columns"]
    ] == [
        ("email", "As typed", [("lineage_db.pii", "Propagated")]),
        ("price-__reserved__arrow__eur", None, [("Tier.Tier1", "Propagated")]),
        ("hashed", None, []),
    ]
    assert [len(details["columnsLineage"]) for details in catalog.edges.values()] == [3, 3]


def test_what_a_connector_registered_is_left_alone(catalog):
    catalog.put("services/databaseServices", {"name": "duck", "serviceType": "Postgres"})
    catalog.put("databases", {"name": "shop", "service": "duck", "description": "theirs"})
    catalog.put("databaseSchemas", {"name": "main", "database": "duck.shop"})
    catalog.put("tables", {"name": "sent", "databaseSchema": "duck.shop.main", "description": "theirs"})
    before = dict(catalog.entities)
    assert catalog.export().startswith("Tables registered: 2.")
    assert {key: catalog.entities[key] for key in before} == before


def test_only_our_own_ended_edges_are_removed(catalog):
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE gone AS FROM sent; CREATE TABLE moved AS FROM sent")
    Path("other").mkdir()
    with lineage_db.connect("other/shop.duckdb") as con:
        con.execute("CREATE TABLE theirs(a INT); CREATE TABLE sent AS FROM theirs")
    catalog.export(database="other/shop.duckdb")
    catalog.export()
    ids = {each["name"]: each["id"] for each in catalog.entities.values()}
    catalog.edges[ids["people"], ids["sent"]] = {"description": "Drawn by hand"}
    catalog.edges[ids["theirs"], ids["people"]] = {
        "description": "Observed by lineage_db."
    }  # by release 0.1.0
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("DROP TABLE gone; ALTER TABLE moved RENAME TO here; CREATE OR REPLACE TABLE sent(a INT)")
    assert "Removed" not in catalog.export("people")
    assert "Removed because they ended: 4." in catalog.export()
    assert catalog.pairs() == ["people>mail.list", "people>sent", "sent>here", "theirs>sent"]


def test_every_request_passes_openmetadatas_own_models(catalog, server):
    python = installed_tool("openmetadata") / "bin" / "python"
    catalog.export()
    requests = [[path, body] for method, path, _, body in server.requests if method == "PUT"]
    assert len({path for path, _ in requests}) == 7
    bad = [
        "/api/v1/tables",
        {"name": "t", "databaseSchema": "s", "columns": [{"name": "a", "dataType": "TXT"}]},
    ]
    command = [python, Path(__file__).with_name("openmetadata_models.py")]
    done = subprocess.run(command, input=json.dumps([*requests, bad]), capture_output=True, text=True)
    [fault] = done.stdout.splitlines()
    assert "columns.0.dataType" in fault
