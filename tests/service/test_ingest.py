"""`lineage-db ingest`: files as people save them, bad events, and secrets."""

import gzip
import io
import json

import pytest
from click.testing import CliRunner
from service.made_events import column_lineage, dataset, done, field, graph, run_id

import lineage_db
from lineage_db.cli import main
from lineage_db.service.events import files
from lineage_db.service.events.parsing import parse
from lineage_db.service.events.values import EventError

pytestmark = pytest.mark.slow

EVENTS = [done(1, ["é"], ["b"]), done(2, ["b"], ["c"], job="next")]
LINES = "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in EVENTS)
PRETTY = json.dumps(EVENTS, indent=2, ensure_ascii=False)


def ingest(*arguments, **options):
    return CliRunner().invoke(main, ["ingest", "hub.duckdb", *arguments], **options)


def stored_graph():
    with lineage_db.connect("hub.duckdb", read_only=True) as con:
        return graph(con)


def read(data):
    return [
        (line, str(e) if isinstance(e, EventError) else e) for line, e in files.read_events(io.BytesIO(data))
    ]


@pytest.mark.parametrize("chunk", [7, 1 << 20])
@pytest.mark.parametrize(
    "data",
    [
        LINES.encode(),
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        LINES.encode("utf-16"),
        PRETTY.encode(),
        json.dumps(EVENTS).encode(),
        "".join(json.dumps(event, indent=1) for event in EVENTS).encode(),
        gzip.compress(LINES[:50].encode()) + gzip.compress(LINES[50:].encode()),
    ],
    ids=["lines", "bom-crlf", "utf-16", "pretty", "array", "in-a-row", "gzip"],
)
def test_every_layout_gives_the_same_events(data, chunk, monkeypatch):
    monkeypatch.setattr(files, "_CHUNK", chunk)
    assert [event for _, event in read(data)] == EVENTS


def test_files_and_standard_input(folder):
    (folder / "my events.json.gz").write_bytes(gzip.compress(json.dumps(EVENTS[0]).encode()))
    result = ingest("my events.json.gz", "-", input=json.dumps(EVENTS[1]))
    assert (result.exit_code, result.output) == (0, "Ingested 2 events.\n")
    assert stored_graph() == ["b>c", "é>b"]


def test_bad_lines_are_named_and_good_ones_kept(folder):
    first, second = LINES.splitlines()
    nameless = json.dumps(done(3, [{"namespace": "wh"}]))
    (folder / "e.jsonl").write_text("\n".join([first[:40], first, "5", nameless, '{"a":', second]))
    result = ingest("e.jsonl")
    assert result.exit_code == 1
    assert [line.split(": ")[:2] for line in result.stderr.splitlines()] == [
        ["e.jsonl:1", "the event is not JSON"],
        ["e.jsonl:3", "the event must be an object"],
        ["e.jsonl:4", "inputs[0].name is missing"],
        ["e.jsonl:5", "the event is not JSON"],
    ]
    assert stored_graph() == ["b>c", "é>b"]


def test_a_broken_event_in_an_indented_array_costs_only_itself():
    (line, error), (_, event) = read(PRETTY.replace('"producer":', "producer:", 1).encode())
    assert (line, error.startswith("the event is not JSON"), event) == (2, True, EVENTS[1])


def test_a_cut_gzip_file_keeps_what_came_before():
    found = read(gzip.compress((LINES * 200).encode())[:-20])
    assert found[0][1] == EVENTS[0]
    assert found[-1][1].startswith("the file is damaged")


def test_an_event_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    monkeypatch.setattr(files, "_CHUNK", 100)
    found = read((json.dumps({"pad": "x" * 5000}) + "\n" + LINES).encode())
    assert [event for _, event in found] == ["the event is longer than 1000 characters", *EVENTS]


def nested(depth):
    return {"x": nested(depth - 1)} if depth else {}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"eventTime": None}, "eventTime is missing"),
        ({"eventTime": "yesterday"}, "eventTime must be a time"),
        ({"eventTime": "0001-01-01T00:00:00+05:00"}, "eventTime must be a time"),
        ({"eventType": "DONE"}, "eventType must be one of"),
        ({"run": None}, "run is missing"),
        ({"run": {}}, "run.runId is missing"),
        (
            {"run": {"runId": "r", "facets": {"parent": {"run": {"runId": "p"}}}}},
            "run.facets.parent.job.namespace is",
        ),
        ({"run": {"runId": "r", "facets": nested(200)}}, "run.facets is nested more than"),
        ({"job": {"namespace": "n", "name": ""}}, "job.name must be a string"),
        ({"job": {"namespace": "n\0", "name": "j"}}, "job.namespace holds a NUL"),
        ({"inputs": {}}, "inputs must be an array"),
        ({"inputs": [dataset("x" * 5000)]}, "inputs[0].name is longer than"),
        ({"outputs": [dataset("t", schema={"fields": [{}]})]}, "outputs[0].facets.schema.fields[0].name is"),
        (
            {"outputs": [dataset("t", columnLineage=column_lineage(x=[dataset("o")]))]},
            "outputs[0].facets.columnLineage.fields.x.inputFields[0].field is missing",
        ),
        (
            {"inputs": [dataset("a")] * 300, "outputs": [dataset("b")] * 300},
            "inputs and outputs make more than",
        ),
    ],
)
def test_a_bad_event_names_its_field(change, message):
    with pytest.raises(EventError) as raised:
        parse(done(1) | change)
    assert str(raised.value).startswith(message)


def test_what_real_producers_get_wrong_is_taken():
    sloppy = {
        "eventTime": "2025-03-01T00:01:00",
        "eventType": "complete",
        "run": {"runId": run_id(171).upper(), "facets": None},
        "job": {"namespace": "jobs", "name": "etl", "facets": {"sql": None}},
        "inputs": None,
    }
    row, clean = parse(sloppy).row, parse(done(1, run=171)).row
    assert (row.event_us, row.event_type, row.run_id) == (clean.event_us, "COMPLETE", clean.run_id)
    named = [parse(sloppy | {"run": {"runId": name}}).row.run_id for name in ("daily", "daily", "hourly")]
    assert named[0] == named[1] != named[2]


def test_secrets_reach_neither_the_journal_nor_the_history(con, folder):
    from lineage_db.service.ingest.intake import Intake

    source = {"name": "db", "uri": "jdbc:postgresql://me:hunter1@db/x?password=hunter2&ssl=true"}
    settings = {
        "properties": {"fs.s3a.secret.key": "hunter3"},
        "args": ["--db-password", "hunter7", "load.sh --token 'hunter8 hunter9' --day 1"],
        "env": [{"name": "API_TOKEN", "value": "hunter4"}],
    }
    lineage = column_lineage(password=[field("o.password", namespace="postgres://me:hunter5@db:5432")])
    output = dataset("t", "password", dataSource=source, columnLineage=lineage)
    sql = {"query": "ATTACH 'dbname=x password=hunter6' AS p"}
    intake = Intake.open(con)
    intake.accept([intake.parse(done(1, [], [output], run_facets={"spark": settings}, sql=sql))])
    journal = (folder / "shop.duckdb.lineage").read_text()
    assert "ssl=true" in journal
    assert "hunter" not in journal
    assert graph(con) == ["o.password>t.password", "o>t"]
    assert "hunter" not in str(con.execute("FROM system_history.log_history").fetchall())


def test_statement_text_applies_to_events():
    event = done(1, sql={"query": "SELECT 'Ada' AS name"})
    assert "SELECT ? AS name" in str(parse(event, "blank").facets)
    assert "SELECT" not in str(parse(event, "none").facets)
