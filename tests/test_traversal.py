"""The macros' walk agrees with a plain breadth-first search."""

from hypothesis import given, settings
from hypothesis import strategies as st

import lineage_db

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
