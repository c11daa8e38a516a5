"""scan, validate, graph and diff, and a scan in a history."""

import json
import os
import subprocess
import sys

import duckdb
import pytest
from click.testing import CliRunner
from support import ROOT, edges

import lineage_db
from lineage_db import scanner
from lineage_db.cli import main

EXAMPLE = ROOT / "examples/airflow"
PIPELINE = "CREATE TABLE t AS SELECT a + b AS x FROM src WHERE c > 0; CREATE TABLE u AS SELECT x FROM t"


def run(*arguments, exits=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exits, result.output
    return result


def test_the_example_has_every_column_right_and_no_diagnostic(scan):
    found = scan({str(path.relative_to(EXAMPLE)): path.read_bytes() for path in EXAMPLE.rglob("*.*")})
    assert found.codes == []
    assert found.order == ["medallion.bronze>medallion.silver", "medallion.silver>medallion.gold"]
    assert found.edges == [
        "bronze_orders>silver_orders",
        "landing_orders>bronze_orders",
        "silver_orders>gold_revenue",
    ]
    assert found.columns("bronze_orders").replace("landing_orders.", "") == (
        "amount=total buyer=buyer_name currency=currency order_id=id ordered_at=created"
    )
    assert found.columns("silver_orders").replace("bronze_orders.", "") == (
        "amount_eur=amount+currency customer=buyer order_date=ordered_at order_id=order_id"
    )
    assert found.columns("gold_revenue").replace("silver_orders.", "") == (
        "customers=customer day=order_date revenue_eur=amount_eur"
    )


def test_the_output_is_the_same_in_any_process_and_folder(folder):
    run("scan", EXAMPLE, "-o", "out/a.weave.json", "--strict")
    command = [sys.executable, "-m", "lineage_db", "scan", "."]
    other = subprocess.run(
        command, cwd=EXAMPLE, env=os.environ | {"PYTHONHASHSEED": "1"}, capture_output=True, text=True
    )
    assert other.stdout == (folder / "out/a.weave.json").read_text()
    assert str(ROOT) not in other.stdout
    assert "0 diagnostics" in run("validate", "out/a.weave.json", "--strict").output


def test_strict_exits_1_on_a_diagnostic_and_still_writes(save, folder):
    repo = save({"a.sql": "CALL x()"})
    assert "a.sql:1: W_SQL_NOT_TRACED" in run("scan", repo).stderr
    run("scan", repo, "--strict", "-o", "a.weave.json", exits=1)
    run("validate", "a.weave.json")
    run("validate", "a.weave.json", "--strict", exits=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["scan", ".", "--dialect", "klingon"], "Unknown dialect"),
        (["scan", ".", "--database-file", "none.duckdb"], "none.duckdb does not exist"),
        (["scan", "a.txt"], "not a folder, a Python file or a SQL file"),
        (["validate", "a.txt"], "a.txt is not a weave file"),
        (["graph", "a.txt"], "a.txt is not a weave file"),
        (["diff", "a.txt", "."], "a.txt is not a weave file"),
    ],
)
def test_a_mistake_is_named(folder, arguments, message):
    (folder / "a.txt").write_text("[]")
    assert message in run(*arguments, exits=1).output


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda weave: weave["edges"][0].pop("to"), "$.edges[0].to is missing"),
        (lambda weave: weave["jobs"][0].update(inputs="s"), "$.jobs[0].inputs must be a list"),
        (lambda weave: weave["edges"][0]["origin"].update(source="x"), "must be one of declared"),
        (lambda weave: weave.update(weave_version="9"), "weave_version is '9'"),
        (lambda weave: weave["datasets"].pop(), "E_UNKNOWN_DATASET"),
        (lambda weave: weave["datasets"].append(weave["datasets"][0]), "E_DUP_DATASET"),
        (lambda weave: weave["datasets"][0]["schema"].pop(0), "W_UNKNOWN_COLUMN"),
    ],
)
def test_validate_finds_damage(save, folder, damage, message):
    weave = json.loads(run("scan", save({"a.sql": PIPELINE})).stdout)
    damage(weave)
    (folder / "a.weave.json").write_text(json.dumps(weave), encoding="utf-8-sig")
    assert message in run("validate", "a.weave.json", "--strict", exits=1).output


