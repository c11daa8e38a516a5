"""The macros' walk starts where a name says, agrees with a plain breadth-first search, and stays small."""

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lineage_db
from lineage_db.capture.access import editing
from lineage_db.history.ledger import annotation

pytestmark = pytest.mark.slow

COLUMNS = st.tuples(st.sampled_from("pqrstu"), st.sampled_from("xy"))
LINKS = st.sets(
    st.tuples(COLUMNS, COLUMNS).filter(lambda link: link[0][0] != link[1][0]), min_size=6, max_size=16
)


def breadth_first(links, start, upstream, limit):
    found, seen, frontier, distance = set(), {start}, {start}, 0
    while frontier and distance < limit:
        distance += 1
        taken = {link for link in links if link[upstream] in frontier}
        found |= {(distance, *link) for link in taken}
        frontier = {link[not upstream] for link in taken} - seen
        seen |= frontier
    return sorted(found)


def walked(con, call):
    sql = f"""SELECT distance, source_object_name[-1], source_column_name, target_object_name[-1],
                     target_column_name FROM {call}"""
    return sorted((d, (s, sc), (t, tc)) for d, s, sc, t, tc in con.execute(sql).fetchall())


@settings(max_examples=15)
@given(LINKS, st.data(), st.booleans(), st.integers(1, 5))
def test_walks_find_each_edge_once_at_its_shortest_distance(links, data, upstream, limit):
    table, column = start = data.draw(st.sampled_from(sorted(link[upstream] for link in links)))
    direction = "UPSTREAM" if upstream else "DOWNSTREAM"
    with lineage_db.connect() as con:
        con.execute(";".join(f"CREATE TABLE {name}(x INT, y INT)" for name in "pqrstu"))
        for (source, source_column), (target, target_column) in sorted(links):
            con.execute(f"INSERT INTO {target}({target_column}) SELECT {source_column} FROM {source}")
        found = walked(con, f"get_lineage('{table}.{column}', 'COLUMN', '{direction}', {limit})")
        assert found == breadth_first(links, start, upstream, limit)
        assert walked(con, f"trace_lineage('{table}.{column}', '{direction}')") == breadth_first(
            links, start, upstream, 99
        )
        objects = {((source, None), (target, None)) for (source, _), (target, _) in links}
        found = walked(con, f"get_lineage('{table}', 'TABLE', '{direction}', {limit})")
        assert found == breadth_first(objects, (table, None), upstream, limit)


def test_one_column_of_a_wide_distinct_is_traced_in_little_memory(folder):
    """Each column steers every column. The million pairs would not fit."""
    with lineage_db.connect("wide.duckdb") as con:
        con.execute(f"CREATE TABLE raw({', '.join(f'c{number} INT' for number in range(1000))})")
        con.execute("CREATE TABLE clean AS SELECT DISTINCT * FROM raw")
    with duckdb.connect(
        "wide.duckdb", config={"memory_limit": "150MB", "threads": 1, "temp_directory": ""}
    ) as con:
        for call in ("trace_lineage('clean.c0', 'UPSTREAM')", "lineage_impact('raw.c0')"):
            assert len(con.execute(f"FROM {call}").fetchall()) == 1001


def test_an_alias_names_its_object_and_a_name_with_a_secret_finds_its_column(con):
    con.execute("CREATE TABLE t AS SELECT 'https://bob:pw@host/' || a FROM src")
    [(column,)] = con.execute("SELECT column_name FROM (DESCRIBE t)").fetchall()
    [(key,)] = con.execute(
        "SELECT object_id::TEXT FROM system_history.lineage_objects WHERE object_name LIKE '%.t'"
    ).fetchall()
    with editing(con) as batch:
        annotation.add(batch, batch.node(key), annotation.make(annotation.ALIAS, "model.shop.t"))
    ask = "SELECT source_column_name, target_column_name FROM get_lineage(?, 'COLUMN', 'UPSTREAM')"
    [(source, stored)] = con.execute(ask, [f'model.shop.t."{column}"']).fetchall()
    assert (source, "pw@" in column, "pw@" in stored) == ("a", True, False)
