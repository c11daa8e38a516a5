"""Ingest over HTTP against an endpoint that only parses, and graph reads as events pile up.

python benchmarks/service.py [--only ingest|reads|refusal] [--events 1000000] [--against REVISION]
"""

from __future__ import annotations

import argparse
import gzip
import http.client
import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from harness import compare, report, scratch_folder
from revisions import environment_of

import lineage_db
from lineage_db.service.ingest.intake import Intake
from lineage_db.service.ingest.loading import load

CLIENTS, JOBS, COLUMNS, EVENTS_A_ROUND = 8, 200, 8, 5_000
#: The events that go through ingest before the reads are timed.
LOADED = 10_000
THIS_FILE = os.path.abspath(__file__)
PRODUCER = "https://example.com/benchmark"
READS = {
    "dataset graph": "graph?nodeId=dataset:wh:t150&depth=5",
    "column graph": "graph?nodeId=datasetField:wh:t150:c0&depth=5",
    "job graph": "graph?nodeId=job:etl:load_150&depth=5",
    "Marquez /lineage": "lineage?nodeId=dataset:wh:t150&depth=2",
    "Marquez /column-lineage": "column-lineage?nodeId=dataset:wh:t150&depth=5",
}


def facet(**fields: Any) -> dict[str, Any]:
    return {"_producer": PRODUCER, "_schemaURL": f"{PRODUCER}/facet.json", **fields}


def made_events(first: int = 0) -> Iterator[dict[str, Any]]:
    """A START and a COMPLETE for each run. Each job joins two tables of the 20 before its own."""
    schema = facet(fields=[{"name": f"c{c}", "type": "BIGINT"} for c in range(COLUMNS)])
    jobs = []
    for job in range(JOBS):
        sources = [f"t{job}", f"t{job + 1 + job * 7 % 19}"]
        copied = [{"type": "DIRECT", "subtype": "IDENTITY"}]
        fields = {
            f"c{c}": {
                "inputFields": [
                    {"namespace": "wh", "name": sources[c % 2], "field": f"c{c}", "transformations": copied}
                ]
            }
            for c in range(COLUMNS)
        }
        facets = {"schema": schema, "columnLineage": facet(fields=fields)}
        sql = facet(query=f"INSERT INTO t{job + 20} SELECT * FROM {' NATURAL JOIN '.join(sources)}")
        jobs.append(
            (
                {"namespace": "etl", "name": f"load_{job}", "facets": {"sql": sql}},
                [{"namespace": "wh", "name": name, "facets": {"schema": schema}} for name in sources],
                {"namespace": "wh", "name": f"t{job + 20}", "facets": facets},
            )
        )
    for number in count(first):
        run, is_end = divmod(number, 2)
        job_part, inputs, output = jobs[run % JOBS]
        began = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(seconds=2 * run)
        statistics = {"outputStatistics": facet(rowCount=run)}
        yield {
            "eventType": "COMPLETE" if is_end else "START",
            "eventTime": (began + timedelta(seconds=is_end)).isoformat(),
            "producer": PRODUCER,
            "schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/RunEvent",
            "run": {
                "runId": str(uuid.uuid5(uuid.NAMESPACE_OID, str(run))),
                "facets": {"nominalTime": facet(nominalStartTime=began.isoformat())},
            },
            "job": job_part,
            "inputs": inputs,
            "outputs": [{**output, "outputFacets": statistics}] if is_end else [],
        }


def serve_parsing_only() -> None:
    """The baseline: the same framework and server, and nothing but `json.loads`."""
    from fastapi import FastAPI, Request, Response

    from lineage_db.service.http import server

    async def post_event(request: Any) -> Any:
        json.loads(await request.body())
        return Response(status_code=201)

    post_event.__annotations__ = {"request": Request, "return": Response}
    app = FastAPI()
    app.post("/api/v1/lineage")(post_event)
    listener = server.listen("127.0.0.1", 0, has_token=False)
    print(server.url_of(listener), flush=True)
    server.run(app, listener)


