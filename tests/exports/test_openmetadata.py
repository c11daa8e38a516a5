import json
import socket
import uuid
from dataclasses import replace
from urllib.parse import unquote

import pytest

from lineage_db.errors import LineageError
from lineage_db.exports.openmetadata import client, edges
from lineage_db.exports.openmetadata.names import Services
from lineage_db.graph.model import Graph

pytestmark = pytest.mark.slow


@pytest.fixture
def catalog(server, shop_graph, monkeypatch):
    """The server, answering as OpenMetadata does for the tables in `catalog.tables`."""
    monkeypatch.setattr(client, "FIRST_PAUSE", 0.001)
    server.tables = {f"duck.{n.name}": [c.name for c in n.columns] for n in shop_graph.nodes if n.parts}

    def answer(method, path, body):
        if method == "PUT":
            return 200, {}
        fqn = unquote(path.removeprefix("/api/v1/tables/name/").partition("?")[0])
        if fqn not in server.tables:
            return 404, {"code": 404, "message": f"table instance for {fqn} not found"}
        columns = [
            {"name": c.upper(), "fullyQualifiedName": f"{fqn}.{c.upper()}"} for c in server.tables[fqn]
        ]
        return 200, {"id": table_id(fqn), "fullyQualifiedName": fqn, "columns": columns}

    server.answer = answer
    return server


def table_id(fqn):
    return str(uuid.uuid5(uuid.NAMESPACE_OID, fqn))


def connect(server, **options):
    return client.Client(server.url, **{"token": "s3cret", "timeout": 5, "retries": 2, **options})


def send(graph, api, services=("duck",)):
    return edges.export_edges(graph, Services(services), api.find, api.store)


def dry(graph, services=("duck",)):
    return edges.export_edges(graph, Services(services), edges.unasked, lambda body: None)


def by_pair(bodies):
    return {
        ">".join(
            body["edge"][end]["fullyQualifiedName"].split(".")[-1] for end in ("fromEntity", "toEntity")
        ): body["edge"]
        for body in bodies
    }


def test_each_pair_is_put_once_with_all_its_statements(catalog, shop_graph):
    outcome = send(shop_graph, connect(catalog))
    puts = [
        body for method, path, _, body in catalog.requests if (method, path) == ("PUT", "/api/v1/lineage")
    ]
    stored = by_pair(puts)
    assert len(puts) == len(stored) == 6
    assert outcome.left_out == 6
    edge = stored["base>kept"]
    assert edge["fromEntity"]["id"] == table_id("duck.shop.main.base")
    assert edge["lineageDetails"]["sqlQuery"].count("INSERT") == 2
    # base.c is gone; the others are spelt as the server has them.
    assert [(c["fromColumns"], c["toColumn"]) for c in edge["lineageDetails"]["columnsLineage"]] == [
        (["duck.shop.main.base.A"], "duck.shop.main.kept.A"),
        (["duck.shop.main.base.B"], "duck.shop.main.kept.B"),
    ]
    assert stored["orders>order_lines"]["lineageDetails"]["source"] == "ViewLineage"
    lookups = [path for method, path, _, _ in catalog.requests if method == "GET"]
    assert len(lookups) == len(set(lookups))


@pytest.mark.parametrize(("flags", "exit_code"), [([], 0), (["--fail-on-partial"], 1)])
def test_what_the_server_lacks_is_named_and_the_rest_is_stored(catalog, shop, export, flags, exit_code):
    del catalog.tables["duck.shop.main.products"]
    catalog.tables["duck.shop.main.orders"].remove("discount")
    result = export(
        shop, "order_lines", "--to", "openmetadata", "--url", catalog.url, "--service", "duck", *flags
    )
    assert result.exit_code == exit_code
    assert "HTTP 404: table instance for duck.shop.main.products not found" in result.stderr
    assert "has no column duck.shop.main.orders.discount" in result.stderr
    assert "stored: 3" in result.stderr


