"""Runs each suite in `sqllogic/` through the wrapper."""

import pytest
from sqllogictest import Runner
from support import ROOT

import lineage_db

SUITES = sorted((ROOT / "tests" / "sqllogic").glob("*.test"))


@pytest.mark.parametrize("suite", SUITES, ids=lambda path: path.stem)
def test_suite(suite, folder, warnings):
    Runner(lineage_db.connect).run_file(suite)
    assert [text for text in warnings() if "in memory only" not in text] == []
