"""Fixtures and helpers for all tests. Helpers are imported from `support`."""

import logging
import os

import pytest
from hypothesis import HealthCheck, settings

import lineage_db

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
pytest.register_assert_rewrite("planner.cases", "planner.experiments")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that needs Chromium or the shared history's PostgreSQL is a slow one, and so is a long one."""
    for item in items:
        if item.get_closest_marker("long"):
            item.add_marker("slow")
        for fixture, mark in (("browser", "browser"), ("running_server", "postgres")):
            if fixture in item.fixturenames:
                item.add_marker(mark)
                item.add_marker("slow")


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in ("HISTORY", "STATEMENT_TEXT", "RECORD_READS", "OPENLINEAGE", "NAMESPACE"):
        monkeypatch.delenv(f"LINEAGE_DB_{name}", raising=False)
    monkeypatch.delenv("COLUMNS", raising=False)  # readline sets it for pytest's workers


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def warnings(caplog):
    """Call it for the warnings that lineage_db has logged."""
    return lambda: [
        r.getMessage() for r in caplog.records if r.name == "lineage_db" and r.levelno >= logging.WARNING
    ]


@pytest.fixture
def con(folder):
    """A wrapped connection to shop.duckdb, which holds src(a, b, c) with one row."""
    with lineage_db.connect(os.fspath(folder / "shop.duckdb")) as connection:
        connection.execute("CREATE TABLE src(a INT, b INT, c INT); INSERT INTO src VALUES (1, 2, 3)")
        yield connection
