"""The real clients. `.ci/clients` installs them and runs this folder."""

import os

import pytest

# Set before any client is imported, and passed on to the processes that the tests start.
os.environ.update(
    DO_NOT_TRACK="1",
    DBT_SEND_ANONYMOUS_USAGE_STATS="false",
    RUNTIME__DLTHUB_TELEMETRY="false",
    SQLMESH__DISABLE_ANONYMIZED_ANALYTICS="true",
)


@pytest.fixture(autouse=True)
def _nothing_failed(warnings):
    yield
    assert warnings() == []
