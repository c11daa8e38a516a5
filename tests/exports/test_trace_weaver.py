"""The commands of trace-weaver's users, and scans as Marquez needs them."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from exports.openmetadata_server import OpenMetadata

from lineage_db.cli import main
from lineage_db.service.ingest.intake import Intake

pytestmark = pytest.mark.slow

DAG = """
from airflow import DAG
with DAG("shop"):
    SQLExecuteQueryOperator(task_id="load", sql='''
        INSERT INTO clean (a) SELECT x FROM raw; INSERT INTO counts (n) SELECT count(x) FROM raw''')
    SQLExecuteQueryOperator(task_id="probe", sql="SELECT a FROM clean")
"""


@pytest.fixture(scope="module")
def weave(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scan")
    (folder / "dag.py").write_text(DAG)
    options = ["--service", "wh", "--database", "db", "--schema", "public", "-o", folder / "w.weave.json"]
    assert CliRunner().invoke(main, map(str, ["scan", folder / "dag.py", *options])).exit_code == 0
    return str(folder / "w.weave.json")


def test_ol_is_an_array_with_one_complete_run_for_each_job(weave, export, folder):
    export(
        "--to", "ol", weave, "--dry-run", "--ol-producer", "https://example.com/ci", "-o", "new/dir/ol.json"
    )
    text = Path("new/dir/ol.json").read_text()
    assert "pkg:pypi" not in text
    events = json.loads(text)
    assert {(event["eventType"], event["producer"]) for event in events} == {
        ("COMPLETE", "https://example.com/ci")
    }
    assert {
        event["job"]["name"]: [
            [each["name"].split(".")[-1] for each in event[side]] for side in ("inputs", "outputs")
        ]
        for event in events
    } == {"shop.load": [["raw"], ["clean", "counts"]], "shop.probe": [["clean"], []]}
    load = events[0]
    assert [list(each["facets"]["columnLineage"]["fields"]) for each in load["outputs"]] == [["a"], ["n"]]
    assert len(load["job"]["facets"]["lineage_db_origin"]["inputs"]) == 1


def test_a_scan_becomes_runs_only_when_asked_and_keeps_its_run_ids(weave, export):
    def events(*flags):
        return list(map(json.loads, export(weave, "--to", "openlineage", *flags).stdout.splitlines()))

    assert not any("run" in event for event in events())
    first, again = events("--as-runs"), events("--as-runs")
    assert [event["eventType"] for event in first] == ["START", "COMPLETE"] * 2
    assert [event["run"] for event in first] == [event["run"] for event in again]
    # Marquez drops a column edge unless both ends have a schema.
    assert all(each["facets"]["schema"] for each in (*first[1]["inputs"], *first[1]["outputs"]))


def test_graphviz_takes_the_flags_of_other_formats(weave, export):
    assert export("--to", "graphviz", weave, "--dry-run", "--timeout", "0").stdout.startswith("digraph")


@pytest.mark.parametrize(
    ("flags", "token"),
    [
        ([], "bot"),
        (["--om-token", "typed"], "typed"),
        (["--om-token", "typed", "--om-token-file", "jwt"], "filed"),
    ],
)
def test_om_flags(weave, export, server, folder, monkeypatch, flags, token):
    monkeypatch.setenv("OPENMETADATA_BOT_TOKEN", "bot")
    Path("jwt").write_text("filed\n")
    server.answer = OpenMetadata()
    export("--to", "om", weave, "--om-host", f"{server.url}/api", "--om-service", "prod", "--create", *flags)
    assert server.answer.pairs() == ["raw>clean", "raw>counts"]
    assert ("tables", "prod.db.public.raw") in server.answer.entities
    assert {headers["Authorization"] for _, _, headers, _ in server.requests} == {f"Bearer {token}"}


def test_events_that_a_filter_drops_are_not_counted_as_sent(weave, export, server, folder):
    filters = [{"type": "regex", "regex": ".*counts"}]
    Path("openlineage.yml").write_text(
        json.dumps({"transport": {"type": "http", "url": server.url}, "filters": filters})
    )
    result = export(weave, "--to", "openlineage", "--as-runs", "--send")
    assert (result.stderr, len(server.requests)) == ("Sent 2 events. The client's filters dropped 2.\n", 2)


def test_a_scan_that_comes_back_as_runs_is_not_taken_for_observed(weave, export, con):
    intake = Intake.open(con)
    intake.accept(list(map(intake.parse, json.loads(export(weave, "--to", "ol").stdout))))
    assert con.execute("SELECT DISTINCT origin FROM system_history.lineage_trace").fetchall() == [
        ("declared",)
    ]
