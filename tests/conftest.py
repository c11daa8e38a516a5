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

#: The parts around the core, and the property tests that take longest.
SLOW = (
    "answers/",
    "dbt/",
    "explorer/",
    "exports/",
    "service/",
    "dropin/test_module.py",
    "history/test_replay.py",
    "lifecycle/test_connections.py",
    "lifecycle/test_crashes.py",
    "lifecycle/test_faults.py",
    "lifecycle/test_other_catalogs.py",
    "lifecycle/test_state_machine.py",
    "lifecycle/test_stored_plans.py::test_a_stored_plan_never",
    "lifecycle/test_upkeep.py",
    "planner/test_perturbation.py",
    "scanner/test_two_databases.py",
    "test_cli_habits.py",
    "test_docs.py",
    "test_traversal.py",
)
#: What `.ci/run` has no time for, besides the tests that are marked as long.
LONG = (
    "clients/test_dbt.py::test_the_plugins_config",
    "clients/test_mypy.py",
    "explorer/test_agreement.py",
    "explorer/test_browsing.py",
    "explorer/test_page.py::test_the_lit_path",
    "service/test_real_events.py::test_events_over_http",
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that needs Chromium or the shared history's PostgreSQL is a slow one, and so is a long one."""
    for item in items:
        name = item.nodeid.removeprefix("tests/")
        if name.startswith(LONG):
            item.add_marker("long")
        if item.get_closest_marker("long") or name.startswith(SLOW):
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
