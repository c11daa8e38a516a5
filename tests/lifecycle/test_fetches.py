"""Rows that Python writes back may have come from anything that it fetched."""

import pytest
from support import gaps, up

import lineage_db
from lineage_db.capture import fetches


def possible(con, name):
    ask = "SELECT source_object_name FROM trace_lineage(?, 'UPSTREAM', 1) WHERE origin = 'possible'"
    return sorted(source.removeprefix("shop.main.") for (source,) in con.execute(ask, [name]).fetchall())


@pytest.fixture
def shop(con):
    return con.execute("CREATE TABLE other AS SELECT 5 AS a; CREATE TABLE copy(a INT)")


def write_back(con):
    con.executemany("INSERT INTO copy VALUES (?)", [(1,), (2,)])


@pytest.mark.parametrize(
    "fetch",
    [
        lambda con: con.execute("SELECT a FROM src WHERE b > ?", [0]).fetchall(),
        lambda con: con.execute("WITH w AS (FROM src) FROM w").fetchall(),
        lambda con: con.cursor().sql("FROM src").filter("a > 0").fetchall(),
        lambda con: con.table("src").fetchall(),
        lambda con: con.execute("PREPARE p AS FROM src; EXECUTE p").fetchall(),
        lambda con: con.execute("FROM query_table(?)", ["src"]).fetchall(),
    ],
)
def test_what_was_fetched_is_a_possible_source(shop, fetch):
    fetch(shop)
    write_back(shop)
    assert (possible(shop, "copy"), up(shop, "copy")) == (["src"], [])
    assert gaps(shop) == [("IN_MEMORY_SOURCE", "copy")]


def test_a_single_insert_makes_none(shop):
    shop.execute("INSERT INTO copy VALUES (?)", shop.execute("SELECT a FROM src").fetchone())
    assert (possible(shop, "copy"), gaps(shop)) == ([], [])


def test_a_job_answers_for_its_own_fetches(shop):
    shop.execute("FROM other").fetchall()
    with shop.lineage.job("load"):
        shop.execute("FROM src").fetchall()
        write_back(shop)
    assert possible(shop, "copy") == ["src"]


def test_rows_outlive_the_connection_that_fetched_them(shop):
    shop.execute("CREATE SCHEMA x; CREATE TABLE x.src(a INT); USE x; FROM src").close()
    with lineage_db.connect("shop.duckdb") as con:
        write_back(con)
        assert possible(con, "copy") == ["shop.x.src"]


def test_a_source_is_followed_through_later_ddl(shop):
    shop.execute("FROM src").fetchall()
    shop.execute("ALTER TABLE src RENAME TO moved; CREATE TABLE src AS FROM other")
    write_back(shop)
    assert possible(shop, "copy") == ["moved"]


def test_many_lookups_do_not_crowd_out_an_earlier_fetch(shop, monkeypatch):
    monkeypatch.setattr(fetches, "_MAX_FETCHES", 10)
    shop.execute("FROM src").fetchall()
    for number in range(50):
        shop.execute(f"FROM other WHERE a = {number}").fetchall()
    write_back(shop)
    assert possible(shop, "copy") == ["other", "src"]


def test_to_sql_in_one_statement_is_no_single_insert(shop):
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame(shop.execute("SELECT a FROM src").fetchall(), columns=["a"])
    with pytest.warns(UserWarning, match="SQLAlchemy"):
        frame.to_sql("made", shop, index=False, method="multi")
    assert (possible(shop, "made"), gaps(shop)) == (["src"], [("IN_MEMORY_SOURCE", "made")])


def test_a_variable_carries_what_its_query_read(shop):
    shop.execute("""
        SET VARIABLE top = (SELECT max(a) FROM src);
        SET VARIABLE twice = getvariable('top') * 2;
        CREATE TABLE made AS SELECT a + getvariable('Twice') AS a FROM other;
        SET VARIABLE latest = (SELECT max(a) FROM copy);
        SET VARIABLE top = 1;
        INSERT INTO copy SELECT getvariable('top') FROM other WHERE a > getvariable('latest');
        COPY other TO 'other.csv';
        SET VARIABLE files = (SELECT list(file) FROM glob('*.csv'));
        CREATE TABLE loaded AS FROM read_csv(getvariable('files'));
    """)
    assert (possible(shop, "made"), gaps(shop)) == (["src"], [("IN_MEMORY_SOURCE", "made")])
