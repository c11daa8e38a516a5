"""Real clients against `lineage-db serve`, which is also killed."""

import json
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from postgres_server import PostgresServer, programs_folder
from service.made_events import at, copied, done, graph, run_event, run_id, upstream
from support import gaps, missing

import lineage_db

pytestmark = pytest.mark.slow

NAMESPACE = "trino://host:1337"


def call(url, route, event=None):
    data = event and json.dumps(event).encode()
    with urllib.request.urlopen(f"{url}/api/v1/{route}", data, timeout=30) as response:
        return json.loads(response.read() or "null")


def emit_with_the_official_client(url, token):
    from openlineage.client import OpenLineageClient
    from openlineage.client import event_v2 as ol
    from openlineage.client.facet_v2 import column_lineage_dataset as lineage
    from openlineage.client.facet_v2 import schema_dataset as schema

    transport = {
        "type": "http",
        "url": url,
        "compression": "gzip",
        "auth": {"type": "api_key", "apiKey": token},
    }
    client = OpenLineageClient(config={"transport": transport})
    source = lineage.InputField(NAMESPACE, "db/in", "a", [lineage.Transformation("DIRECT", "IDENTITY")])
    facets = {
        "schema": schema.SchemaDatasetFacet([schema.SchemaDatasetFacetFields("x", "INT")]),
        "columnLineage": lineage.ColumnLineageDatasetFacet({"x": lineage.Fields([source])}),
    }
    run, job = ol.Run(run_id(1)), ol.Job(NAMESPACE, "etl 100%")
    inputs, outputs = (
        [ol.InputDataset(NAMESPACE, "db/in")],
        [ol.OutputDataset(NAMESPACE, "db/out", facets=facets)],
    )
    client.emit(ol.RunEvent(eventType=ol.RunState.START, eventTime=at(1), run=run, job=job, inputs=inputs))
    client.emit(
        ol.RunEvent(eventType=ol.RunState.COMPLETE, eventTime=at(2), run=run, job=job, outputs=outputs)
    )
    client.emit(ol.JobEvent(eventTime=at(0), job=ol.Job(NAMESPACE, "planned"), inputs=inputs))
    client.emit(ol.DatasetEvent(eventTime=at(0), dataset=ol.StaticDataset(NAMESPACE, "db/static")))


def read_with_marquez(client):
    from marquez_client.errors import APIError

    assert client.list_namespaces()["namespaces"] == [client.get_namespace(NAMESPACE)]
    assert client.list_sources()["sources"] == [client.get_source(NAMESPACE)]
    assert [d["name"] for d in client.list_datasets(NAMESPACE)["datasets"]] == [
        "db/in",
        "db/out",
        "db/static",
    ]
    assert [job["name"] for job in client.list_jobs(NAMESPACE)["jobs"]] == ["etl 100%", "planned"]
    run = client.get_job_run(run_id(1))
    assert client.list_job_runs(NAMESPACE, "etl 100%")["runs"] == [run]
    assert client.get_job(NAMESPACE, "etl 100%")["latestRun"] == run
    version = client.get_dataset(NAMESPACE, "db/out")["currentVersion"]
    (listed,) = client.list_dataset_versions(NAMESPACE, "db/out")["versions"]
    assert client.get_dataset_version(NAMESPACE, "db/out", version) == listed
    assert (listed["createdByRun"], run["state"]) == (run, "COMPLETED")
    for found in (
        client.get_column_lineage_by_dataset(NAMESPACE, "db/out", version=version),
        client.get_column_lineage_by_dataset_field(NAMESPACE, "db/in", "a", with_downstream=True),
        client.get_column_lineage_by_job(NAMESPACE, "etl 100%"),
    ):
        assert [node["data"]["field"] for node in found["graph"]] == ["a", "x"]
    assert client.list_events()["totalCount"] == client.list_events(NAMESPACE)["totalCount"] == 2
    assert client.create_tag("PII", "Personal") in client.list_tags()["tags"]
    assert client.tag_dataset(NAMESPACE, "db/out", "PII")["tags"] == ["PII"]
    assert client.tag_dataset_field(NAMESPACE, "db/out", "x", "PII")["fields"][0]["tags"] == ["PII"]
    with pytest.raises(APIError):
        client.get_dataset(NAMESPACE, "none")


