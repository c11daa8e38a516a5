"""One dataset is one node, however recording, ingest and a scan spell it.

No test reaches an object store or MotherDuck. So a recorded name comes from the code that recording asks
for it, given what DuckDB would say. `test_other_catalogs.py` has real servers.
"""

import lzma
from dataclasses import replace
from pathlib import Path

import pytest
from service.made_events import dataset, done
from support import edges

import lineage_db
from lineage_db.capture import access
from lineage_db.engine.databases import read_database
from lineage_db.graph.links import read_graph
from lineage_db.history.events import Reported
from lineage_db.model import LineageKind, QueryLineage, Relation, Source, Target
from lineage_db.scanner import load_into, scan
from lineage_db.service.ingest.intake import Intake

AZURE = "acct.dfs.core.windows.net"
#: As DuckDB has it (a path, or a catalog's type, path and table); in an event; in code (a path, or an
#: ATTACH or the scan's namespace, and a table); and exported.
NAMES = [
    ("s3a://lake/a.csv", ("s3n://lake", "/a.csv"), "S3://lake/a.csv", ("s3://lake", "a.csv")),
    ("gcs://lake/b/", ("gs://lake/b", "/"), "gcs://lake/b", ("gs://lake", "b")),
    ("azure://box/c.csv", ("az://box", "c.csv"), "az://box/c.csv", ("az://box", "c.csv")),
    (
        f"abfss://{AZURE}/box/d",
        (f"abfss://box@{AZURE}", "d"),
        f"abfss://box@{AZURE}/d",
        (f"abfss://box@{AZURE}", "d"),
    ),
    ("https://me:pw@h/e?sig=1", ("https://h", "e"), "https://h/e?token=2", ("https://h", "e")),
    ("file:///data/f.csv", ("file", "file:/data/f.csv"), "/data/f.csv", ("file", "/data/f.csv")),
    (
        ("postgres", "host=DB dbname=shop", "public.g"),
        ("postgresql://me:pw@db", "SHOP.public.g"),
        ("ATTACH 'postgresql://me:pw@db/shop' AS pg", "pg.g"),
        ("postgres://db:5432", "shop.public.g"),
    ),
    (
        ("mysql", "mysql://me:pw@db/shop", "crm.h"),
        ("jdbc:mysql://db:3306/crm", "h"),
        ("ATTACH 'host=db database=shop' AS my (TYPE mysql)", "my.crm.h"),
        ("mysql://db:3306", "crm.h"),
    ),
    (
        ("motherduck", "md:shop?motherduck_token=hunter2", "main.i"),
        ("duckdb://md:?motherduck_token=hunter2", "shop.main.i"),
        ("duckdb://md:shop", "shop.main.i"),
        ("duckdb://md:shop", "shop.main.i"),
    ),
]


def as_recorded(con, spelled):
    if isinstance(spelled, str):
        return access.session_of(con).catalog(con).stage(spelled)
    kind, path, table = spelled
    database = read_database(
        ("far", kind, path, False, False, 1), lambda sql: [] if "secrets" in sql else [(None, None)]
    )
    return Relation("far", *table.split("."), catalog_type=kind, location=database.location)


def test_each_dataset_is_one_node(con, monkeypatch):
    for variable in ("PGPORT", "MYSQL_TCP_PORT"):
        monkeypatch.delenv(variable, raising=False)
    sources = tuple(Source(as_recorded(con, recorded)) for recorded, *_ in NAMES)
    lineage = QueryLineage(LineageKind.DML, (Target(Relation("", "", "recorded", location="x"), sources),))
    access.report(con, "INSERT", [Reported(lineage, "test", "observed")])
    intake = Intake.open(con)
    inputs = [dataset(name, namespace=namespace) for _, (namespace, name), _, _ in NAMES]
    intake.accept([intake.parse(done(1, inputs, ["ingested"]))])
    for number, (_, _, scanned, _) in enumerate(NAMES):
        namespace, source = ("x", f"read_csv('{scanned}')") if isinstance(scanned, str) else scanned
        attach, namespace = (f"{namespace};", "x") if namespace.startswith("ATTACH") else ("", namespace)
        Path("job.sql").write_text(f"{attach} INSERT INTO scanned (a) SELECT a FROM {source}")
        load_into(con, replace(scan("job.sql"), namespace=namespace, name=str(number)))
    readers = {}
    for link in read_graph(con).links:
        readers.setdefault(link.source, []).append(link.target.name)
    assert {(node.outside_name, *sorted(names)) for node, names in readers.items()} == {
        (exported, "ingested", "recorded", "scanned") for *_, exported in NAMES
    }
    assert len(edges(con, "trace_lineage('gcs://lake/b', 'DOWNSTREAM')")) == 3
    assert "hunter2" not in str(con.execute("FROM system_history.log_history").fetchall())


def test_an_upgrade_joins_what_a_released_history_named_twice(folder):
    fixture = Path(__file__).parent.parent / "history" / "formats" / "format_1_names.duckdb.xz"
    Path("shop.duckdb").write_bytes(lzma.decompress(fixture.read_bytes()))
    with lineage_db.connect("shop.duckdb") as con:
        con.lineage.flush()
        found = {}
        for link in read_graph(con).links:
            flows = [f"{flow.source}>{flow.target}" for flow in link.flows]
            found.setdefault(link.source, []).append(" ".join([link.target.outside_name.name, *flows]))
        assert sorted((*node.outside_name, *sorted(names)) for node, names in found.items()) == [
            ("duckdb://md:shop", "shop.main.t", "ingested", "recorded a>a"),
            ("gs://lake", "a.csv", "ingested", "recorded a>a"),
            ("mysql://db:3306", "shop.orders", "ingested", "recorded a>a"),
            ("postgres://pg", "pg.public.t", "recorded a>a"),
            ("wh", "origin", "a.csv", "shop.orders"),
        ]
        assert "hunter2" not in str(con.execute("FROM system_history.lineage_nodes").fetchall())


@pytest.mark.parametrize("history", [None, "h.duckdb"])
def test_a_chosen_namespace_is_stored_exported_and_understood_in_events(folder, history):
    with lineage_db.connect("shop.duckdb", history=history) as con:
        con.execute("CREATE TABLE src(a INT); CREATE TABLE earlier AS FROM src")
    with lineage_db.connect("shop.duckdb", history=history, namespace="warehouse://prod") as con:
        con.execute("CREATE TABLE t AS FROM earlier")
    with lineage_db.connect("shop.duckdb", history=history) as con:
        intake = Intake.open(con)
        intake.accept(
            [intake.parse(done(1, [dataset("shop.main.t", namespace="warehouse://prod")], ["report"]))]
        )
        assert [tuple(link.source.outside_name) for link in read_graph(con, "report").links] == [
            ("warehouse://prod", f"shop.main.{name}") for name in ("t", "src", "earlier")
        ]
