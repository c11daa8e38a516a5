"""What Marquez's web page asks for, and how far back the newest runs are looked for."""

import pytest
from service.made_events import dataset, done, job_event, run_event, run_id

from lineage_db.capture import access
from lineage_db.history.events import Job, Reported
from lineage_db.model import LineageKind, QueryLineage, Relation, Source, Target

pytestmark = pytest.mark.slow


def test_a_job_with_no_run_has_null_for_its_latest_runs(send, get):
    send(job_event(1, ["a"], ["b"], sql={"query": "SELECT 1"}))
    [job] = get("jobs")["jobs"]
    assert (job["latestRuns"], job["context"]) == (None, {"sql": "SELECT 1"})
    assert {node["data"].get("latestRuns") for node in get("lineage", nodeId="job:jobs:etl")["graph"]} == {
        None
    }
    [version] = get("namespaces/jobs/jobs/etl/versions")["versions"]
    assert version["facets"] == {"sql": {"query": "SELECT 1"}}
    [version] = get("namespaces/wh/datasets/b/versions")["versions"]
    assert version["id"] == {"namespace": "wh", "name": "b", "version": version["version"]}


def test_the_default_namespace_is_always_there(get):
    assert get("namespaces/default")["name"] == "default"
    assert get("namespaces/default/jobs")["jobs"] == get("namespaces/default/datasets")["datasets"] == []


def test_full_text_search(send, get):
    send(
        done(1, ["a"], [dataset("b", "Revenue")], sql={"query": "SELECT net AS revenue"}),
        done(2, job="other"),
    )
    jobs, datasets = (
        get(f"http://localhost:5000/api/v2beta/search/{kind}", q="REVEN") for kind in ("jobs", "datasets")
    )
    assert [(hit["name"], hit["eventType"], hit["run_id"]) for hit in jobs["hits"]] == [
        ("etl", "COMPLETE", run_id(1))
    ]
    assert jobs["highlights"] == [{"facets.sql.query": ["SELECT net AS <em>reven</em>ue"]}]
    assert [hit["name"] for hit in datasets["hits"]] == ["b"]
    assert datasets["highlights"] == [{"facets.schema.fields.name": ["<em>Reven</em>ue"]}]


def test_runs_and_what_they_read_are_found_across_years(send, get):
    def in_year(year, event):
        return event | {"eventTime": f"{year}{event['eventTime'][4:]}"}

    send(
        in_year(2001, run_event("START", 1, [], ["a"], job="fill", run=1)),  # only its START names the output
        in_year(2002, done(2, job="fill", run=1)),
        *(in_year(2000 + number, done(number, ["a"], ["b"])) for number in range(10, 22)),
        in_year(2020, done(100, [], ["a"], job="fill")),
    )
    runs = get("namespaces/jobs/jobs/etl")["latestRuns"]
    assert [run["id"] for run in runs] == [run_id(number) for number in range(21, 11, -1)]
    writers = {
        each["version"]: each["createdByRun"]["id"]
        for each in get("namespaces/wh/datasets/a/versions")["versions"]
    }
    read = [writers[run["inputDatasetVersions"][0]["datasetVersionId"]["version"]] for run in runs]
    assert read == [run_id(100)] + [run_id(1)] * 9
    assert get("namespaces/jobs/jobs/etl/runs", offset=11)["totalCount"] == 12


def test_a_dbt_model_that_we_record_and_dbt_ol_reports_is_one_job(con, send, get):
    with con.lineage.job("model.shop.lines", namespace="dbt"):
        con.execute("CREATE TABLE lines AS FROM src")
    ends = ([dataset(f"shop.main.{name}", namespace="duckdb://shop.duckdb")] for name in ("src", "lines"))
    send(done(1, *ends, namespace="dbt", job="shop.main.shop.lines.build.run"))
    [job] = get("jobs")["jobs"]
    assert (job["name"], len(job["inputs"]), len(job["outputs"])) == ("shop.main.shop.lines.build.run", 1, 1)
    assert len(get("graph", nodeId="job:dbt:model.shop.lines", level="mixed")["nodes"]) == 3


def test_a_scanned_job_and_its_edges_say_where_the_code_is(con, get):
    source, target = (Relation("", "", name, location="default") for name in "st")
    lineage = QueryLineage(LineageKind.DML, (Target(target, (Source(source),)),))
    found = Reported(lineage, "scan", "inferred", code_file="load.sql", code_line=2)
    access.report(con, "SCAN", [found], job=Job("default", "load"))
    [job] = get("jobs")["jobs"]
    [edge] = get("graph", nodeId="dataset:default:t")["edges"]
    assert (job["location"], edge["codeFile"], edge["codeLine"]) == ("load.sql:2", "load.sql", 2)
