import importlib.util
import json
import os
import socket
import threading
import time

import duckdb
import pytest
from support import missing, python

import lineage_db

pytestmark = pytest.mark.slow

if importlib.util.find_spec("openlineage") is None:
    pytestmark = pytest.mark.usefixtures("_no_client")
else:
    from openlineage.client import OpenLineageClient

    from lineage_db.exports.live import emitter, outbox

SETUP = "CREATE TABLE src(a INT, b INT); CREATE TABLE other(a INT)"


@pytest.fixture
def _no_client():
    missing("the openlineage extra is not installed")


@pytest.fixture
def endpoint(server, folder, monkeypatch):
    """The server, as the official client's configuration names it."""
    monkeypatch.setenv("OPENLINEAGE_URL", server.url)
    # A busy machine must not look like a dead endpoint.
    monkeypatch.setattr(emitter, "PATIENCE", 30)
    monkeypatch.setattr(emitter, "CLOSING_TIME", 30)
    return server


@pytest.fixture
def told(endpoint):
    """Runs a script, and gives the events that it led to, but for SETUP's and the STARTs."""

    def run(script, database=":memory:"):
        with lineage_db.connect(database, openlineage=True) as con:
            con.execute(f"{SETUP}; {script}")
        return received(endpoint)[2:]

    return run


def received(server):
    return [body for *_, body in server.requests if body.get("eventType") != "START"]


def output(event):
    return event["dataset"] if "dataset" in event else event["outputs"][0]


def summary(events):
    """Each as "inputs>output lifecycle", with bare names."""

    def line(event):
        change = output(event)["facets"].get("lifecycleStateChange", {}).get("lifecycleStateChange", "")
        inputs = ",".join(each["name"].split(".")[-1] for each in event.get("inputs", ()))
        return f"{inputs}>{output(event)['name'].split('.')[-1]} {change}".strip()

    return list(map(line, events))


def columns(event):
    fields = output(event)["facets"]["columnLineage"]["fields"]
    return sorted(
        f"{f['name'].split('.')[-1]}.{f['field']}>{name} {f['transformations'][0]['subtype']}"
        for name, field in fields.items()
        for f in field["inputFields"]
    )


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_events_go_out_with_no_flush_and_leave_no_thread_or_file(endpoint, monkeypatch):
    monkeypatch.setattr(emitter, "GATHER", 0.02)
    monkeypatch.setenv("LINEAGE_DB_OPENLINEAGE", "true")
    with lineage_db.connect("shop.duckdb") as con:
        con.execute(f"{SETUP}; CREATE TABLE t AS SELECT a + b AS total FROM src")
        until(lambda: len(received(endpoint)) == 3)
        con.execute("DROP TABLE other")
        until(lambda: len(received(endpoint)) == 4)
    assert summary(received(endpoint)) == [">src CREATE", ">other CREATE", "src>t CREATE", ">other DROP"]
    assert columns(received(endpoint)[2]) == ["src.a>total TRANSFORMATION", "src.b>total TRANSFORMATION"]
    assert {path for _, path, *_ in endpoint.requests} == {"/api/v1/lineage"}
    assert not [thread for thread in threading.enumerate() if "lineage_db" in thread.name]
    assert os.listdir() == ["shop.duckdb"]


@pytest.fixture
def one_batch(monkeypatch):
    monkeypatch.setattr(emitter, "GATHER", 60)


@pytest.mark.usefixtures("one_batch")
@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("INSERT INTO other VALUES (1); BEGIN; CREATE TABLE t AS FROM src; ROLLBACK", []),
        ("INSERT INTO other SELECT a FROM src; " * 3, ["src>other"]),
        ("CREATE OR REPLACE TABLE src AS SELECT a FROM src", ["src>src OVERWRITE"]),
        (
            "CREATE TABLE n AS FROM src; DROP TABLE other; ALTER TABLE n RENAME TO other",
            [">other DROP", "src>other OVERWRITE"],
        ),
    ],
)
def test_what_is_told(told, script, expected):
    assert summary(told(script)) == expected


def test_a_rename_names_the_previous_identifier(endpoint):
    plain = duckdb.connect().execute(SETUP)
    with lineage_db.wrap(plain, openlineage=True) as con:
        con.execute("ALTER TABLE src RENAME TO s; ALTER TABLE s DROP b")
    renamed, altered = (output(event)["facets"] for event in received(endpoint))
    assert summary(received(endpoint)) == [">s RENAME", ">s ALTER"]
    assert renamed["lifecycleStateChange"]["previousIdentifier"]["name"] == "memory.main.src"
    assert [field["name"] for field in altered["schema"]["fields"]] == ["a"]