def test_the_output_cannot_be_the_database(folder):
    assert "would overwrite" in run("scan", ".", "--into", "a.duckdb", "-o", "./a.duckdb", exits=2).output


def test_graph_marks_what_is_inferred(folder, warnings):
    run("scan", EXAMPLE, "-o", "a.weave.json")
    drawn = run("graph", "a.weave.json").output
    assert (drawn.count("inferred 85%"), drawn.count("inferred 70%")) == (2, 1)
    assert warnings() == []


def test_a_scan_in_a_history_is_inferred_and_a_rescan_replaces_it(con, save):
    def traced():
        sql = "SELECT DISTINCT origin, confidence FROM trace_lineage('src', 'DOWNSTREAM')"
        return edges(con, "trace_lineage('src.a', 'DOWNSTREAM')"), con.execute(sql).fetchall()

    scanner.load_into(con, scanner.scan(save({"a.sql": PIPELINE})))
    assert traced() == (["src.a>t.x", "t.x>u.x"], [("inferred", 0.85)])
    assert edges(con, "trace_lineage('src.c', 'DOWNSTREAM', 1)") == ["src.c>t.x"]
    assert edges(con, "get_lineage('src', 'TABLE', 'DOWNSTREAM')") == []

    scanner.load_into(con, scanner.scan(save({"b.sql": "CREATE TABLE w AS SELECT a FROM src"}, "other")))
    code = "from lineage_db.declare import task\n@task(inputs='src', outputs='v', copy='a')\ndef f(): ..."
    scanner.load_into(con, scanner.scan(save({"a.sql": "", "a.py": code})))
    links, origins = traced()
    assert (links, sorted(origins)) == (["src.a>v.a", "src.a>w.a"], [("declared", 1.0), ("inferred", 0.85)])


def test_into_makes_a_file_that_plain_duckdb_answers_from(folder):
    for _ in range(2):
        run("scan", EXAMPLE, "--into", "new.duckdb")
    with duckdb.connect("new.duckdb", read_only=True) as con:
        sql = """
            SELECT distance, source_column_name, process ->> 'job_name'
            FROM trace_lineage(?, 'UPSTREAM', indirect := false) ORDER BY ALL
        """
        assert con.execute(sql, ["gold_revenue.customers"]).fetchall() == [
            (1, "customer", "medallion.gold"),
            (2, "buyer", "medallion.silver"),
            (3, "buyer_name", "medallion.bronze"),
        ]


def test_diff_of_two_scans(save, folder):
    run("scan", save({"a.sql": PIPELINE}), "-o", "old.weave.json")
    assert run("diff", "old.weave.json", "repo", "--exit-code").output == "no differences\n"
    save({"a.sql": PIPELINE.replace("a + b", "a * 2").replace("c > 0", "b > 0")})
    assert run("diff", "old.weave.json", "repo", "--exit-code", exits=1).output.splitlines() == [
        "~ column src.a -> t.x: a + b => a * 2",
        "- column src.b -> t.x",
        "+ steering src.b -> t",
        "- steering src.c -> t",
    ]


def test_diff_of_a_scan_and_what_was_observed(save, folder):
    with lineage_db.connect("shop.duckdb") as con:
        con.execute("CREATE TABLE src(a INT, b INT, c INT)")
        con.execute(PIPELINE.replace("a + b", "a + c"))
        con.execute("CREATE TABLE day_20260101 AS FROM u; COPY u TO 'u.csv'")
    repo = save({"a.sql": PIPELINE + "; CREATE TABLE day_{{ ds_nodash }} AS FROM u; COPY u TO 'u.csv'"})
    run("scan", repo, "-o", "a.weave.json", "--into", "shop.duckdb")
    assert (
        run("diff", "a.weave.json", "shop.duckdb").output == "- column src.b -> t.x\n+ column src.c -> t.x\n"
    )
    changes = json.loads(run("diff", "shop.duckdb", repo, "--json").output)
    assert [(each["change"], each["source_column"]) for each in changes] == [("added", "b"), ("removed", "c")]
