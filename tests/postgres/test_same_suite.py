"""The sqllogic suites give the same answers when the history is on PostgreSQL."""

from collections import defaultdict

import pytest
from sqllogictest import Runner
from support import ROOT

import lineage_db

QUICK = ("attached_files", "files", "temporary_objects", "transactions")
SUITES = [
    pytest.param(path, marks=() if path.stem in QUICK else pytest.mark.long)
    for path in sorted((ROOT / "tests" / "sqllogic").glob("*.test"))
]


class SharedRunner(Runner):
    def _record(self, lines, where):
        """Which of the user's databases holds the history is the one thing that differs: none does."""
        if any("duckdb_tables() WHERE schema_name = 'system_history'" in line for line in lines):
            lines = lines[: lines.index("----") + 1]
        super()._record(lines, where)


@pytest.mark.parametrize("suite", SUITES, ids=lambda path: path.stem)
def test_suite(suite, url, server, warnings):
    """A suite expects each database that it loads to have a history of its own."""
    urls = defaultdict(lambda: server.url(server.create_database()) if urls else url)
    SharedRunner(lambda path, **how: lineage_db.connect(path, history=urls[path], **how)).run_file(suite)
    assert warnings() == []
