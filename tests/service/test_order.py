"""Which run's edges stand, and that neither order nor repetition changes the result."""

import random

import pytest
from service.made_events import at, copied, dataset, dataset_event, done, graph, job_event, run_event, run_id
from support import edges, gaps

import lineage_db
from lineage_db.service.ingest import targets
from lineage_db.service.ingest.intake import Intake
from lineage_db.service.reads import datasets, jobs, listings
from lineage_db.service.reads.reader import ReaderFactory

pytestmark = pytest.mark.slow


def test_the_events_of_a_run_add_up(con, send):
    send(run_event("START", 1, ["a"], [], run=7))
    send(run_event("RUNNING", 2, [], [copied("b", "t", "x")], run=7))
    send(run_event("COMPLETE", 3, run=7))
    assert graph(con) == ["a>t", "b.x>t.x IDENTITY", "b>t"]


def test_a_late_start_reopens_nothing(send, get):
    send(run_event("COMPLETE", 2, run=7))
    send(run_event("START", 1, run=7), run_event("OTHER", 3, run=7), run_event("START", 4, run=7))
    run = get(f"jobs/runs/{run_id(7)}")
    assert (run["state"], run["startedAt"], run["endedAt"], run["durationMs"]) == (
        "COMPLETED",
        at(1),
        at(2),
        60_000,
    )


def test_a_newer_run_replaces_the_edges_into_what_it_writes(con, send):
    send(done(1, ["a"], ["t", "u"]), done(5, ["b"], ["t"]), done(9, ["b"], ["t"]))
    assert graph(con) == ["a>u", "b>t"]
    then = "trace_lineage('t', 'UPSTREAM', as_of := ?)"
    assert [edges(con, then, at(minute)) for minute in (2, 6)] == [["a>t"], ["b>t"]]
    sql = "SELECT process->>'run_id', process->>'job_name' FROM trace_lineage('t', 'UPSTREAM')"
    assert con.execute(sql).fetchall() == [(run_id(9), "etl")]


@pytest.mark.parametrize("ending", ["FAIL", "ABORT"])
def test_a_run_that_fails_leaves_no_edge(con, send, ending):
    send(run_event("START", 1, ["a"], ["t"], run=1))
    assert graph(con) == ["a>t"]
    send(run_event(ending, 2, run=1))
    assert graph(con) == []
    send(done(3, ["b"], ["t"]))
    send(done(4, ["c"], ["t"]))
    send(run_event(ending, 5, run=4))
    assert graph(con) == ["b>t"]


def test_a_stream_has_written_even_if_it_fails(con, send):
    send(run_event("START", 1, ["a"], ["t"], run=1, jobType={"processingType": "STREAMING"}))
    send(run_event("FAIL", 2, run=1))
    assert graph(con) == ["a>t"]


def test_a_job_event_replaces_the_last_unless_it_names_no_dataset(con, send):
    send(job_event(1, ["a"], ["t"]))
    send(job_event(2, ["a"], ["u"]))
    send(job_event(3, documentation={"description": "Only words."}))
    assert graph(con) == ["a>u"]


def test_a_run_that_trips_us_up_costs_only_itself(con, send, monkeypatch, warnings):
    writes = targets.writes
    monkeypatch.setattr(
        targets, "writes", lambda run, sets: {}[0] if run.id == run_id(1) else writes(run, sets)
    )
    send(done(1, ["a"], ["t"]), done(2, [], [copied("b", "u", "x")]))
    assert (graph(con), gaps(con)) == (["b.x>u.x IDENTITY", "b>u"], [("INTERNAL_ERROR", None)])
    assert run_id(1) in warnings()[0]


PARENT = {"parent": {"run": {"runId": run_id(99)}, "job": {"namespace": "jobs", "name": "dag"}}}
STORY = [
    run_event("START", 1, [dataset("a", "x y")], [], run=1, run_facets=PARENT, sql={"query": "SELECT 1"}),
    run_event("COMPLETE", 2, [], [copied("a", "t", "x", "y")], run=1),
    run_event("START", 3, ["b"], [copied("b", "t", "x")], run=2),
    run_event("COMPLETE", 4, run=2, run_facets={"custom": {"n": 1}}, sql={"query": "SELECT 2"}),
    run_event("COMPLETE", 5, ["c"], ["t"], run=3),
    run_event("FAIL", 5, run=3),
    run_event("START", 6, ["t"], [copied("t", "u", "x")], run=4, job="next"),
    job_event(7, ["u"], ["v"], job="planned"),
    job_event(8, ["u"], ["w"], job="planned"),
    dataset_event(9, dataset("t", "x:TEXT", documentation={"description": "newest"})),
    dataset_event(0, dataset("t", "gone", documentation={"description": "oldest"})),
]


def outcome(batches):
    with lineage_db.connect() as con:
        intake = Intake.open(con)
        for batch in batches:
            intake.accept(list(map(intake.parse, batch)))
            intake.flush()
        with ReaderFactory(intake).reading() as reader:
            found = listings.datasets_in(reader.index, None)
            all_jobs = listings.jobs_in(reader.index, None)
            t = reader.index.dataset("wh", "t")
            shown = [
                datasets.render(reader, found),
                datasets.render_versions(reader, (t, ("wh", "t")), datasets.versions(reader, t)),
                jobs.render(reader, all_jobs),
                [jobs.render_versions(reader, job, jobs.versions(reader, job)) for job in all_jobs],
            ]
        return graph(con), gaps(con), shown


@pytest.fixture(scope="module")
def in_order():
    return outcome([STORY])


def test_the_story_in_order(in_order):
    assert in_order[0] == ["b.x>t.x IDENTITY", "b>t", "t.x>u.x IDENTITY", "t>u", "u>w"]


@pytest.mark.parametrize("seed", range(5))
def test_any_order_and_repeats_give_the_same(in_order, seed):
    shuffled = [*STORY, *STORY[1:5]]
    random.Random(seed).shuffle(shuffled)
    assert outcome([shuffled[start : start + 3] for start in range(0, len(shuffled), 3)]) == in_order
