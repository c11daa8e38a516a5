"""An intake on shop.duckdb, the application in this process, and the server in another."""

import importlib.util
import os
import subprocess
import sys
from contextlib import contextmanager

import pytest
from support import missing

from lineage_db.service.ingest.intake import Intake


@pytest.fixture
def needs():
    def check(*modules):
        for module in modules:
            if not importlib.util.find_spec(module):
                missing(f"needs {module}")

    return check


@pytest.fixture
def send(con):
    """Takes events in, and flushes them."""
    intake = Intake.open(con)

    def send(*events):
        intake.accept([intake.parse(event) for event in events])
        intake.flush()

    return send


@pytest.fixture
def client_of(needs):
    needs("fastapi", "httpx2")
    from starlette.testclient import TestClient

    from lineage_db.service.http.app import create_app
    from lineage_db.service.http.guard import AccessPolicy

    return lambda con, **policy: TestClient(
        create_app(con, AccessPolicy(**policy)), "http://localhost:5000/api/v1"
    )


@pytest.fixture
def http(con, client_of):
    with client_of(con) as client:
        yield client


@pytest.fixture
def get(http):
    """The JSON of a GET that must succeed."""

    def get(path, **parameters):
        response = http.get(path, params=parameters)
        assert response.status_code == 200, response.text
        return response.json()

    return get


@pytest.fixture
def serving(folder, needs):
    """`with serving("x.duckdb") as (url, process)` runs `lineage-db serve` on a free port of loopback."""
    needs("fastapi", "uvicorn")

    @contextmanager
    def serve(*arguments, **environment):
        command = [sys.executable, "-m", "lineage_db", "serve", *arguments, "--port", "0"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
        ) as process:
            try:
                yield process.stdout.readline().split()[-1], process
            finally:
                process.terminate()

    return serve