def write_with_marquez(client):
    from marquez_client.models import DatasetId, DatasetType, JobType

    assert client.create_namespace("old", "ops", "By the old API")["ownerName"] == "ops"
    assert client.create_source("pg", "postgresql", "jdbc:postgresql://db/x")["type"] == "POSTGRESQL"
    fields = [{"name": "id", "type": "INTEGER", "tags": ["key"]}]
    table = client.create_dataset("old", "t", DatasetType.DB_TABLE, "public.t", "pg", fields=fields)
    assert (table["physicalName"], table["sourceName"], table["fields"][0]["tags"]) == (
        "public.t",
        "pg",
        ["key"],
    )
    job = client.create_job(
        "old", "load", JobType.BATCH, "https://example.com/load", outputs=[DatasetId("old", "t")]
    )
    run = client.create_job_run("old", "load", run_args={"day": "1"})
    assert (run["state"], run["args"]) == ("NEW", {"day": "1"})
    assert client.mark_job_run_as_started(run["id"])["state"] == "RUNNING"
    ended = client.mark_job_run_as_completed(run["id"])
    assert (ended["state"], ended["jobVersion"]["version"]) == ("COMPLETED", job["currentVersion"])


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_official_clients(serving, needs, folder):
    needs("openlineage", "marquez_client")
    from marquez_client import MarquezClient

    (folder / "token").write_bytes(b"\xef\xbb\xbfs3cret\r\n")
    with serving("hub.duckdb", "--token-file", "token") as (url, process):
        emit_with_the_official_client(url, "s3cret")
        client = MarquezClient(url, api_key="s3cret")
        read_with_marquez(client)
        write_with_marquez(client)
    assert process.returncode == 0
    assert not (folder / "hub.duckdb.lineage").exists()


def test_acknowledged_events_survive_kill_9(serving):
    events = [done(n, [], [copied(f"t{n % 5}", f"t{n % 5 + 1}", "x")]) for n in range(200)]
    with serving("hub.duckdb") as (url, process):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda event: call(url, "lineage", event), events))
        process.kill()
    with lineage_db.connect("hub.duckdb") as con:
        assert con.execute("SELECT count(*) FROM system_history.lineage_events").fetchall() == [(200,)]
        assert ("EVENTS_PENDING", None) in gaps(con) or len(graph(con)) == 10
    with serving("hub.duckdb") as (url, _):
        assert call(url, "namespaces/jobs/jobs/etl/runs?limit=1")["totalCount"] == 200
    with lineage_db.connect("hub.duckdb") as con:
        assert (len(upstream(con, "t5.x")), gaps(con)) == (5, [])


def test_two_servers_share_a_history(serving, needs, folder):
    needs("psycopg")
    if not programs_folder():
        missing("needs PostgreSQL")
    with PostgresServer(folder) as postgres:
        settings = {
            "LINEAGE_DB_HISTORY": postgres.url(postgres.create_database()),
            "XDG_STATE_HOME": str(folder),
        }
        with serving(":memory:", **settings) as (one, first), serving(":memory:", **settings) as (two, _):
            call(two, "lineage", run_event("COMPLETE", 2, [], ["t"], run=1))
            assert call(two, f"jobs/runs/{run_id(1)}")["startedAt"] is None
            call(one, "lineage", run_event("START", 1, ["a"], run=1))
            first.kill()
            first.wait()
            run = call(two, f"jobs/runs/{run_id(1)}")
            assert (run["state"], run["startedAt"]) == ("COMPLETED", at(1))
            assert len(call(two, "graph?nodeId=dataset:wh:t")["edges"]) == 1
