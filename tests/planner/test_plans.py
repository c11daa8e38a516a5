"""What callers rely on besides edges: constants, names, views, frames, and an undisturbed connection."""

import os
import re
import threading

import pyarrow as pa
import pytest
from planner import planning
from support import ROOT

from lineage_db.planner import plan, plan_view
from lineage_db.planner.gaps import GapCode
from lineage_db.planner.query import builtins


@pytest.fixture
def con(folder):
    setup = "CREATE TABLE t AS SELECT 1 AS a, 2 AS b; CREATE TABLE w (x INT); COPY t TO 't.csv'"
    with planning.connect(setup) as con:
        yield con


@pytest.mark.parametrize(
    ("query", "has_fixed_literals"),
    [
        ("SELECT a + 17 FROM t WHERE b > 17 AND a::TEXT LIKE 'x%' LIMIT 3", False),
        ("SELECT [a, 2][1] FROM t WHERE b::TEXT = 'x'", False),
        ("VALUES (1), (2)", False),
        ("SELECT a FROM t ORDER BY 1", True),
        ("SELECT #2 + 2 FROM t", True),
        ("SELECT COLUMNS('a') FROM t", True),
        ("SELECT a FROM 't'", True),
        ("SELECT a FROM 't.csv'", True),
        ("SELECT p FROM (SELECT a AS 'p', b AS 'q' FROM t)", True),
        ("SELECT {'p': a, 'q': b}.p FROM t", True),
        ("SELECT struct_pack(p := a, q := b)['p'] FROM t", True),
    ],
)
def test_which_statements_depend_on_a_literal(con, query, has_fixed_literals):
    assert (planning.run(con, f"INSERT INTO w {query}").fixed_literals != set()) == has_fixed_literals


@pytest.mark.parametrize(
    ("query", "parameters", "source"),
    [
        ("SELECT a + ? FROM read_csv(?) WHERE b::TEXT <> '?'", [1, "t.csv"], "@t.csv.a"),
        ("SELECT a FROM read_csv($1)", [["t.csv"]], "@t.csv.a"),
        ("SELECT a FROM read_csv($Stem || '.csv')", {"stem": "t"}, "@t.csv.a"),
        ("SELECT COLUMNS(?) FROM query_table(?)", ["b", "t"], "t.b"),
    ],
)
def test_parameters_name_files_and_tables(con, query, parameters, source):
    planned = planning.run(con, f"INSERT INTO w {query}", parameters)
    assert (planning.columns(planned.lineage), planned.uses_parameters) == ({"x": {source}}, True)


@pytest.mark.parametrize(
    ("query", "fixed"),
    [
        ("SELECT a * 100 FROM read_csv('t.csv') WHERE b::TEXT = '2025-01-01' GROUP BY 1", {"t.csv", "1"}),
        ("SELECT a FROM 't.csv' WHERE b > 5 AND [b][1] < 7", {"t.csv"}),
        ("SELECT a AS 'x' FROM t WHERE b::TEXT <> 'y'", {"x"}),
        ("SELECT {'p': a, 'q': b}['p'] + 3 FROM t", {"p", "q"}),
        ("SELECT a FROM t WHERE DATE '2025-01-01' + INTERVAL 2 DAY > DATE '2025-01-02'", {"2"}),
        ("SELECT doubled(a) + 2 + 3 FROM t", {"2"}),
    ],
)
def test_fixed_literals(con, query, fixed):
    con.execute("CREATE MACRO doubled(v) AS v * 2")
    planned = planning.run(con, f"INSERT INTO w {query}")
    assert (planned.fixed_literals, planned.uses_parameters) == (fixed, False)


def test_a_literal_that_names_a_column_is_fixed(con):
    assert planning.run(con, "CREATE TABLE r AS SELECT a + 5, b + 6 AS c FROM t").fixed_literals == {"5"}


def test_only_a_parameter_that_shapes_the_plan_is_used(con):
    assert not planning.run(con, "INSERT INTO w SELECT a FROM 't.csv' WHERE b = ?", [1]).uses_parameters
    assert planning.run(con, "INSERT INTO w SELECT a FROM read_csv(?)", ["t.csv"]).uses_parameters


def test_names_hold_what_could_change_a_view(con):
    con.execute("CREATE MACRO Twice(v) AS abs(v) * (SELECT max(x) FROM w)")
    planned = planning.run(con, "CREATE VIEW v AS WITH c AS (FROM T) SELECT twice(a), b.sign() FROM c")
    assert planned.names == {"t", "w", "twice", "abs", "max", "sign"}


def view_lineage(con, name):
    catalog = planning.catalog(con)
    return plan_view(catalog.relation((name,)), catalog).lineage


