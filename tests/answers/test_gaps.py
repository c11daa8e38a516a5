"""Every answer says when a gap lies on its path."""

import pandas as pd
import pytest

from lineage_db.capture.access import report
from lineage_db.history.events import Reported
from lineage_db.model import LineageKind, QueryLineage, Relation, Source, Target

pytestmark = pytest.mark.slow


def test_a_data_frame_on_the_way_shows_in_each_answer(con):
    con.register("frame", pd.DataFrame({"x": [1]}))
    con.execute("CREATE TABLE mid AS SELECT a + x AS s FROM src, frame; CREATE TABLE top AS FROM mid")
    con.execute("INSERT INTO src VALUES (4, 5, 6)")
    con.lineage.tag("src.a", "pii")
    lineage, gap = con.lineage, ["IN_MEMORY_SOURCE: shop.main.mid"]

    def gaps(answer, name):
        return {
            row[0]
            for row in answer.filter(f"object_name = 'shop.main.{name}'").project("gaps::TEXT").fetchall()
        }

    expected = {str(gap)}
    assert gaps(lineage.impact("src.a"), "top") == expected
    assert gaps(lineage.tags(), "top") == expected
    assert gaps(lineage.stale(), "top") == expected
    assert gaps(lineage.neighbors("src"), "mid") == expected
    assert gaps(lineage.changes("2001-01-01"), "mid") == expected
    # Some of the values begin in the frame, so the column that it feeds is an origin beside the root.
    origins = lineage.origins("top.s").project("object_name, gaps").fetchall()
    assert origins == [("shop.main.mid", gap), ("shop.main.src", gap)]


def test_an_edge_reported_without_columns_may_carry_any_column(con):
    con.execute("CREATE TABLE t AS SELECT a FROM src")
    con.lineage.tag("src.a", "pii")
    table = Relation(
        "shop", "main", "t", location=con.sql("SELECT max(path) FROM duckdb_databases()").fetchall()[0][0]
    )
    dashboard = Target(Relation("", "", "dashboard", location="bi://reports"), (Source(table),))
    report(con, "REPORT", [Reported(QueryLineage(LineageKind.DML, (dashboard,)), "test", "declared")])
    only, gaps = "object_name = 'dashboard'", ["NO_COLUMN_LINEAGE: dashboard"]
    assert con.lineage.impact("src.a").filter(only).project("effect, gaps").fetchall() == [("UNKNOWN", gaps)]
    assert con.lineage.tags().filter(only).project("masked, gaps").fetchall() == [(None, gaps)]
    assert con.lineage.impact("src.b").fetchall() == []
