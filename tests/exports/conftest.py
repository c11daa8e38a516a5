import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow
import pytest
from click.testing import CliRunner
from support import ROOT

import lineage_db
from lineage_db.capture import access
from lineage_db.cli import main
from lineage_db.graph.links import read_graph
from lineage_db.history.events import Job, Reported
from lineage_db.model import Column, ColumnEdge, LineageKind, QueryLineage, Relation, Source, Target
from lineage_db.text.names import quote

AWKWARD = [
    'say "hi"',
    "a[0]{b}(c)]]>",
    "line\nbreak",
    "<b>&amp; #35; -->",
    "back\\slash \\N\\",
    "`x` *y* _z_ $$1$$ fa:fa-car",
    "end",
    "direction TB",
    "a.b|c;%%d",
    "1. größe 表 🦆",
]


def report(con, source, target, origin, confidence):
    """Column `a` of `source` goes into column `a` of `target`, says a job that was not seen to run."""
    flow = ColumnEdge(Column("a"), Column("a"))
    lineage = QueryLineage(LineageKind.DML, (Target(target, (Source(source, (flow,)),)),))
    access.report(
        con, "SCAN", [Reported(lineage, origin, origin, confidence)], job=Job("airflow", "dag.load")
    )


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """The path of a database with the shop pipeline, and a little of all that a history can hold."""
    path = tmp_path_factory.mktemp("exports") / "shop.duckdb"
    script = (ROOT / "examples/shop/pipeline.sql").read_text()
    script = script.replace("'examples/", f"'{ROOT}/examples/").replace("'best_", f"'{path.parent}/best_")
    with lineage_db.connect(path) as con:
        con.execute(script)
        con.execute("""
            CREATE TABLE base AS SELECT 1 AS a, 2 AS b, 3 AS c;
            CREATE TABLE gone AS SELECT a, b FROM base;
            CREATE TABLE kept AS SELECT a, b FROM gone;
            CREATE TABLE forgotten AS SELECT a FROM base;
            INSERT INTO kept(a) SELECT a FROM base;
            INSERT INTO kept(b) SELECT b + c FROM base WHERE a > 0;
            UPDATE kept SET b = a + 1;
            DROP TABLE gone; DROP TABLE forgotten;
            CREATE OR REPLACE TABLE base AS SELECT 1 AS a, 2 AS b;
        """)
        con.register("frame", pyarrow.table({"a": [1]}))
        con.execute("CREATE TABLE from_frame AS SELECT a FROM frame")
        raw, clean, mart = (
            Relation("", "", name, location="hive://lake") for name in ("raw", "clean", "mart")
        )
        report(con, raw, clean, "declared", 1.0)
        report(con, clean, mart, "inferred", 0.7)
    return os.fspath(path)


@pytest.fixture(scope="session")
def shop_graph(shop):
    with lineage_db.connect(shop, read_only=True) as con:
        return read_graph(con)


@pytest.fixture(scope="session")
def awkward_graph():
    """Each awkward text names a table and its one column, which come from `src.a`."""
    with lineage_db.connect() as con:
        con.execute("CREATE TABLE src(a INT)")
        for name in AWKWARD:
            con.execute(f"CREATE TABLE {quote(name)} AS SELECT a AS {quote(name)} FROM src")
        return read_graph(con)


@pytest.fixture
def awkward_names():
    return AWKWARD


@pytest.fixture
def export():
    return lambda *arguments: CliRunner().invoke(main, ["export", *arguments], catch_exceptions=False)


@pytest.fixture(autouse=True)
def _no_outside_endpoints(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.upper().startswith(("OPENLINEAGE", "OPENMETADATA")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", os.fspath(tmp_path))


class Server(ThreadingHTTPServer):
    """Answers with `answer(method, path, body)` -> (status, JSON[, headers]), and keeps the requests."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.answer = lambda method, path, body: (201, {})

    def handle_error(self, request, client_address):
        """A client may hang up."""


class _Handler(BaseHTTPRequestHandler):
    def respond(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        self.server.requests.append((self.command, self.path, self.headers, body))
        status, reply, *headers = self.server.answer(self.command, self.path, body)
        data = json.dumps(reply).encode()
        self.send_response(status)
        for name, value in (("Content-Length", len(data)), *headers):
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_DELETE = do_PUT = do_POST = respond

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with Server() as running:
        thread = threading.Thread(target=running.serve_forever, args=(0.01,))
        thread.start()
        yield running
        running.shutdown()
        thread.join()
