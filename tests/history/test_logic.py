"""Versions of logic stay few, and the command line shows them. `sqllogic/logic.test` has their rules."""

import json
from datetime import UTC, date, datetime, timedelta

import pytest
from click.testing import CliRunner
from support import IS_DUCKDB_2

import lineage_db
from lineage_db.cli import main
from lineage_db.history.tables import record_tables


def now():
    return datetime.now(UTC).isoformat()


def rows_stored(con):
    tables = record_tables().keys() - {"lineage_runs", "lineage_plans"}
    counts = " + ".join(f"(SELECT count(*) FROM system_history.{table})" for table in tables)
    return con.execute(f"SELECT {counts}").fetchall()[0][0]


@pytest.mark.slow
def test_daily_runs_with_the_date_in_their_sql_add_no_rows(con):
    con.execute("CREATE TABLE days(day DATE, n INT); CREATE TABLE log(n INT)")
    sizes = []
    for number in range(24):
        day = date(2026, 1, 1) + timedelta(number)
        con.execute(f"CREATE OR REPLACE TABLE today AS SELECT n + 1 AS m FROM days WHERE day = '{day}'")
        con.execute(f"INSERT INTO log SELECT n FROM days WHERE day >= DATE '{day}' AND n > {number - 9}")
        if number % 4 == 3:
            sizes.append(rows_stored(con))
    assert len(set(sizes[1:])) == 1


@pytest.mark.slow
@pytest.mark.parametrize("per_flush", [15, 50])
def test_the_newest_twenty_versions_are_kept_and_older_moments_give_null(con, per_flush):
    moments = []
    for factor in range(2, 47):
        con.execute(f"CREATE OR REPLACE TABLE t AS SELECT a * {factor} AS x FROM src")
        moments.append(now())
        if factor % per_flush == 0:
            con.lineage.flush()
    listed = con.execute("SELECT expression FROM lineage_logic('t.x')").fetchall()
    assert listed == [(f"a * {factor}",) for factor in range(27, 47)]
    ask = """SELECT expression, process->>'query_text'
             FROM trace_lineage('t.x', 'UPSTREAM', as_of := ?::TIMESTAMPTZ)"""
    assert con.execute(ask, [moments[2]]).fetchall() == [(None, None)]
    [(expression, text)] = con.execute(ask, [moments[25]]).fetchall()
    assert expression == "a * 27" and "a * 27" in text


@pytest.mark.parametrize("name", ["mart.total", "mart"])
def test_changes_shows_the_old_and_new_logic_of_what_lies_upstream(con, name):
    build = "CREATE OR REPLACE TABLE {} AS SELECT a * {n} AS x, b + {n} AS y FROM src {where}"
    for table in ("mid", "aside"):
        con.execute(build.format(table, n=1, where=""))
    con.execute("CREATE TABLE mart AS SELECT sum(x) AS total FROM mid")
    since = now()
    with con.lineage.job("nightly"):
        for table in ("mid", "aside"):
            con.execute(build.format(table, n=2, where="WHERE c > 0"))
    con.close()
    result = CliRunner().invoke(main, ["changes", "shop.duckdb", name, "--since", since, "--json"])
    fields = ("object_name", "column_name", "previous_logic", "logic", "job_name")
    assert [tuple(row[field] for field in fields) for row in json.loads(result.output)] == [
        ("shop.main.mid", None, None, "WHERE c > 0", "nightly"),
        ("shop.main.mid", "x", "a * 1", "a * 2", "nightly"),
        *[("shop.main.mid", "y", "b + 1", "b + 2", "nightly")] * (name == "mart"),
    ]


def test_show_and_the_export_have_inherited_descriptions(con):
    con.execute("COMMENT ON COLUMN src.a IS 'Net\x1b[2J of tax'; CREATE TABLE t AS SELECT a AS net FROM src")
    con.execute("COMMENT ON TABLE t IS 'Payments'").close()
    shown = CliRunner().invoke(main, ["show", "shop.duckdb", "t.net"]).output.splitlines()
    assert shown[:3] == ["t.net", "Net\\x1b[2J of tax", "(inherited from src.a)"]
    exported = CliRunner().invoke(main, ["export", "shop.duckdb", "--to", "openlineage"]).stdout
    facets = json.loads(exported.splitlines()[-1])["outputs"][0]["facets"]
    assert facets["documentation"]["description"] == "Payments"
    assert facets["schema"]["fields"][0]["description"].endswith("of tax")


def test_without_statement_text_no_expression_is_kept_in_a_version(folder):
    with lineage_db.connect("w.duckdb", statement_text="none") as con:
        con.execute("CREATE TABLE s(a INT); CREATE TABLE t AS SELECT a + 4711 AS x FROM s WHERE a > 4711")
        con.execute("CREATE OR REPLACE TABLE t AS SELECT a / 4711 AS x FROM s")
        versions = con.execute("FROM lineage_logic('t.x')").fetchall()
    assert len(versions) == 2 and "4711" not in str([row[4:-1] for row in versions])


def test_a_run_has_its_duration_state_error_and_rows(con):
    with con.lineage.job("load"):
        con.execute("CREATE TABLE t AS FROM src LIMIT 0")
        for _ in range(3):
            con.execute("INSERT INTO t FROM src")
    with con.lineage.job("idle"):
        con.execute("FROM src")
    with pytest.raises(ValueError, match="no data"), con.lineage.job("broken"):
        raise ValueError("no data")
    ask = "SELECT job_name, state, error, duration_seconds > 0, rows_written, outputs FROM lineage_runs()"
    assert con.execute(ask).fetchall() == [
        ("broken", "FAILED", "ValueError: no data", True, None, []),
        ("load", "COMPLETE", None, True, 3 if IS_DUCKDB_2 else None, ["shop.main.t"]),
    ]


def test_a_literal_in_a_subquerys_filter_is_no_version(con):
    build = """CREATE OR REPLACE TABLE t AS SELECT
        (SELECT max(a) FROM src WHERE b IN (0, {0})) AS same, sum(a) FILTER (WHERE b = {0}) AS filtered,
        (SELECT max(a) FROM src WHERE b = 0) + {0} AS added FROM src"""
    con.execute(build.format(1))
    then = now()
    con.execute(build.format(2))
    ask = "SELECT column_name FROM lineage_changes(?::TIMESTAMPTZ) ORDER BY ALL"
    assert con.execute(ask, [then]).fetchall() == [("added",), ("filtered",)]
