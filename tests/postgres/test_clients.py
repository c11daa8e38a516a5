"""The command line and `serve` on a shared history."""

import json
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack
from urllib.request import ProxyHandler, Request, build_opener

from click.testing import CliRunner
from support import copy_examples, edges

from lineage_db.cli import main

COMMANDS = (
    "run DB examples/shop/pipeline.sql",
    "tag DB customer_value.revenue finance",
    "backfill DB",
    "show DB customer_value.revenue",
    "impact DB orders",
    "origins DB customer_value.revenue",
    "tags DB",
    "vacuum DB",
)


def lineage_db(line, database, *more):
    result = CliRunner().invoke(main, [*line.replace("DB", database).split(), *more], catch_exceptions=False)
    assert result.exit_code == 0, f"{line}: {result.output}"
    return result.stdout


def test_commands_print_what_they_print_for_a_file(url, folder):
    copy_examples(folder)
    (folder / "own").mkdir()
    for line in COMMANDS:
        expected = lineage_db(line, "own/shop.duckdb")
        assert lineage_db(line, "shop.duckdb", "--history", url) == expected, line


def run_event(state, run_id, job, **datasets):
    return {
        "eventType": state,
        "eventTime": "2025-01-01T00:00:00Z" if state == "START" else "2025-01-01T00:01:00Z",
        "producer": "https://example.com/tests",
        "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
        "run": {"runId": str(uuid.UUID(int=run_id))},
        "job": {"namespace": "etl", "name": job},
        **{side: [{"namespace": "kafka://broker", "name": name}] for side, name in datasets.items()},
    }


def test_two_servers_take_the_events_of_one_run_between_them(on, url):
    def call(address, path, event=None):
        body = event and json.dumps(event).encode()
        request = Request(f"{address.rstrip('/')}/api/v1/{path}", body, {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request, timeout=60) as response:
            return json.loads(response.read() or "null")

    with ExitStack() as stack:
        command = [
            sys.executable,
            "-u",
            "-m",
            "lineage_db",
            "serve",
            ":memory:",
            "--port=0",
            "--history",
            url,
        ]
        servers = [stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE)) for _ in range(2)]
        for process in servers:
            stack.callback(process.terminate)
        first, second = (process.stdout.readline().split()[-1].decode() for process in servers)
        call(first, "lineage", run_event("START", 1, "clean", inputs="raw"))
        for address in (second, first):  # a client's retry may reach the other server
            call(address, "lineage", run_event("COMPLETE", 1, "clean", outputs="clean"))
        call(second, "lineage", run_event("COMPLETE", 2, "report", inputs="clean", outputs="report"))
        deadline = time.monotonic() + 60
        while len(call(first, "namespaces/etl/jobs")["jobs"]) < 2 and time.monotonic() < deadline:
            time.sleep(0.2)
        assert call(first, "namespaces/etl/jobs") == call(second, "namespaces/etl/jobs")

    con = on("laptop")
    assert edges(con, "trace_lineage('report', 'UPSTREAM')") == ["clean>report", "raw>clean"]
    assert con.sql("SELECT count(*) FROM system_history.lineage_events").fetchall() == [(3,)]
