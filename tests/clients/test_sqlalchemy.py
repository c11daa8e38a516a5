"""SQLAlchemy with duckdb-engine."""

import pandas as pd
import pytest
import sqlalchemy as sa
from duckdb_engine import ConnectionWrapper
from support import python, up

import lineage_db


@pytest.fixture
def engine(folder):
    engine = sa.create_engine(
        "duckdb://", creator=lambda: ConnectionWrapper(lineage_db.connect("shop.duckdb"))
    )
    yield engine
    engine.dispose()


def test_only_committed_statements_are_recorded(engine):
    metadata = sa.MetaData()
    src = sa.Table("src", metadata, sa.Column("a", sa.Integer), sa.Column("b", sa.Integer))
    t = sa.Table("t", metadata, sa.Column("x", sa.Integer))
    metadata.create_all(engine)
    with engine.begin() as connection:
        connection.execute(src.insert(), [{"a": 1, "b": 2}, {"a": 3, "b": 4}])
        connection.execute(t.insert().from_select(["x"], sa.select(src.c.a + 1).where(src.c.b > 2)))
    with engine.connect() as connection:
        connection.execute(t.insert().from_select(["x"], sa.select(src.c.b)))
        connection.rollback()
        assert connection.execute(sa.select(t)).all() == [(4,)]
        ask = sa.text("SELECT source_column_name FROM get_lineage(:name, 'COLUMN', 'UPSTREAM')")
        assert connection.execute(ask, {"name": "t.x"}).all() == [("a",)]
    assert sorted(sa.inspect(engine).get_table_names(schema="main")) == ["src", "t"]


def test_pandas_writes_and_reads_through_an_engine(engine):
    frame = pd.DataFrame({"a": [1, 2]})
    for _ in range(2):
        frame.to_sql("edges", engine, if_exists="replace", index=False)
        with engine.begin() as connection:
            connection.exec_driver_sql("CREATE OR REPLACE TABLE t AS SELECT a * 2 AS x FROM edges")
    assert pd.read_sql("SELECT x FROM t ORDER BY x", engine)["x"].tolist() == [2, 4]
    found = pd.read_sql("FROM get_lineage('t.x', 'COLUMN', 'UPSTREAM')", engine)
    assert found[["source_object_name", "source_column_name"]].values.tolist() == [["shop.main.edges", "a"]]


def test_an_ordinary_url_records_after_install(folder):
    done = python(
        "import lineage_db, sqlalchemy as sa; lineage_db.install(history='h.duckdb')\n"
        "with sa.create_engine('duckdb:///shop.duckdb').begin() as c:\n"
        "    c.exec_driver_sql('CREATE TABLE src(a INT)'); c.exec_driver_sql('CREATE TABLE t AS FROM src')"
    )
    assert (done.returncode, done.stderr) == (0, "")
    with lineage_db.connect("shop.duckdb", history="h.duckdb") as con:
        assert up(con, "t.a", "COLUMN") == ["src.a>t.a"]
