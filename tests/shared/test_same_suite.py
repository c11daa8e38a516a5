"""The sqllogic suites give the same answers when the history is on PostgreSQL."""

from functools import partial

import pytest
from sqllogictest import Runner
from support import ROOT

import lineage_db

SUITES = sorted((ROOT / "tests" / "sqllogic").glob("*.test"))


@pytest.mark.parametrize("suite", SUITES, ids=lambda path: path.stem)
def test_suite(suite, url, warnings):
    Runner(partial(lineage_db.connect, history=url)).run_file(suite)
    assert warnings() == []