def test_a_view_is_planned_against_the_catalog_of_today(con):
    con.execute("CREATE VIEW v (first) AS FROM t; ALTER TABLE t ADD COLUMN c INT")
    assert planning.columns(view_lineage(con, "v")) == {"first": {"t.a"}, "b": {"t.b"}, "c": {"t.c"}}


@pytest.mark.parametrize(
    ("change", "gap"),
    [("DROP TABLE w", "UNKNOWN_RELATION:x"), ("ALTER TABLE w RENAME x TO y", "UNRESOLVED_COLUMN:x")],
)
def test_a_view_that_no_longer_binds_keeps_what_is_left(con, change, gap):
    con.execute(f"CREATE VIEW v AS SELECT a, x FROM t, w; {change}")
    lineage = view_lineage(con, "v")
    assert (planning.columns(lineage), planning.gaps(lineage)) == ({"a": {"t.a"}}, {gap})


@pytest.mark.parametrize("registered", [True, False])
@pytest.mark.parametrize("items", ["k, a, b", "*"])
def test_a_frame_is_a_gap_for_its_own_columns_only(con, registered, items):
    frame = pa.table({"k": [1]})
    if registered:
        con.register("frame", frame)
    sql = f"CREATE TABLE r AS SELECT {items} FROM frame, t"
    con.execute(sql)
    lineage = plan(sql, planning.catalog(con)).lineage
    assert planning.columns(lineage) == {"a": {"t.a"}, "b": {"t.b"}}
    assert planning.gaps(lineage) == {"IN_MEMORY_SOURCE:k"}


def test_a_python_function_is_made_of_its_arguments_and_is_not_called(con):
    pytest.importorskip("numpy")
    calls = []
    con.create_function("spy", lambda text: calls.append(text) or text, ["VARCHAR"], "VARCHAR")
    sql = "CREATE TABLE r AS SELECT spy(a::TEXT) AS x FROM t, read_csv(spy('t.csv')) AS f(p, q)"
    con.execute(sql)
    calls.clear()
    lineage = plan(sql, planning.catalog(con)).lineage
    assert (planning.columns(lineage), planning.gaps(lineage), calls) == (
        {"x": {"t.a"}},
        {"UNKNOWN_PATH"},
        [],
    )


def test_before_it_runs_the_binder_names_the_columns(con):
    sql = "CREATE TABLE r (p) AS SELECT a, a + 1, COLUMNS('b') FROM t"
    before = plan(sql, planning.catalog(con, planning.DryRunCatalog)).lineage
    assert before == planning.run(con, sql).lineage


def test_a_pivot_is_not_run_to_learn_its_columns(con):
    con.execute("CREATE SEQUENCE s")
    sql = "CREATE TABLE r AS PIVOT (SELECT *, nextval('s') AS n FROM t) ON n USING sum(a)"
    lineage = plan(sql, planning.catalog(con, planning.DryRunCatalog)).lineage
    assert (planning.columns(lineage), planning.gaps(lineage)) == ({"b": {"t.b"}}, {"UNKNOWN_COLUMNS"})
    assert con.sql("SELECT nextval('s')").fetchall() == [(1,)]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT a AS {name}, {name} + 1 AS z FROM {pivot}",
        "SELECT (SELECT {name} FROM {pivot}) AS z FROM (SELECT a AS {name} FROM t)",
        "SELECT {name} AS z FROM (FROM {pivot}, (SELECT a AS {name} FROM t))",
    ],
)
@pytest.mark.parametrize(("name", "gaps"), [("north", {"AMBIGUOUS_COLUMN:z"}), ("south", set())])
def test_a_name_that_is_also_a_pivoted_value_is_a_gap(con, query, name, gaps):
    pivot = "(PIVOT (SELECT *, 'North' AS region FROM t) ON region USING sum(b))"
    lineage = planning.run(con, f"CREATE TABLE r AS {query.format(name=name, pivot=pivot)}").lineage
    assert (planning.gaps(lineage), planning.columns(lineage).get("z")) == (gaps, None if gaps else {"t.a"})


def test_a_missing_file_does_not_abort_the_transaction(con):
    sql = "INSERT INTO w SELECT * EXCLUDE (b) FROM 't.csv'"
    con.execute(f"BEGIN; {sql}")
    os.remove("t.csv")
    lineage = plan(sql, planning.catalog(con)).lineage
    assert (planning.tables(lineage), planning.gaps(lineage)) == ({"@t.csv"}, {"UNKNOWN_COLUMNS:x"})
    assert con.execute("COMMIT; FROM w").fetchall() == [(1,)]


