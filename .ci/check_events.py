"""Loads real producers' events into a live server, and has schemathesis look for a 5xx.

    python .ci/check_events.py [--events FOLDER] [--examples N]

It needs the `serve` extra and schemathesis. The server listens on a free port of loopback.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import urllib.request
from pathlib import Path
from urllib.parse import quote, urlencode

import duckdb

import lineage_db

ROOT = Path(__file__).resolve().parent.parent
CLI = [sys.executable, "-m", "lineage_db"]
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


def expect(what, found, expected):
    if found != expected:
        sys.exit(f"FAILED {what}\n  expected {expected}\n  found    {found}")
    print(f"ok {what}", flush=True)


def read_events(file):
    text = file.read_text(encoding="utf-8")
    events = list(map(json.loads, text.splitlines())) if file.suffix == ".jsonl" else json.loads(text)
    return events if isinstance(events, list) else [events]


def edges(database):
    with lineage_db.connect(database, read_only=True) as con:
        return con.execute("FROM system_history.lineage_trace ORDER BY ALL").fetchall()


@contextlib.contextmanager
def serving(database):
    with subprocess.Popen(
        [*CLI, "serve", database, "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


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
                if node_id not in [node["id"] for node in found]:
                    sys.exit(f"FAILED {node_id} is not in its own graph")
                if each.get("latestRun"):
                    states[each["name"]] = each["latestRun"]["state"]
    return states


def walk_from_spark_into_a_mart(files):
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
    subprocess.run([*CLI, "ingest", "mart.duckdb", "-"], input=moved, text=True, check=True)
    with lineage_db.connect("mart.duckdb", read_only=True) as con:
        sql = """SELECT parse_filename(source_object_name), source_column_name, subtype
                 FROM trace_lineage('mart.total', 'UPSTREAM', indirect := false) ORDER BY distance"""
        expected = [
            ("mart.main.loaded", "agg", "AGGREGATION"),
            ("*.parquet", "agg", "IDENTITY"),
            ("tbl1", "agg", "IDENTITY"),
            ("cll_source2", "c", "AGGREGATION"),
        ]
        expect("a column from Spark, through a file, into a mart", con.execute(sql).fetchall(), expected)


def fuzz(url, examples):
    Path("schemathesis.toml").write_text(KNOWN)
    options = ["--checks", "not_a_server_error", "--max-examples", str(examples), "--seed", "1"]
    options += ["--phases", "coverage,fuzzing", "--suppress-health-check", "all", "--request-timeout", "60"]
    # Hiding things comes last, or the other routes would find nothing.
    for methods in ("--exclude-method", "--include-method"):
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{url}/openapi.json", *options]
        expect(f"no 5xx with {methods} DELETE", subprocess.run([*command, methods, "DELETE"]).returncode, 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=Path, default=ROOT.parent / "shared" / "events")
    parser.add_argument("--examples", type=int, default=20, help="for each route; 0 skips schemathesis")
    options = parser.parse_args()
    files = sorted(options.events.resolve().glob("*.json*"))
    events = [event for file in files for event in read_events(file)]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        loaded = subprocess.run([*CLI, "ingest", "files.duckdb", *files], capture_output=True, text=True)
        expect("the files load", loaded.stdout + loaded.stderr, f"Ingested {len(events)} events.\n")
        walk_from_spark_into_a_mart(files)
        with serving("posted.duckdb") as url:
            for number, event in enumerate([*reversed(events), *events[::3]]):
                call(url, "lineage", event)
                if number % 5 == 0:
                    call(url, "namespaces")
            states = read_everything(url)
            ran = ("BQ.copy", "dbt-run-shop", "shop.main.shop.customer_totals", "etl_menus")
            expect("runs have ended", {states[name] for name in ran}, {"COMPLETED"})
        expect("backwards, with repeats, over HTTP: the same", edges("posted.duckdb"), edges("files.duckdb"))
        if options.examples:
            with serving("posted.duckdb") as url:
                fuzz(url, options.examples)


if __name__ == "__main__":
    main()
