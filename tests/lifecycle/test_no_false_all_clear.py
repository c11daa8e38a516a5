"""However a table was filled, a change of its source is either predicted, or the blindness is admitted.

A generated pipeline mixes recorded SQL, trips through Python and writes by plain DuckDB. It runs once with
lineage, and again without for each changed source. LINEAGE_DB_TEST_RUNS=200 makes it the long run.
"""

import os
import tempfile
from contextlib import closing
from pathlib import Path

import duckdb
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import lineage_db

SOURCES = ("s0", "s1")
QUERIES = (
    "SELECT v + 1 AS v FROM {}",
    "SELECT count(*) AS v FROM {}",
    "SELECT range AS v FROM range(9) WHERE range = 0 OR range IN (FROM {})",
)


def by_sql(con, target, query):
    con.execute(f"INSERT INTO {target} {query}")


def by_temporary_table(con, target, query):
    con.execute(f"CREATE OR REPLACE TEMP TABLE tmp AS {query}; INSERT INTO {target} FROM tmp")


def by_view(con, target, query):
    count = con.execute("SELECT count(*) FROM duckdb_views()").fetchall()[0][0]
    con.execute(f"CREATE VIEW view_{count} AS {query}; INSERT INTO {target} FROM view_{count}")


def by_rows(con, target, query):
    con.executemany(f"INSERT INTO {target} VALUES (?)", [(2 * v,) for (v,) in con.execute(query).fetchall()])


def by_loop(con, target, query):
    """Each row goes in twice, since a single INSERT VALUES makes no edge."""
    for row in con.execute(query).fetchall() * 2:
        con.execute(f"INSERT INTO {target} VALUES (?)", row)


def by_function(con, target, query):
    rows = con.execute(query).fetchall()
    con.create_function("nth", lambda at: rows[at][0], ["BIGINT"], "BIGINT")
    con.execute(f"INSERT INTO {target} SELECT nth(range) FROM range({len(rows)})").remove_function("nth")


def by_file(con, target, query):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        path.write_text("v\n" + "".join(f"{v}\n" for (v,) in con.execute(query).fetchall()))
        con.execute(f"INSERT INTO {target} FROM '{path}'")


def by_frame(con, target, query):
    con.append(target, con.sql(query).df().map(lambda v: 2 * v))


def by_arrow(con, target, query):
    import pyarrow

    rows = pyarrow.table({"v": [v for (v,) in con.sql(query).fetchall()]})  # noqa: F841
    con.execute(f"INSERT INTO {target} FROM rows")


def by_plain_duckdb(con, target, query):
    """It always adds rows. An outside write that keeps their number cannot be detected, as the docs say."""
    by_sql(con, target, query)


THROUGH_PYTHON = (by_rows, by_loop, by_function, by_file, by_frame, by_arrow)
WAYS = (by_sql, by_temporary_table, by_view, *THROUGH_PYTHON, by_plain_duckdb)
#: The way, the query, the source among the tables so far, whether the target is new, whether the source goes.
STEPS = st.tuples(
    st.sampled_from(WAYS), st.sampled_from(QUERIES), st.integers(0, 9), st.booleans(), st.booleans()
)


def run(steps, connect, changed=None):
    """`connect(is_plain)` gives the connection for a step. Returns each table's rows."""
    tables, viewed = list(SOURCES), set(SOURCES)
    for name in SOURCES:
        values = "(5), (6), (7)" if name == changed else "(1), (2)"
        connect(False).execute(f"CREATE TABLE {name}(v BIGINT); INSERT INTO {name} VALUES {values}")
    for number, (way, query, pick, is_new, drops) in enumerate(steps):
        con, source = connect(way is by_plain_duckdb), tables[-1 - pick % len(tables)]
        if is_new or tables[-1] in (source, *SOURCES):
            tables.append(f"t{number}")
            con.execute(f"CREATE TABLE {tables[-1]}(v BIGINT)")
        way(con, tables[-1], query.format(source))
        if way is by_view:
            viewed.add(source)
        if drops and source not in viewed:
            con.execute(f"DROP TABLE {source}")
            tables.remove(source)
    return {name: sorted(connect(False).execute(f"FROM {name}").fetchall()) for name in tables}


class Turns:
    """Gives one file to lineage_db and to plain DuckDB in turns, as separate programs would have it."""

    def __init__(self, path):
        self._path, self._con, self._is_plain = path, None, None

    def __call__(self, is_plain):
        if is_plain is not self._is_plain:
            self.close()
            self._con, self._is_plain = (duckdb if is_plain else lineage_db).connect(self._path), is_plain
        return self._con

    def close(self):
        if self._con:
            self._con.close()


def affected(con, name):
    return {row[0] for row in con.execute("SELECT object_name FROM lineage_impact(?)", [name]).fetchall()}


@pytest.mark.slow
@settings(max_examples=int(os.environ.get("LINEAGE_DB_TEST_RUNS", 12)))
@example([(by_plain_duckdb, QUERIES[0], 0, True, False), (by_sql, QUERIES[0], 0, True, True)])
@example([(by_rows, QUERIES[0], 0, True, False), (by_sql, QUERIES[1], 0, True, True)])
@example([(by_sql, QUERIES[0], 0, True, False), (by_plain_duckdb, QUERIES[2], 2, False, False)])
@given(st.lists(STEPS, min_size=3, max_size=7))
def test_a_table_that_a_source_changes_is_in_its_impact_or_behind_a_reported_blind_spot(steps):
    with tempfile.TemporaryDirectory() as folder, closing(Turns(os.path.join(folder, "d.duckdb"))) as connect:
        usual = run(steps, connect)
        con = connect(False)
        blind = {name for name, status, *_ in con.lineage.coverage().fetchall() if status != "TRACED"}
        if all(way is not by_plain_duckdb for way, *_ in steps):
            admitted = set()  # all ran through lineage_db, so impact alone must know
        else:
            admitted = blind.union(*(affected(con, name) for name in blind))
        if all(way in (by_sql, by_temporary_table, by_view) for way, *_ in steps):
            assert blind == set()
        for source in SOURCES:
            with duckdb.connect() as plain:
                other = run(steps, lambda _, plain=plain: plain, changed=source)
            changed = {f"d.main.{name}" for name in usual if usual[name] != other[name] and name != source}
            assert changed <= affected(con, source) | admitted
