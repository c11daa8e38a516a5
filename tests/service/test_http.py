"""Posting events, and what the guard lets in."""

import gzip
import json

import pytest
from click.testing import CliRunner
from service.made_events import done, graph

from lineage_db.cli import main
from lineage_db.service.events.files import MAX_BYTES

pytestmark = pytest.mark.slow

GZIP = {"Content-Encoding": "gzip"}


def test_one_event_plain_or_gzipped(con, http):
    assert http.post("lineage", json=done(1, ["a"], ["b"])).status_code == 201
    packed = gzip.compress(json.dumps(done(2, ["b"], ["c"])).encode())
    assert http.post("lineage", content=packed, headers=GZIP).status_code == 201
    assert graph(con) == ["a>b", "b>c"]


def test_a_batch_keeps_its_good_events(con, http):
    assert http.post("lineage/batch", json=[done(1, ["a"], ["b"])]).status_code == 204
    report = http.post("lineage/batch", json=[{"eventTime": 1}, done(2, ["b"], ["c"])]).json()
    assert (report["status"], report["summary"]["successful"]) == ("partial_success", 1)
    assert report["failed_events"][0]["reason"].startswith("eventTime")
    mixed = http.post("lineage", json=[done(3, ["c"], ["d"]), done(4) | {"job": None}])
    assert (mixed.status_code, mixed.json()["message"]) == (400, "[1] job is missing")
    assert graph(con) == ["a>b", "b>c", "c>d"]


def test_bad_bodies_are_explained(http):
    for body, headers, status, message in [
        (b"", {}, 400, "not JSON"),
        (b"\xff{", {}, 400, "not JSON"),
        (b"[" * 100_000, {}, 400, "nested too deeply"),
        (json.dumps(done(1) | {"run": {}}).encode(), {}, 400, "run.runId is missing"),
        (b"[" + b"0," * 100_000 + b"0]", {}, 413, "100000 events"),
        (gzip.compress(b'{"run": [' + b"{}," * 1_600_000 + b"{}]}", 1), GZIP, 413, "opening brackets"),
        (b"{}", GZIP, 400, "not valid gzip"),
        (gzip.compress(b"{}")[:-3], GZIP, 400, "not valid gzip"),
        (b"{}", {"Content-Encoding": "br"}, 415, "gzip"),
        (b" " * (MAX_BYTES + 1), {}, 413, str(MAX_BYTES)),
        (gzip.compress(b" " * (MAX_BYTES + 1), 1), GZIP, 413, "decompressed"),
    ]:
        response = http.post("lineage", content=body, headers=headers)
        assert (response.status_code, message in response.json()["message"]) == (status, True), response.text


def test_an_event_of_more_than_10_mb_and_one_with_nan(http, get):
    facets = {"plan": {"text": "x" * 11_000_000, "cost": float("nan"), "odd": "\ud800\0"}}
    assert http.post("lineage", content=json.dumps(done(1, run_facets=facets))).status_code == 201
    assert get("events/lineage")["events"][0]["run"]["facets"] == {"plan": facets["plan"] | {"cost": None}}


def test_host_and_origin(con, client_of):
    client = client_of(con, host_names=["lineage.internal"])
    for headers, status in [
        ({"Host": "127.0.0.1:8080"}, 200),
        ({"Host": "Lineage.Internal", "Origin": "https://lineage.internal"}, 200),
        ({"Origin": "http://localhost:5000"}, 200),
        ({"Host": "other.example"}, 403),
        ({"Host": "localhost.other.example:5000"}, 403),
        ({"Origin": "http://localhost:3000"}, 403),
        ({"Origin": "null"}, 403),
    ]:
        assert client.get("namespaces", headers=headers).status_code == status, headers
    assert client.post("lineage", json=done(1, ["a"], ["b"]), headers={"Origin": "null"}).status_code == 403
    assert graph(con) == []


def test_a_token_guards_every_route(con, client_of):
    client = client_of(con, token="s3cret")
    for url in ("namespaces", "http://localhost:5000/", "http://localhost:5000/openapi.json"):
        for header in ("", "Bearer wrong", "Basic ***", "s3cret"):
            assert client.get(url, headers={"Authorization": header}).status_code == 401
        assert client.get(url, headers={"Authorization": "Bearer s3cret"}).status_code == 200
        assert client.get(url, auth=("anyone", "s3cret")).status_code == 200


def test_the_explorer_shows_what_was_posted(http):
    http.post("lineage", json=done(1, ["upstream_feed"], ["b"]))
    assert http.get("http://localhost:5000/").headers["content-type"].startswith("text/html")
    assert "upstream_feed" in http.get("http://localhost:5000/data/listing").text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--host", "0.0.0.0"], "LINEAGE_DB_TOKEN"), (["--token-file", "empty"], "must hold")],
)
def test_serve_refuses_to_start_unguarded(folder, needs, monkeypatch, arguments, message):
    needs("fastapi", "uvicorn")
    monkeypatch.delenv("LINEAGE_DB_TOKEN", raising=False)
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it began to listen"))
    (folder / "empty").write_text("\n")
    result = CliRunner().invoke(main, ["serve", "hub.duckdb", *arguments])
    assert (result.exit_code, message in result.output) == (1, True)
    assert not (folder / "hub.duckdb").exists()
