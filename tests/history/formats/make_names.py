"""Wrote format_1_names.duckdb.xz, with release 0.1.0 under DuckDB 1.5: datasets that it named twice."""

import lzma
import tempfile
from contextlib import chdir
from pathlib import Path

import lineage_db
from lineage_db.capture import access
from lineage_db.engine.databases import Database
from lineage_db.history.events import Wrote
from lineage_db.model import Column, ColumnEdge, LineageKind, QueryLineage, Relation, Source, Target
from lineage_db.service.ledger.intake import Intake

ATTACHED = [
    ("my", "mysql", "host=db database=shop", "shop", "orders"),
    ("shop_md", "motherduck", "md:shop?motherduck_token=hunter2", "main", "t"),
    ("pg", "postgres", "", "public", "t"),
]
REPORTED = [("gs://lake", "a.csv"), ("mysql://db:3306", "shop.orders"), ("duckdb://md:shop", "shop.main.t")]


def event(job, inputs, outputs):
    named = [
        [{"namespace": namespace, "name": name} for namespace, name in side] for side in (inputs, outputs)
    ]
    run = {"eventType": "COMPLETE", "eventTime": "2025-03-01T12:00:00Z", "run": {"runId": job}}
    return {**run, "job": {"namespace": "n", "name": job}, "inputs": named[0], "outputs": named[1]}


if __name__ == "__main__":
    fixture = Path(__file__).resolve().with_name("format_1_names.duckdb.xz")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        with lineage_db.connect("shop.duckdb") as con:
            read = [access.session_of(con).catalog(con).stage("gcs://lake/a.csv")]
            for alias, kind, path, *name in ATTACHED:
                location = Database.from_row((alias, kind, path, False, False)).location
                read.append(Relation(alias, *name, catalog_type=kind, location=location))
            sources = tuple(Source(each, (ColumnEdge(Column("a"), Column("a")),)) for each in read)
            target = Target(Relation("", "", "recorded", location="wh"), sources)
            access.report(con, "INSERT", [Wrote(QueryLineage(LineageKind.DML, (target,)))])
            intake = Intake.open(con)
            events = [
                event("fill", [("wh", "origin")], REPORTED[:2]),
                event("use", REPORTED, [("wh", "ingested")]),
            ]
            intake.accept(list(map(intake.parse, events)))
        fixture.write_bytes(lzma.compress(Path("shop.duckdb").read_bytes()))
