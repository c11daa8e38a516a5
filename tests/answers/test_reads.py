from functools import partial
from pathlib import Path

import pytest
from sqllogictest import Runner

import lineage_db
from lineage_db.answers import readers

pytestmark = pytest.mark.slow


def counts(con):
    return con.lineage.reads().filter("column_name IS NOT NULL").project("column_name, read_count").fetchall()


def test_suite(folder, warnings):
    Runner(partial(lineage_db.connect, record_reads=True)).run_file(Path(__file__).with_name("reads.test"))
    assert warnings() == []


def test_a_select_is_planned_at_the_flush_and_once_for_all_its_literals(con, monkeypatch):
    planned = []
    plan_read = readers.plan_read
    monkeypatch.setattr(readers, "plan_read", lambda sql, *rest: planned.append(sql) or plan_read(sql, *rest))
    with lineage_db.connect("shop.duckdb", record_reads=True) as reader:
        for number in range(5):
            assert reader.execute(f"SELECT a + {number} FROM src").fetchall() == [(1 + number,)]
        assert planned == []
        assert counts(reader) == [("a", 5)]
    assert len(planned) == 1


def test_a_parameter_that_names_a_table_is_followed(con):
    con.execute("CREATE TABLE other(z INT)")
    with lineage_db.connect("shop.duckdb", record_reads=True) as reader:
        for table in ("src", "other"):
            reader.execute("FROM query_table(?)", [table]).fetchall()
        assert sorted(counts(reader)) == [("a", 1), ("b", 1), ("c", 1), ("z", 1)]


@pytest.mark.parametrize(("mode", "kept"), [("full", "SELECT a FROM src WHERE b::TEXT = ?"), ("none", None)])
def test_the_literals_of_a_select_are_never_stored(con, mode, kept):
    con.close()
    with lineage_db.connect("shop.duckdb", record_reads=True, statement_text=mode) as reader:
        reader.execute("SELECT a FROM src WHERE b::TEXT = 'ada@example.com'").fetchall()
        assert reader.sql("SELECT query_text FROM system_history.lineage_read_records").fetchall() == [
            (kept,)
        ]


def test_a_read_only_database_needs_a_history_elsewhere(con, warnings):
    con.close()
    with lineage_db.connect("shop.duckdb", read_only=True, record_reads=True) as reader:
        reader.execute("SELECT a FROM src").fetchall()
    assert ["pass history=" in text for text in warnings()] == [True]
    with lineage_db.connect("shop.duckdb", read_only=True, record_reads=True, history="h.duckdb") as reader:
        reader.execute("SELECT a FROM src").fetchall()
        assert counts(reader) == [("a", 1)]
