"""Jobs, runs, datasets, versions, facets and tags, through Marquez's routes."""

from datetime import UTC, datetime

import pytest
from service.made_events import at, copied, dataset, dataset_event, done, job_event, path, run_event, run_id

pytestmark = pytest.mark.slow

JOB, TABLE = path("jobs", "jobs", "etl"), path("wh", "datasets", "t")


def names(items):
    return [item["name"] for item in items]


def test_a_job_version_changes_with_datasets_and_location_only(send, get):
    located = {"sourceCodeLocation": {"url": "https://example.com/v2"}}
    send(done(1, ["a"], ["t"], sql={"query": "SELECT 1"}), done(2, ["a"], ["t"], sql={"query": "SELECT 2"}))
    (first,) = get(f"{JOB}/versions")["versions"]
    assert (first["createdAt"], first["latestRun"]["id"]) == (at(1), run_id(2))
    send(done(3, ["b"], ["t"]), done(4, ["b"], ["t"], **located), run_event("START", 5, ["c"], ["t"]))
    versions = get(f"{JOB}/versions")["versions"]
    assert [(names(v["inputs"]), bool(v["location"])) for v in versions] == [
        (["b"], True),
        (["b"], False),
        (["a"], False),
    ]
    assert get(f"{JOB}/versions/{first['version']}") == first
    job = get(JOB)
    assert (job["currentVersion"], job["latestRun"]["state"]) == (versions[0]["version"], "RUNNING")


def test_each_write_is_a_version_but_only_names_and_types_make_a_schema_version(send, get):
    send(done(1, [], [dataset("t", "a b")]))
    (first,) = get(f"{TABLE}/versions")["versions"]
    send(done(2, [], [dataset("t", "b a")]), done(3, [], ["t"]), done(4, [], [dataset("t", "a b:TEXT")]))
    send(run_event("FAIL", 5, [], ["t"]))
    versions = get(f"{TABLE}/versions")["versions"]
    assert [v["createdByRun"]["id"] for v in versions] == [run_id(n) for n in (4, 3, 2, 1)]
    assert [v["currentSchemaVersion"] == first["currentSchemaVersion"] for v in versions] == [
        False,
        True,
        True,
        True,
    ]
    assert get(f"{TABLE}/versions/{first['version']}") == first
    assert get(TABLE)["currentVersion"] == versions[0]["version"]


def test_a_run_reads_the_version_of_its_time(send, get):
    send(done(1, ["raw"], ["t"]), done(2, ["t"], ["u"], job="next"), done(3, ["raw"], ["t"]))
    (read,) = get(f"jobs/runs/{run_id(2)}")["inputDatasetVersions"]
    assert read == get(f"jobs/runs/{run_id(1)}")["outputDatasetVersions"][0]
    assert [each["run"]["id"] for each in get("runlineage/upstream", runId=run_id(2))["runs"]] == [
        run_id(2),
        run_id(1),
    ]
    (untouched,) = get(path("wh", "datasets", "raw", "versions"))["versions"]
    assert untouched["createdByRun"] is None


def test_the_newest_facet_of_each_name_wins(send, get):
    def event(minute, **facets):
        return run_event("OTHER", minute, [], [dataset("t", **facets)], run=1, run_facets=facets, **facets)

    send(event(2, acme_cost={"eur": 2}, acme_old={"_deleted": True}))
    send(event(1, acme_cost={"eur": 1, "usd": 1}, acme_old={"x": 1}, acme_team={"name": "ops"}))
    expected = {"acme_cost": {"eur": 2}, "acme_team": {"name": "ops"}}
    facets = f"jobs/runs/{run_id(1)}/facets"
    for found in (get(JOB), get(TABLE), get(facets, type="run"), get(facets, type="job")):
        assert found["facets"] == expected


def test_a_parent_facet_makes_the_parent_job_and_run(send, get):
    parent = {"parent": {"run": {"runId": run_id(9)}, "job": {"namespace": "jobs", "name": "dag"}}}
    send(done(1, run_facets=parent))
    assert get(JOB)["parentJobName"] == "dag"
    assert get(path("jobs", "jobs", "dag.etl")) == get(JOB)
    assert get(f"jobs/runs/{run_id(9)}")["state"] == "NEW"
    send(done(9, job="dag"))
    assert [run["state"] for run in get(path("jobs", "jobs", "dag", "runs"))["runs"]] == ["COMPLETED"]


def test_statements_are_jobs_and_runs(con, get, folder):
    con.execute("CREATE TABLE t AS SELECT a FROM src; INSERT INTO t SELECT b FROM src")
    with con.lineage.job("nightly"):
        con.execute("CREATE TABLE u AS FROM t; COPY u TO 'u.csv'")
    nightly, lone = get("jobs")["jobs"]
    assert (lone["name"], names(lone["inputs"]), len(lone["latestRuns"])) == (
        "shop.main.t",
        ["shop.main.src"],
        2,
    )
    assert (nightly["name"], names(nightly["outputs"])) == ("nightly", ["shop.main.u", str(folder / "u.csv")])
    assert get(f"jobs/runs/{nightly['latestRun']['id']}")["state"] == "COMPLETED"
    listed = get(path(lone["namespace"], "jobs", "shop.main.t", "versions"))["versions"]
    assert [version["version"] for version in listed] == [lone["currentVersion"]]
    table = path(f"duckdb://{folder}/shop.duckdb", "datasets", "shop.main.t")
    assert [f["field"] for f in get(table)["columnLineage"][0]["inputFields"]] == ["a", "b"]
    assert [names(version["fields"]) for version in get(f"{table}/versions")["versions"]] == [["a"], ["a"]]


