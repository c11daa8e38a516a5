"""ibis, which fills a table under a throw-away name and then renames it."""

import ibis
from support import edges, gaps, up


def test_overwrites_views_inserts_and_files(con):
    backend = ibis.duckdb.from_connection(con)
    src = backend.table("src")
    for _ in range(2):
        backend.create_table("t", src.filter(src.c > 0).select(x=src.a + src.b), overwrite=True)
        backend.create_view("v", backend.table("t").aggregate(total=ibis._.x.sum()), overwrite=True)
    backend.insert("t", src.select(x=src.c))
    backend.table("v").to_parquet("v.parquet")

    assert backend.table("v").execute()["total"].tolist() == [6]
    assert up(con, "v.total", "COLUMN") == ["src.a>t.x", "src.b>t.x", "src.c>t.x", "t.x>v.total"]
    assert edges(con, "trace_lineage('src', 'DOWNSTREAM')") == ["src>t", "t>v", "v>v.parquet"]
    assert gaps(con) == []


def test_a_memtable_is_a_gap_that_does_not_bear_its_name(con):
    backend = ibis.duckdb.from_connection(con)
    joined = ibis.memtable({"a": [1], "k": ["x"]}).join(backend.table("src"), "a").select("k", "b")
    backend.create_table("t", joined, overwrite=True)
    assert (up(con, "t.b", "COLUMN"), gaps(con)) == (["src.b>t.b"], [("IN_MEMORY_SOURCE", "t")])
    for view in ("lineage_objects", "lineage_gaps"):
        assert "ibis_" not in str(con.execute(f"FROM system_history.{view}").fetchall())