def test_questions_about_functions_leave_a_transaction_and_its_result_alone(con):
    con.execute("BEGIN; CREATE MACRO m(p, q) AS q; CREATE TABLE g (x INT, y AS (x + 1))")
    sql = "INSERT INTO g SELECT m(a, b.abs()) + len([pi()]) FROM t, range(1) RETURNING x"
    con.execute(sql)
    lineage = plan(sql, planning.catalog(con)).lineage
    assert con.fetchall() == [(3,)]
    assert planning.columns(lineage) == {"x": {"t.b"}, "y": {"g.x"}}
    assert con.execute("COMMIT; FROM g").fetchall() == [(3, 4)]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_not_opened_again(con):
    os.mkfifo("pipe.csv")
    found = []
    planner = threading.Thread(
        target=lambda: found.append(plan("INSERT INTO w FROM 'pipe.csv'", planning.catalog(con))), daemon=True
    )
    planner.start()
    planner.join(20)  # With no writer, opening it would block for ever.
    assert planning.gaps(found[0].lineage) == {"UNKNOWN_COLUMNS:x"}


def test_a_csv_is_not_sniffed_when_its_columns_follow_from_the_query(con, monkeypatch):
    monkeypatch.setattr(planning.LiveCatalog, "describe_files", lambda *_: pytest.fail("it was sniffed"))
    lineage = planning.run(con, "CREATE TABLE r AS SELECT *, a + 1 AS c FROM 't.csv' WHERE b > 0").lineage
    assert planning.columns(lineage) == {"a": {"@t.csv.a"}, "b": {"@t.csv.b"}, "c": {"@t.csv.a"}}


def test_text_that_cannot_be_parsed_keeps_its_objects(con):
    lineage = plan("INSERT INTO w SELECT a FROM t WHERE 'secret' ) (", planning.catalog(con)).lineage
    assert (planning.tables(lineage), planning.gaps(lineage)) == ({"t"}, {"UNPARSED_SQL:x"})
    assert "secret" not in lineage.gaps[0].message


@pytest.mark.parametrize("items", ["a", "b, a"], ids=["in number", "in name"])
def test_columns_that_differ_from_the_engines_are_not_guessed(con, items):
    con.execute("CREATE TABLE r AS FROM t")
    lineage = plan(f"CREATE TABLE r AS SELECT {items} FROM t", planning.catalog(con)).lineage
    assert (planning.tables(lineage), planning.columns(lineage)) == ({"t"}, {})
    assert planning.gaps(lineage) == {"COLUMN_MISMATCH:a", "COLUMN_MISMATCH:b"}


def test_time_travel_is_transparent(con):
    lineage = plan("INSERT INTO w SELECT a FROM t AT (VERSION => 3)", planning.catalog(con)).lineage
    assert (planning.columns(lineage), lineage.gaps) == ({"x": {"t.a"}}, ())


@pytest.mark.parametrize(
    "feed", ["memory.table_changes('t', 1, 2)", "ducklake_table_changes('memory', 'main', 't', 1, 2)"]
)
def test_a_change_feed_is_its_table(con, feed):
    sql = f"INSERT INTO w SELECT b + snapshot_id FROM {feed} WHERE change_type = 'insert'"
    lineage = plan(sql, planning.catalog(con)).lineage
    assert (planning.columns(lineage), planning.steering(lineage), lineage.gaps) == (
        {"x": {"t.b"}},
        set(),
        (),
    )


def test_the_engine_knows_aggregates_that_the_list_lacks(con, monkeypatch):
    monkeypatch.setattr(builtins, "AGGREGATES", frozenset())
    lineage = planning.run(con, "INSERT INTO w SELECT abs(entropy(a)) + abs(b) FROM t GROUP BY b").lineage
    found = {edge.source.name: edge.subtype for edge in lineage.targets[0].sources[0].columns}
    assert found == {"a": "AGGREGATION", "b": "TRANSFORMATION"}


def test_built_in_functions_need_no_listing_of_macros(con, monkeypatch):
    listings = []
    monkeypatch.setattr("lineage_db.engine.probes.macros", lambda rows: listings.append(rows) or {})
    catalog = planning.LiveCatalog(con, planning.CatalogCache("memory"))
    plan(
        "INSERT INTO w SELECT sum(abs(a)) OVER () + row_number() OVER () FROM t, range(2), 't.csv' AS f",
        catalog,
    )
    assert listings == []


def test_every_gap_code_is_documented():
    page = (ROOT / "docs/lineage.md").read_text(encoding="utf-8")
    assert set(GapCode) <= set(re.findall(r"(?m)^\| `([A-Z_]+)` \|", page))
