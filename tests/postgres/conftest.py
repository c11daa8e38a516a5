"""One PostgreSQL for all these tests, and an empty database and state folder for each."""

import importlib.util

import pytest
from postgres_server import PostgresServer, Relay, programs_folder
from support import missing

import lineage_db
from lineage_db.recording.postgres import backend


@pytest.fixture(scope="session")
def running_server(tmp_path_factory):
    if not programs_folder() or not importlib.util.find_spec("psycopg"):
        missing("needs PostgreSQL and the postgres extra")
    with PostgresServer(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture
def server(running_server):
    """A test may leave it stopped."""
    yield running_server
    if not running_server.is_running:
        running_server.start()


@pytest.fixture
def state(tmp_path_factory):
    return tmp_path_factory.mktemp("state")


@pytest.fixture
def url(server, folder, state, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(state / "here"))
    monkeypatch.setenv("LINEAGE_DB_HOST", "here")
    return server.url(server.create_database())


@pytest.fixture
def no_worker(monkeypatch):
    """Events are delivered only by a query, a flush or closing, so the test chooses their order."""
    monkeypatch.setattr(backend, "SHORTEST_PAUSE", 600)
    monkeypatch.setattr(backend, "LONGEST_PAUSE", 600)


@pytest.fixture
def relay(server):
    with Relay(server.port) as relay:
        yield relay


@pytest.fixture
def on(url, state, monkeypatch):
    """`on(host, database)` connects as another machine would: they share only the server and the folder."""
    opened = []

    def connect(host, database=":memory:", **options):
        with monkeypatch.context() as patch:
            patch.setenv("XDG_STATE_HOME", str(state / host))
            patch.setenv("LINEAGE_DB_HOST", host)
            opened.append(lineage_db.connect(database, **{"history": url, **options}))
        return opened[-1]

    yield connect
    for con in opened:
        con.close()
