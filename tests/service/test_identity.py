"""A dataset that is a table or a file that we know is the same node."""

import duckdb
import pytest
from service.made_events import column_lineage, dataset, done, field, graph, upstream
from support import gaps

import lineage_db
from lineage_db.service.ingest.intake import Intake
from lineage_db.service.ingest.places import by_name

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("event_first", [True, False])
@pytest.mark.parametrize("read", ["out/part-0.parquet", "out/*.parquet", "out/**/*.parquet"])
def test_a_column_is_walked_from_spark_through_a_file_into_a_mart(con, send, folder, read, event_first):
    (folder / "out").mkdir()
    with duckdb.connect() as spark:
        spark.execute("COPY (SELECT 1 AS id, 250 AS cents) TO 'out/part-0.parquet'")
    lineage = column_lineage(cents=[field("raw/orders.amount", "TRANSFORMATION", namespace="s3a://lake")])
    event = done(1, [], [dataset(str(folder / "out"), "id cents", "file", columnLineage=lineage)])
    if event_first:
        send(event)
    con.execute(
        f"CREATE TABLE orders AS FROM '{read}'; CREATE TABLE mart AS SELECT sum(cents) AS revenue FROM orders"
    )
    if not event_first:
        send(event)
    assert upstream(con, "mart.revenue") == sorted(
        [
            "orders.cents>mart.revenue",
            f"{read}.cents>orders.cents",
            f"out.cents>{read}.cents",
            "s3://lake/raw/orders.amount>out.cents",
        ]
    )


def test_a_file_that_duckdb_wrote_goes_on_into_another_tool(con, send, folder):
    con.execute("COPY (SELECT a FROM src) TO 'src.parquet'")
    lineage = column_lineage(x=[field(f"{folder}/src.parquet.a", "IDENTITY", namespace="file")])
    send(done(1, [], [dataset("report", columnLineage=lineage)]))
    assert upstream(con, "report.x") == ["src.a>src.parquet.a", "src.parquet.a>report.x"]


@pytest.mark.parametrize(
    "path", ["{folder}/shop.duckdb", "shop.duckdb", "./shop.duckdb", "{folder}/x/../shop.duckdb"]
)
def test_a_duckdb_dataset_is_the_table(con, send, folder, path):
    con.execute("CREATE TABLE t AS SELECT a FROM src")
    namespace = f"duckdb://{path.format(folder=folder)}"
    lineage = column_lineage(x=[field("shop.main.T.A", "IDENTITY", namespace=namespace)])
    send(done(1, [], [dataset("report", columnLineage=lineage)]))
    assert upstream(con, "report.x") == ["src.a>t.a", "t.a>report.x"]
    assert gaps(con) == []


@pytest.mark.parametrize(
    ("namespace", "name"),
    [
        ("duckdb:///elsewhere/shop.duckdb", "shop.main.t"),
        ("duckdb://other.duckdb", "shop.main.t"),
        ("duckdb://shop.duckdb", "attached.main.t"),
        ("duckdb://:memory:", "memory.main.t"),
    ],
)
def test_a_namesake_in_another_database_is_not_the_table(con, send, namespace, name):
    con.execute("CREATE TABLE t AS SELECT a FROM src")
    send(done(1, [dataset(name, namespace=namespace)], ["report"]))
    assert len(upstream(con, "report")) == 1


def test_a_table_that_is_made_after_its_event_is_joined(folder):
    """At once under an absolute path. A relative one may mean another file, so it waits for an intake."""
    outputs = [
        dataset("shop.main.sure", namespace=f"duckdb://{folder}/shop.duckdb"),
        dataset("shop.main.vague", namespace="duckdb://shop.duckdb"),
    ]
    with lineage_db.connect("shop.duckdb") as con:
        intake = Intake.open(con)
        intake.accept([intake.parse(done(1, ["feed"], outputs))])
        assert graph(con) == ["feed>shop.main.vague"]
        con.execute("CREATE TABLE sure(a INT); CREATE TABLE vague(b INT); CREATE TABLE u AS FROM sure, vague")
        assert upstream(con, "u") == ["feed>sure", "sure>u", "vague>u"]
    with lineage_db.connect("shop.duckdb") as con:
        Intake.open(con)
        assert upstream(con, "u") == ["feed>sure", "feed>vague", "sure>u", "vague>u"]
        assert {code for code, _ in gaps(con)} == {"NO_COLUMN_LINEAGE"}


def test_the_columns_of_a_duckdb_file_that_is_not_here_come_from_events(con, send):
    far = "duckdb:///srv/far.duckdb"

    def built(minute, **columns):
        lineage = column_lineage(
            **{name: [field(f"far.main.{of}", namespace=far)] for name, of in columns.items()}
        )
        return done(minute, [], [dataset("far.main.t", namespace=far, columnLineage=lineage)])

    send(built(1, x="a.k", y="b.k"))
    send(built(2, x="a.k", y="b.k", z="b.j"))
    assert [upstream(con, f"far.main.t.{name}") for name in "xyz"] == [["a.k>t.x"], ["b.k>t.y"], ["b.j>t.z"]]


def test_a_late_event_does_not_bring_a_dropped_table_back(con, send):
    con.execute("CREATE TABLE t AS FROM src; DROP TABLE t")
    send(done(1, [dataset("shop.main.t", namespace="duckdb://shop.duckdb")], ["report"]))
    sql = "SELECT source_status FROM trace_lineage('report', 'UPSTREAM') WHERE distance = 1"
    assert con.execute(sql).fetchall() == [("DROPPED",)]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("s3a://lake", "/a/b/"), ("s3://lake", "a/b")),
        (("s3://lake/a", "b"), ("s3://lake", "a/b")),
        (("file://localhost", "/a//b"), ("file", "file:/a/b")),
        (("postgresql://db", "shop.public.t"), ("postgres://db:5432", "shop.public.t")),
    ],
)
def test_spellings_of_one_place(one, other):
    first, second = by_name(*one), by_name(*other)
    assert (first.name, first.location, first.kind) == (second.name, second.location, second.kind)


@pytest.mark.parametrize("order", [1, -1])
def test_a_symlink_makes_two_names_one_node(con, send, order):
    link = {"identifiers": [{"namespace": "hive://meta", "name": "db.t", "type": "TABLE"}]}
    events = [
        done(1, ["raw"], [dataset("/lake/t", namespace="file", symlinks=link)], job="spark"),
        done(2, [dataset("db.t", namespace="hive://meta")], ["report"], job="trino"),
    ]
    for event in events[::order]:
        send(event)
    assert graph(con) == ["/lake/t>report", "raw>/lake/t"]
    assert con.execute("FROM system_history.lineage_objects WHERE object_name = 'db.t'").fetchall() == []


def test_lifecycle_drop_and_rename(con, send):
    def changed(name, change, **rest):
        return dataset(name, "a", lifecycleStateChange={"lifecycleStateChange": change, **rest})

    send(done(1, ["raw"], ["t"]))
    send(done(2, [], [changed("t", "DROP")], job="cleaner"))
    assert graph(con) == []
    send(done(3, ["raw"], ["t"]))
    send(
        done(
            4, [], [changed("u", "RENAME", previousIdentifier={"namespace": "wh", "name": "t"})], job="mover"
        )
    )
    assert graph(con) == ["raw>t", "t.a>u.a IDENTITY", "t>u"]