def test_a_table_answers_under_each_of_its_names(con, send, get, folder):
    con.execute("CREATE TABLE t AS SELECT a FROM src")
    send(
        dataset_event(
            1, dataset("shop.main.t", "stale", "duckdb://shop.duckdb", documentation={"description": "Hi"})
        )
    )
    for namespace in ("duckdb://shop.duckdb", f"duckdb://{folder}/shop.duckdb"):
        table = get(path(namespace, "datasets", "shop.main.t"))
        assert (table["namespace"], table["description"], names(table["fields"])) == (namespace, "Hi", ["a"])


def test_tags_are_those_of_the_history(con, send, http, get):
    labelled = dataset("a", "x", tags={"tags": [{"key": "tier", "value": "gold"}]})
    send(done(1, [labelled], [copied("a", "t", "x")]))
    source = path("wh", "datasets", "a")
    assert http.post(f"{source}/fields/x/tags/pii").json()["fields"][0]["tags"] == ["pii"]
    assert http.post(f"{source}/tags/raw").json()["tags"] == ["raw", "tier:gold"]
    assert http.post(f"{JOB}/tags/daily").json()["tags"] == ["daily"]
    assert http.post(f"{source}/fields/none/tags/pii").status_code == 404
    http.put("tags/pii", json={"description": "Personal"})
    assert get("tags", limit=2)["tags"] == [
        {"name": "daily", "description": None},
        {"name": "pii", "description": "Personal"},
    ]
    reached = con.execute("SELECT object_name FROM lineage_tags() WHERE tag = 'pii' ORDER BY 1").fetchall()
    assert reached == [("a",), ("t",)]
    assert http.delete(f"{source}/fields/x/tags/pii").json()["fields"][0]["tags"] == []
    assert http.delete(f"{JOB}/tags/daily").json()["tags"] == []


def test_delete_hides_until_a_later_event(send, http, get):
    send(done(1, ["a"], ["t"]))
    for hidden in (TABLE, JOB):
        assert http.delete(hidden).status_code == 200
        assert http.get(hidden).status_code == 404
    assert http.delete(path("wh")).json()["isHidden"]
    assert get(path("wh", "datasets"))["totalCount"] == 0
    send(done(2, [], ["t"]))
    assert (get(TABLE)["name"], get(JOB)["name"], get(path("wh"))["isHidden"]) == ("t", "etl", False)


def test_lists_are_paged_and_filtered(send, get):
    send(
        *(done(n, [], [f"t{n}"]) for n in range(1, 6)),
        run_event("FAIL", 6, job="other"),
        job_event(0, job="idle"),
    )
    page = get(path("wh", "datasets"), limit=2, offset=1)
    assert (names(page["datasets"]), page["totalCount"]) == (["t2", "t3"], 5)
    page = get(f"{JOB}/runs", limit=2, offset=1)
    assert ([run["id"] for run in page["runs"]], page["totalCount"]) == ([run_id(4), run_id(3)], 5)
    assert get(f"{JOB}/runs", limit=0) == {"runs": [], "totalCount": 5}
    assert names(get("jobs")["jobs"]) == ["other", "etl", "idle"]
    assert names(get("jobs", lastRunStates=["FAILED", "NEW"])["jobs"]) == ["other"]
    page = get("events/lineage", after=at(2), before=at(5), sortDirection="asc", limit=2)
    assert ([event["eventTime"] for event in page["events"]], page["totalCount"]) == ([at(2), at(3)], 3)
    assert names(get("search", q="T", filter="dataset", sort="UPDATE_AT", limit=2)["results"]) == ["t5", "t4"]
    assert names(get("search", q="e", after="2025-03-01", before="2025-03-02")["results"]) == [
        "etl",
        "idle",
        "other",
    ]


def test_an_event_comes_back_as_it_was_sent(send, get):
    event = done(1, [dataset("a", "x") | {"inputFacets": {}}], run_facets={"acme": {"_": ["é", None, 1.5]}})
    event["outputs"] = [dataset("t") | {"outputFacets": {"outputStatistics": {"rowCount": 3}}}]
    send(event, event)
    assert get("events/lineage") == {"events": [event], "totalCount": 1}


def test_statistics(send, get):
    send(
        done(1, ["a"], ["t"]) | {"eventTime": datetime.now(UTC).isoformat()}, run_event("FAIL", 2, job="old")
    )
    hours = get("stats/lineage-events", period="DAY", timezone="Asia/Kathmandu")
    assert (len(hours), sum(h["complete"] for h in hours), sum(h["fail"] for h in hours)) == (24, 1, 0)
    days = get("stats/jobs", period="WEEK")
    assert (len(days), days[0]["count"], days[-1]["count"]) == (7, 1, 2)
