"""A history of each format on the server opens whole, and carries on."""

import os
from pathlib import Path

import pytest
from stored_formats import FORMATS, assert_whole, unpack

import lineage_db
from lineage_db.history.tables import FORMAT_VERSION


@pytest.mark.parametrize("version", FORMATS)
def test_a_server_is_upgraded_by_its_first_new_client(url, warnings, version):
    import psycopg

    unpack(version)
    with psycopg.connect(url, autocommit=True) as server:
        server.execute(Path("postgres/history.sql").read_text().replace("/FOLDER", os.getcwd()))
        with lineage_db.connect("postgres/shop.duckdb", history=url) as con:
            assert_whole(con)
        assert server.execute("SELECT version FROM lineage_db.format").fetchall() == [(FORMAT_VERSION,)]
    assert warnings() == []
