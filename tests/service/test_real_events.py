"""Real producers' events: from files, through a live server, and with schemathesis looking for a 5xx."""

import json
import subprocess
import sys
import urllib.request
from pathlib import Path
from urllib.parse import quote, urlencode

import duckdb
import pytest
from click.testing import CliRunner
from support import only_duckdb_2, shared

import lineage_db
from lineage_db.cli import main

pytestmark = pytest.mark.slow

SPARK_OUTPUT = "/tmp/cll_test/tbl1"
#: Names that exist, so that generated requests get past the 404s.
KNOWN = """
[dictionaries.namespaces]
values = ["food_delivery"]
[dictionaries.datasets]
values = ["public.menus", "public.orders_7_days"]
[dictionaries.jobs]
values = ["etl_menus", "etl_orders_7_days"]
[dictionaries.runs]
values = ["4d3b8069-69b6-4708-ade0-3275112c9f04"]
[dictionaries.nodes]
values = [
    "dataset:food_delivery:public.orders", "job:airflow:BQ.copy", "datasetField:file:/tmp/cll_test/tbl1:agg",
]

[parameters]
"path.namespace" = { dictionary = "namespaces", probability = 0.7 }
"path.dataset" = { dictionary = "datasets", probability = 0.7 }
"path.job" = { dictionary = "jobs", probability = 0.7 }
"path.run" = { dictionary = "runs", probability = 0.7 }
"query.runId" = { dictionary = "runs", probability = 0.7 }
"query.nodeId" = { dictionary = "nodes", probability = 0.7 }
"""


@pytest.fixture
def files():
    return sorted(shared("events").glob("*.json*"))


def ingest(database, *files, **options):
    return CliRunner().invoke(main, ["ingest", database, *map(str, files)], **options).output


def read_events(file):
    text = file.read_text(encoding="utf-8")
    events = list(map(json.loads, text.splitlines())) if file.suffix == ".jsonl" else json.loads(text)
    return events if isinstance(events, list) else [events]


def edges(database):
    with lineage_db.connect(database, read_only=True) as con:
        return con.execute("FROM system_history.lineage_trace ORDER BY ALL").fetchall()


def call(url, route, event=None):
    with urllib.request.urlopen(
        f"{url}/api/v1/{route}", event and json.dumps(event).encode(), 60
    ) as response:
        return json.loads(response.read() or "null")


def read_everything(url):
    """Every dataset and job, with their versions and graphs. Returns the jobs' last states."""
    states = {}
    for namespace in call(url, "namespaces")["namespaces"]:
        under = f"namespaces/{quote(namespace['name'], safe='')}"
        for kind in ("dataset", "job"):
            for each in call(url, f"{under}/{kind}s")[f"{kind}s"]:
                call(url, f"{under}/{kind}s/{quote(each['name'], safe='')}/versions")
                node_id = f"{kind}:{namespace['name']}:{each['name']}"
                found = call(url, f"lineage?{urlencode({'nodeId': node_id})}")["graph"]
                assert node_id in [node["id"] for node in found]
                if each.get("latestRun"):
                    states[each["name"]] = each["latestRun"]["state"]
    return states


def test_a_column_from_spark_through_a_file_into_a_mart(files, folder):
    """A stand-in for the file that Spark wrote is made here, so the event is moved to this folder."""
    here = Path.cwd()
    (here / "tbl1").mkdir()
    with duckdb.connect() as other_tool:
        other_tool.execute("COPY (SELECT 1 AS ident, 'x' AS trans, 5 AS agg) TO 'tbl1/part-0.parquet'")
    with lineage_db.connect("mart.duckdb") as con:
        con.execute("CREATE TABLE loaded AS FROM 'tbl1/*.parquet'")
        con.execute("CREATE TABLE mart AS SELECT sum(agg) AS total FROM loaded")
    event = next(file for file in files if file.name.startswith("spark")).read_text(encoding="utf-8")
    moved = event.replace(SPARK_OUTPUT, (here / "tbl1").as_posix())
    assert ingest("mart.duckdb", "-", input=moved) == "Ingested 1 event.\n"
    with lineage_db.connect("mart.duckdb", read_only=True) as con:
        sql = """SELECT parse_filename(source_object_name), source_column_name, subtype
                 FROM trace_lineage('mart.total', 'UPSTREAM', indirect := false) ORDER BY distance"""
        expected = [
            ("mart.main.loaded", "agg", "AGGREGATION"),
            ("*.parquet", "agg", "IDENTITY"),
            ("tbl1", "agg", "IDENTITY"),
            ("cll_source2", "c", "AGGREGATION"),
        ]
        assert con.execute(sql).fetchall() == expected


@pytest.mark.long
def test_events_over_http_backwards_and_repeated_give_what_their_files_give(files, serving):
    events = [event for file in files for event in read_events(file)]
    assert ingest("files.duckdb", *files) == f"Ingested {len(events)} events.\n"
    with serving("posted.duckdb") as (url, _):
        for number, event in enumerate([*reversed(events), *events[::3]]):
            call(url, "lineage", event)
            if number % 5 == 0:
                call(url, "namespaces")
        states = read_everything(url)
    ran = ("BQ.copy", "dbt-run-shop", "shop.main.shop.customer_totals", "etl_menus")
    assert {states[name] for name in ran} == {"COMPLETED"}
    assert edges("posted.duckdb") == edges("files.duckdb")


@pytest.mark.long
@only_duckdb_2
def test_no_generated_request_gets_a_server_error(files, serving):
    ingest("fuzzed.duckdb", *files)
    Path("schemathesis.toml").write_text(KNOWN)
    options = ["--checks", "not_a_server_error", "--max-examples", "10", "--seed", "1"]
    options += ["--phases", "coverage,fuzzing", "--suppress-health-check", "all", "--request-timeout", "60"]
    with serving("fuzzed.duckdb") as (url, _):
        # Hiding things comes last, or the other routes would find nothing.
        for methods in ("--exclude-method", "--include-method"):
            command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", *options]
            done = subprocess.run([*command, methods, "DELETE"], capture_output=True, text=True)
            assert done.returncode == 0, done.stdout[-5000:]
