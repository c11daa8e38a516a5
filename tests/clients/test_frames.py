"""pandas and polars, given the connection."""

import duckdb
import pandas as pd
import polars as pl
import pytest
from support import gaps, up


@pytest.mark.filterwarnings("ignore:pandas only supports SQLAlchemy")
def test_pandas_to_sql_and_read_sql(con):
    frame = pd.DataFrame({"a": [1, 2], "k": ["x", "y"]})
    for _ in range(2):
        frame.to_sql("loaded", con, if_exists="replace", index=False)
        con.execute("CREATE OR REPLACE TABLE t AS SELECT k, b FROM loaded JOIN src USING (a)")
    assert pd.read_sql("FROM t", con).values.tolist() == [["x", 2]]
    found = pd.read_sql("FROM get_lineage(?, 'COLUMN', 'UPSTREAM')", con, params=["t.k"])
    assert found["source_object_name"].tolist() == ["shop.main.loaded"]
    assert gaps(con) == [("IN_MEMORY_SOURCE", "loaded")]


@pytest.mark.filterwarnings("ignore:Arrow output")
def test_polars_gets_the_types_that_duckdb_gives(con):
    sql = "SELECT 1::TINYINT AS small, 1.5::DECIMAL(4, 1) AS exact"
    assert pl.read_database(sql, con).schema == pl.read_database(sql, duckdb.connect()).schema


def test_polars_frames_are_scanned_and_made(con):
    lazy = pl.LazyFrame({"a": [1], "k": ["x"]})  # noqa: F841
    con.execute("CREATE TABLE t AS SELECT k, b FROM lazy JOIN src USING (a)")
    assert con.table("t").pl(lazy=True).filter(pl.col("b") > 1).collect().rows() == [("x", 2)]
    assert (up(con, "t.b", "COLUMN"), gaps(con)) == (["src.b>t.b"], [("IN_MEMORY_SOURCE", "t")])
