"""dlt, whose merge goes through a staging table that persists."""

import dlt
import pyarrow as pa
import pytest
from support import edges, gaps, python, up

import lineage_db


@pytest.fixture(autouse=True)
def _own_data_folder(folder, monkeypatch):
    monkeypatch.setenv("DLT_DATA_DIR", str(folder / "dlt"))


def test_a_merge_is_a_hop_from_staging(con):
    pipeline = dlt.pipeline("load", destination=dlt.destinations.duckdb(con), dataset_name="raw")
    for name in ("old", "new"):
        rows = [{"id": 1, "name": name, "tags": ["x"]}]
        pipeline.run(rows, table_name="users", write_disposition="merge", primary_key="id")

    assert con.execute("SELECT name FROM raw.users").fetchall() == [("new",)]
    assert up(con, "raw.users.name", "COLUMN") == ["raw_staging.users.name>raw.users.name"]
    assert edges(con, "trace_lineage('raw.users__tags', 'UPSTREAM', 1)") == [
        "raw.users>raw.users__tags",
        "raw_staging.users>raw.users__tags",
        "raw_staging.users__tags>raw.users__tags",
    ]
    assert gaps(con) == []


def test_load_files_fold_into_one_stage(con, folder):
    con.lineage.define_stage("dlt", str(folder / "dlt"))
    pipeline = dlt.pipeline("load", destination=dlt.destinations.duckdb(con), dataset_name="raw")
    for _ in range(2):
        pipeline.run(pa.table({"id": [1]}), table_name="events")
    assert up(con, "raw.events") == ["dlt>raw.events"]


def test_dlts_own_connections_record_after_install():
    done = python(
        "import dlt, lineage_db; lineage_db.install()\n"
        "pipeline = dlt.pipeline('shop', destination='duckdb', dataset_name='raw')\n"
        "pipeline.run([{'id': 1}], table_name='users', write_disposition='merge', primary_key='id')"
    )
    assert done.returncode == 0 and "lineage_db" not in done.stderr, done.stderr
    with lineage_db.connect("shop.duckdb") as con:
        assert up(con, "raw.users.id", "COLUMN") == ["raw_staging.users.id>raw.users.id"]
