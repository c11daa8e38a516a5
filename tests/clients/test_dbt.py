"""dbt-duckdb with the plugin, on the example project."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
from support import ROOT, edges, gaps, up

GRAPH = {
    "seeds/raw_customers.csv>raw_customers": "seed.shop.raw_customers",
    "seeds/raw_orders.csv>raw_orders": "seed.shop.raw_orders",
    "seeds/raw_products.csv>raw_products": "seed.shop.raw_products",
    "raw_customers>stg_customers": "model.shop.stg_customers",
    "raw_orders>stg_orders": "model.shop.stg_orders",
    "raw_products>stg_products": "model.shop.stg_products",
    "stg_customers>customer_history": "snapshot.shop.customer_history",
    "stg_orders>order_lines": "model.shop.order_lines",
    "stg_products>order_lines": "model.shop.order_lines",
    "order_lines>daily_sales": "model.shop.daily_sales",
    "order_lines>customer_value": "model.shop.customer_value",
    "stg_customers>customer_value": "model.shop.customer_value",
    "customer_value>country_sales": "model.shop.country_sales",
    "customer_value>best_customers.parquet": "model.shop.best_customers",
    "best_customers.parquet>best_customers": "model.shop.best_customers",
}
REVENUE = [
    "customer_value.revenue>country_sales.revenue",
    "order_lines.amount>customer_value.revenue",
    "raw_orders.quantity>stg_orders.quantity",
    "raw_products.price_cents>stg_products.price",
    "stg_orders.quantity>order_lines.amount",
    "stg_products.price>order_lines.amount",
]


def dbt(*arguments):
    command = [Path(sys.executable).with_name("dbt"), "--no-use-colors", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=280)
    return done.returncode, done.stdout + done.stderr


def succeeds(*arguments):
    code, output = dbt(*arguments)
    assert code == 0 and "lineage_db:" not in output, output


@pytest.fixture
def project(folder):
    ignored = shutil.ignore_patterns("target", "logs", "*.duckdb*", "*.parquet")
    shutil.copytree(ROOT / "examples/dbt", folder, ignore=ignored, dirs_exist_ok=True)
    return folder


def jobs_by_edge(con, project):
    def short(name):
        return name.removeprefix("shop.main.").removeprefix(f"{project}/")

    rows = con.execute("SELECT source_object_name, target_object_name, process FROM system_history.lineage")
    return {f"{short(s)}>{short(t)}": json.loads(process)["job_name"] for s, t, process in rows.fetchall()}


def test_two_full_runs_and_a_partial_one(project):
    succeeds("build")
    succeeds("build")
    with duckdb.connect("shop.duckdb", read_only=True) as con:
        assert jobs_by_edge(con, project) == GRAPH
        assert up(con, "country_sales.revenue", "COLUMN") == REVENUE
        assert "stg_customers.email>customer_history.email" in up(con, "customer_history.email", "COLUMN")
        assert gaps(con) == []
        runs = con.execute("SELECT DISTINCT job_name FROM system_history.lineage_runs").fetchall()
        assert {name for (name,) in runs} == set(GRAPH.values())
        assert "__dbt_" not in str(
            con.execute("SELECT object_name FROM system_history.lineage_objects").fetchall()
        )

    succeeds("run", "--select", "stg_orders", "order_lines", "customer_value", "--full-refresh")
    with duckdb.connect("shop.duckdb", read_only=True) as con:
        seeds = [edge.partition(">")[2] for edge in GRAPH if edge.startswith("seeds/")]
        traced = {edge for seed in seeds for edge in edges(con, "trace_lineage(?, 'DOWNSTREAM')", seed)}
        assert traced == {edge for edge in GRAPH if not edge.startswith("seeds/")}
        assert (
            edges(con, "trace_lineage('country_sales.revenue', 'UPSTREAM', 4, indirect := false)") == REVENUE
        )


@pytest.mark.long
def test_the_plugins_config_takes_our_options_beside_duckdbs_settings(project):
    with (project / "profiles.yml").open("a") as profile:
        profile.write("          config: {history: lineage.duckdb}\n      settings: {threads: 2}\n")
    with (project / "dbt_project.yml").open("a") as settings:
        settings.write("\nquery-comment: null\n")
    succeeds("build", "--select", "+stg_orders")
    with duckdb.connect("shop.duckdb", read_only=True) as con:
        assert not con.execute("FROM duckdb_schemas() WHERE schema_name = 'system_history'").fetchall()
        con.execute("ATTACH 'lineage.duckdb' AS h")
        call = "h.get_lineage('stg_orders', 'VIEW', 'UPSTREAM', 1, history := 'h')"
        sql = f"SELECT process->>'job_name' FROM {call}"
        assert con.execute(sql).fetchall() == [("model.shop.stg_orders",)]
