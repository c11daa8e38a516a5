"""Ingest over HTTP against an endpoint that only parses, and graph reads as events pile up.

python benchmarks/service.py [--only ingest|reads|refusal] [--events 1000000]
"""

from __future__ import annotations

import argparse
import gzip
import http.client
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path
from typing import Any

import duckdb
from harness import compare, scratch_folder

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


@contextmanager
def serving(database: str | None) -> Iterator[int]:
    """The port of our server, or without a database that of the baseline."""
    arguments = (
        ["-m", "lineage_db", "serve", database, "--port", "0"] if database else [THIS_FILE, "--baseline"]
    )
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield int(process.stdout.readline().rpartition(":")[2])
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


def ingest(rounds: int) -> None:
    def posting(port: int, *, then_read: bool) -> Callable[[], float]:
        events = made_events()

        def post_round() -> float:
            bodies = [json.dumps(event).encode() for event in islice(events, EVENTS_A_ROUND)]
            started = time.perf_counter()
            with ThreadPoolExecutor(CLIENTS) as pool:
                list(pool.map(lambda client: post_all(port, bodies[client::CLIENTS]), range(CLIENTS)))
            if then_read:
                get(port, "namespaces")  # so that the last flush counts
            return time.perf_counter() - started

        return post_round

    with serving("ingest.duckdb") as ours, serving(None) as plain:
        name = f"ingest {EVENTS_A_ROUND:,} events from {CLIENTS} clients / only parsing"
        result = compare(
            name, posting(ours, then_read=True), posting(plain, then_read=False), rounds=rounds, target=2
        )
        assert get(ours, "events/lineage?limit=0")["totalCount"] == EVENTS_A_ROUND * (rounds + 1)
    size = sum(len(json.dumps(event)) for event in islice(made_events(), 2)) // 2
    ours_rate, plain_rate = EVENTS_A_ROUND / result.ours, EVENTS_A_ROUND / result.baseline
    print(f"  {ours_rate:,.0f} against {plain_rate:,.0f} events/s, of {size:,} bytes each")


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

    with serving("many.duckdb") as many, serving("few.duckdb") as few:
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
    parser.add_argument("--baseline", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.baseline:
        serve_parsing_only()
        return
    with scratch_folder():
        if options.only in (None, "refusal"):
            refusal()
        if options.only in (None, "ingest"):
            ingest(options.rounds)
        if options.only in (None, "reads"):
            reads(options.events)


if __name__ == "__main__":
    main()