def test_dbts_throw_away_names_never_show_however_slowly_it_works(endpoint, monkeypatch):
    monkeypatch.setattr(emitter, "GATHER", 0)
    with lineage_db.connect(openlineage=True) as con:
        con.execute(SETUP)
        for statement in (
            "CREATE TABLE other__dbt_tmp AS SELECT b AS a FROM src",
            "ALTER TABLE other RENAME TO other__dbt_backup",
            "ALTER TABLE other__dbt_tmp RENAME TO other",
            "DROP TABLE other__dbt_backup",
        ):
            con.execute(statement)
            time.sleep(0.02)
    [event] = received(endpoint)[2:]
    assert (summary([event]), event["job"]["name"]) == (["src>other OVERWRITE"], "memory.main.other")
    assert columns(event) == ["src.b>a IDENTITY"]


def test_temporary_tables_are_bridged_with_their_columns(told):
    [event] = told("""
        CREATE TEMP TABLE t1 AS SELECT sum(a) AS x, b AS y, 0 AS z FROM src GROUP BY b;
        UPDATE t1 SET z = x + 1;
        ALTER TABLE t1 RENAME z TO w;
        CREATE TEMP VIEW t2 AS FROM t1;
        INSERT INTO other SELECT w FROM t2 WHERE y > 0
    """)
    assert (summary([event]), columns(event)) == (["src>other"], ["src.a>a AGGREGATION"])
    [steering] = output(event)["facets"]["columnLineage"]["dataset"]
    assert steering["field"] == "b"
    assert {how["subtype"] for how in steering["transformations"]} == {"GROUP_BY", "FILTER"}


def test_a_generated_column_of_a_temporary_table_is_bridged(told):
    [event] = told("""
        CREATE TEMP TABLE t(x INT, twice INT GENERATED ALWAYS AS (x * 2));
        INSERT INTO t SELECT a FROM src;
        INSERT INTO other SELECT twice FROM t
    """)
    assert columns(event) == ["src.a>a TRANSFORMATION"]


def test_appends_from_different_sources_are_different_jobs(told):
    first, second = told("CREATE TABLE t(a INT); INSERT INTO t SELECT a FROM src; INSERT INTO t FROM other")[
        1:
    ]
    assert first["job"]["name"] != second["job"]["name"]


@pytest.mark.usefixtures("one_batch")
def test_a_repeat_with_other_literals_does_not_show_the_first_ones(told):
    events = told("; ".join(f"INSERT INTO other SELECT a + {n} FROM src" for n in (111111111, 222222222)))
    assert "222222222" in json.dumps(events[-1])
    assert "111111111" not in json.dumps(events[-1]["outputs"])


def test_a_given_client_is_used_and_statement_text_holds(folder):
    client = OpenLineageClient(
        config={"transport": {"type": "file", "log_file_path": "out.jsonl", "append": True}}
    )
    with (
        lineage_db.connect(openlineage=client, statement_text="blank") as con,
        con.lineage.job("nightly") as run,
    ):
        con.execute(f"{SETUP}; CREATE TABLE t AS SELECT a || 'hunter2' AS c FROM src")
    text = (folder / "out.jsonl").read_text()
    assert json.loads(text.splitlines()[-1])["run"]["facets"]["parent"]["run"]["runId"] == run
    assert "hunter2" not in text


@pytest.mark.parametrize("fault", ["refused", "silent", "unreachable", "async_http"])
def test_a_dead_endpoint_holds_nothing_up_and_the_next_connection_delivers(
    endpoint, monkeypatch, warnings, fault
):
    """The client would wait an hour. A listener with a full queue is a host that never answers."""
    with socket.socket() as dead, socket.socket() as filler, monkeypatch.context() as patch:
        dead.bind(("127.0.0.1", 0))
        if fault != "refused":
            dead.listen(0)
        if fault == "unreachable":
            filler.connect(dead.getsockname())
        transport = {"type": fault if "http" in fault else "http", "timeout": 3600}
        transport["url"] = f"http://127.0.0.1:{dead.getsockname()[1]}"
        patch.setattr(emitter, "PATIENCE", 0.05)
        patch.setenv("OPENLINEAGE__TRANSPORT", json.dumps(transport))
        threads = set(threading.enumerate())
        with lineage_db.connect("shop.duckdb", openlineage=True) as con:
            con.execute(f"{SETUP}; CREATE TABLE t AS FROM src")
        # A request that hangs is left to its timeout.
        assert {thread.name for thread in set(threading.enumerate()) - threads} <= {
            "lineage_db openlineage request"
        }
    assert "4 OpenLineage events were not delivered; they wait in" in warnings()[-1]
    lineage_db.connect("shop.duckdb", openlineage=True).close()
    assert summary(received(endpoint)) == [">src CREATE", ">other CREATE", "src>t CREATE"]
    assert os.listdir() == ["shop.duckdb"]