def test_a_dry_run_contacts_nothing(catalog, shop, export):
    options = ["--to", "openmetadata", "--url", catalog.url, "--service", "SHOP=duck", "--dry-run"]
    result = export(shop, "daily_sales.revenue", "--depth", "1", *options)
    [edge] = by_pair(map(json.loads, result.stdout.splitlines())).values()
    # A PUT replaces the pair's columns, so asking for one must not drop the others.
    assert len(edge["lineageDetails"]["columnsLineage"]) == 3
    assert (result.exit_code, catalog.requests) == (0, [])


def test_what_was_not_seen_to_run_is_marked(shop_graph):
    def full(node):
        return replace(node, name=f"lake.db.public.{node.name}")

    links = [
        replace(k, source=full(k.source), target=full(k.target))
        for k in shop_graph.links
        if k.evidence.caveat
    ]
    stored = by_pair(dry(Graph([], links), ()).bodies)
    assert stored["raw>clean"]["lineageDetails"]["description"] == "Not seen to run: declared."
    details = stored["clean>mart"]["lineageDetails"]
    assert details["columnsLineage"][0]["function"] == "/* inferred 70% */"


def test_a_dot_is_quoted_and_reserved_characters_are_spelled_out(awkward_graph):
    outcome = dry(awkward_graph)
    names = [body["edge"]["toEntity"]["fullyQualifiedName"] for body in outcome.bodies]
    assert 'duck.memory.main."a.b|c;%%d"' in names
    assert "duck.memory.main.line__reserved__newline__break" in names
    assert outcome.problems == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_token_file_wins_over_the_environment_however_it_was_saved(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("OPENMETADATA_TOKEN", "other")
    (tmp_path / "my token").write_bytes("abc.def\r\n".encode(encoding))
    assert (client.read_token(tmp_path / "my token"), client.read_token(None)) == ("abc.def", "other")


@pytest.mark.parametrize("suffix", ["", "/", "/api", "/api/v1/"])
def test_a_busy_server_is_asked_again(catalog, suffix):
    busy, answer = [(503, {}), (429, {}, ("Retry-After", "0"))], catalog.answer
    catalog.answer = lambda *request: busy.pop() if busy else answer(*request)
    api = client.Client(catalog.url + suffix, "s3cret", timeout=5, retries=2)
    assert api.find("duck.shop.main.base").id == table_id("duck.shop.main.base")
    assert [headers["Authorization"] for _, _, headers, _ in catalog.requests] == ["Bearer s3cret"] * 3


@pytest.mark.parametrize(
    ("reply", "message", "requests"),
    [
        ((401, {"message": "s3cret expired"}), "refuses the token", 1),
        ((302, {}, ("Location", "/elsewhere")), "redirects", 1),
        ((503, {}), "is not available", 3),
        ((200, "<html>"), "does not answer as OpenMetadata does", 1),
    ],
)
def test_a_server_that_cannot_work_stops_the_export_at_once(catalog, shop_graph, reply, message, requests):
    catalog.answer = lambda *_: reply
    with pytest.raises(LineageError, match=message) as raised:
        send(shop_graph, connect(catalog))
    assert len(catalog.requests) == requests
    assert "s3cret" not in str(raised.value)


def test_a_silent_server_times_out(shop_graph):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        api = client.Client(f"http://127.0.0.1:{silent.getsockname()[1]}", None, timeout=0.05, retries=0)
        with pytest.raises(LineageError, match="cannot be reached: timed out"):
            send(shop_graph, api)


@pytest.mark.parametrize(
    ("url", "token"),
    [("file:///x", None), ("h:8585", None), ("http://me:s3cret@h", None), ("http://h", "s3cret\nX: y")],
)
def test_a_bad_address_or_token_is_refused_without_showing_it(url, token):
    with pytest.raises(LineageError, match="must be") as raised:
        client.Client(url, token, timeout=1, retries=0)
    assert "s3cret" not in str(raised.value)