class Served(NamedTuple):
    port: int
    process_id: int

    def cpu_seconds(self) -> float:
        """So far, as Linux reports it."""
        user, system = Path(f"/proc/{self.process_id}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


@contextmanager
def serving(database: str | None, revision: str | None = None) -> Iterator[Served]:
    """Our server, or that of a git revision. Without a database, the baseline."""
    arguments = (
        ["-m", "lineage_db", "serve", database, "--port", "0"] if database else [THIS_FILE, "--baseline"]
    )
    command, environment = [sys.executable, *arguments], environment_of(revision)
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            assert process.stdout
            yield Served(int(process.stdout.readline().rpartition(":")[2]), process.pid)
        finally:
            process.terminate()


def get(port: int, route: str) -> Any:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
    connection.request("GET", f"/api/v1/{route}")
    response = connection.getresponse()
    assert response.status == 200, response.read()
    return json.load(response)


def post_all(port: int, bodies: list[bytes]) -> None:
    """One client, which waits for each answer. It does as little as it can, so the server is the limit."""
    with socket.create_connection(("127.0.0.1", port)) as wire:
        wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for body in bodies:
            wire.sendall(
                b"POST /api/v1/lineage HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s"
                % (len(body), body)
            )
            answer = wire.recv(4096)
            assert answer.startswith(b"HTTP/1.1 201"), answer
            assert answer.endswith(b"\r\n\r\n"), answer


def ingest(rounds: int, against: str | None) -> None:
    """The servers take turns. The first round is a warm-up."""
    with ExitStack() as stack:
        servers = {
            "ours": stack.enter_context(serving("ingest.duckdb")),
            "only parsing": stack.enter_context(serving(None)),
            **({against: stack.enter_context(serving("other.duckdb", against))} if against else {}),
        }
        times: dict[str, list[tuple[float, float]]] = {name: [] for name in servers}
        events = made_events()
        for _ in range(rounds + 1):
            bodies = [json.dumps(event).encode() for event in islice(events, EVENTS_A_ROUND)]
            for name, server in servers.items():
                times[name].append(post_round(server, bodies, then_read=name != "only parsing"))
        stored = get(servers["ours"].port, "events/lineage?limit=0")["totalCount"]
        assert stored == EVENTS_A_ROUND * (rounds + 1)
    wall, cpu = ({name: [each[i] for each in taken[1:]] for name, taken in times.items()} for i in (0, 1))
    for name in list(servers)[1:]:
        title = f"ingest {EVENTS_A_ROUND:,} events from {CLIENTS} clients / {name}"
        report(title, wall["ours"], wall[name], 2 if name == "only parsing" else None)
        report("  the same, in the servers' CPU time", cpu["ours"], cpu[name], None)
    rate, size = EVENTS_A_ROUND / statistics.median(wall["ours"]), sum(map(len, bodies)) // len(bodies)
    print(f"  {rate:,.0f} events/s, of {size:,} bytes each")


def post_round(server: Served, bodies: list[bytes], *, then_read: bool) -> tuple[float, float]:
    """The seconds that it took, and the server's CPU seconds."""
    started, cpu_before = time.perf_counter(), server.cpu_seconds()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(lambda client: post_all(server.port, bodies[client::CLIENTS]), range(CLIENTS)))
    if then_read:
        get(server.port, "namespaces")  # so that the last flush counts
    return time.perf_counter() - started, server.cpu_seconds() - cpu_before


def fill(database: str, first: int, last: int) -> None:
    started = time.perf_counter()
    with lineage_db.connect(database) as con:
        events = enumerate(islice(made_events(first), last - first))
        assert not any(error for _, error in load(Intake.open(con), events))
    rate, size = (last - first) / (time.perf_counter() - started), os.path.getsize(database) / 1e6
    print(f"  loaded up to {last:,} events at {rate:,.0f}/s: {size:,.0f} MB", flush=True)


def extend_into_the_past(database: str, events: int) -> None:
    """Copy the loaded events to earlier times, under other ids. Loading a million would take minutes."""
    script = (Path(THIS_FILE).parent / "sql" / "earlier_events.sql").read_text()
    with duckdb.connect(database) as con:
        con.execute(script.format(copies=events // LOADED - 1, span_us=LOADED * 1_000_000))
    print(f"  {events:,} events: {os.path.getsize(database) / 1e6:,.0f} MB", flush=True)


def refusal() -> None:
    """The server's peak memory, as Linux reports it."""
    body = gzip.compress(b"[" + b"{}," * 9_999_999 + b"{}]")
    command = [sys.executable, "-m", "lineage_db", "serve", "refusal.duckdb", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            port = int(process.stdout.readline().rpartition(":")[2])
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
            connection.request("POST", "/api/v1/lineage", body, {"Content-Encoding": "gzip"})
            assert connection.getresponse().status == 413
            peak = int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1000
        finally:
            process.terminate()
    verdict = "met" if peak < 200 else "MISSED"
    print(f"refusing {len(body) // 1000} kB of gzip, 10 million {{}}: {peak:.0f} MB, target 200 MB {verdict}")


def reads(events: int) -> None:
    fill("few.duckdb", 0, LOADED)
    shutil.copy("few.duckdb", "many.duckdb")
    extend_into_the_past("few.duckdb", events // 10)
    extend_into_the_past("many.duckdb", events)
    later = made_events(LOADED)

    def reading(port: int, route: str, *, after_an_event: bool = False) -> Callable[[], float]:
        def read() -> float:
            if after_an_event:
                post_all(port, [json.dumps(event).encode() for event in islice(later, 2)])
            started = time.perf_counter()
            assert all(get(port, route).values())
            return time.perf_counter() - started

        return read

    with serving("many.duckdb") as (many, _), serving("few.duckdb") as (few, _):
        sizes = f"{events:,} / {events // 10:,} events"
        for name, route in READS.items():
            compare(f"{name}, {sizes}", reading(many, route), reading(few, route), rounds=21, target=2)
        fresh = [reading(port, READS["dataset graph"], after_an_event=True) for port in (many, few)]
        compare(f"dataset graph with a flush, {sizes}", *fresh, rounds=21, target=2)
        pages = (("a job's runs", "namespaces/etl/jobs/load_150/runs", None), ("100 jobs", "jobs", 1.5))
        for name, route, target in pages:
            compare(f"{name}, {sizes}", reading(many, route), reading(few, route), rounds=5, target=target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("ingest", "reads", "refusal"))
    parser.add_argument("--events", type=int, default=1_000_000, help="in the larger history")
    parser.add_argument("--rounds", type=int, default=3, help="of ingest")
    parser.add_argument("--against", metavar="REVISION", help="a git revision to compare ingest with")
    parser.add_argument("--baseline", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.baseline:
        serve_parsing_only()
        return
    with scratch_folder():
        if options.only in (None, "refusal"):
            refusal()
        if options.only in (None, "ingest"):
            ingest(options.rounds, options.against)
        if options.only in (None, "reads"):
            reads(options.events)


if __name__ == "__main__":
    main()