def test_an_endpoint_that_comes_back_gets_all_in_order(endpoint, monkeypatch):
    monkeypatch.setattr(emitter, "GATHER", 0)
    monkeypatch.setattr(emitter, "FIRST_RETRY", 0.01)
    failures = [(503, {}), (401, {})]
    endpoint.answer = lambda *_: failures.pop() if failures else (201, {})
    with lineage_db.connect(openlineage=True) as con:
        con.execute(SETUP)
        until(lambda: len(endpoint.requests) == 4)
    assert summary(received(endpoint)) == [">src CREATE"] * 3 + [">other CREATE"]


def test_a_refused_event_is_kept_without_blocking_the_rest(endpoint, told, export, warnings):
    endpoint.answer = lambda method, path, body: (422 if output(body)["name"].endswith("src") else 201, {})
    assert summary(told("CREATE TABLE t AS FROM other", "shop.duckdb")) == ["other>t CREATE"]
    assert "refuses an event (HTTP 422)" in warnings()[0]
    endpoint.requests.clear()
    endpoint.answer = lambda *_: (201, {})
    assert export("shop.duckdb", "--to", "openlineage", "--send").stderr == "Sent 3 events.\n"
    assert summary(received(endpoint)) == [">src CREATE", "other>t CREATE"]
    assert os.listdir() == ["shop.duckdb"]


def test_a_killed_process_loses_no_event(endpoint):
    script = f"""if True:
        import lineage_db, os
        from lineage_db.exports.live import emitter
        emitter.GATHER = 60
        con = lineage_db.connect("shop.duckdb", openlineage=True)
        con.execute("{SETUP}; CREATE TABLE t AS FROM src")
        os._exit(7)"""
    assert (python(script).returncode, endpoint.requests) == (7, [])
    lineage_db.connect("shop.duckdb", openlineage=True).close()
    assert summary(received(endpoint)) == [">src CREATE", ">other CREATE", "src>t CREATE"]


@pytest.mark.parametrize("variable", ["OPENLINEAGE_DISABLED", None])
def test_waiting_events_are_not_spent_on_a_client_that_sends_nothing(folder, monkeypatch, variable):
    left = outbox.Outbox("shop.duckdb.openlineage")
    left.add([{"event": 1}])
    if variable:
        monkeypatch.setenv(variable, "true")
    lineage_db.connect("shop.duckdb", openlineage=True).close()
    assert len(left) == 1
    left.close()


def test_a_damaged_outbox_is_named_and_left_alone(endpoint, folder, told, export, warnings):
    damaged = folder / "shop.duckdb.openlineage"
    damaged.write_text("not what we wrote" * 100)
    assert summary(told("CREATE TABLE t AS FROM src", "shop.duckdb")) == ["src>t CREATE"]
    assert "shop.duckdb.openlineage cannot be used" in warnings()[0]
    assert (
        "shop.duckdb.openlineage cannot be used"
        in export("shop.duckdb", "--to", "openlineage", "--send").stderr
    )
    assert damaged.read_text() == "not what we wrote" * 100


def test_a_full_outbox_gives_up_the_oldest(monkeypatch):
    monkeypatch.setattr(outbox, "LIMIT", 3)
    box = outbox.Outbox(None)
    assert box.add({"n": n} for n in range(5)) == 2
    assert (len(box), box.next()[1]) == (3, {"n": 2})
    box.close()


def test_a_broken_configuration_warns_and_the_sql_runs(folder, monkeypatch, warnings):
    monkeypatch.setenv("OPENLINEAGE_URL", "no address s3cret")
    with lineage_db.connect(openlineage=True) as con:
        assert con.execute("CREATE TABLE t AS SELECT 1; FROM t").fetchall() == [(1,)]
    [warning] = warnings()
    assert "configuration cannot be used" in warning
    assert "s3cret" not in warning
