"""`check --dbt`, `backfill --dbt`, `scan` and the manifest's facts, held against real dbt.

dbt runs in this process, and all tests start from one built project.
"""

import json
import os
import re
import shutil
from contextlib import chdir
from pathlib import Path

import duckdb
import pytest
from click.testing import CliRunner
from dbt.adapters.duckdb.connections import DuckDBConnectionManager
from dbt.cli.main import dbtRunner
from support import ROOT

import lineage_db
from lineage_db.cli import main

MORE = {
    "models/staging/large_lines.sql": "{{ config(materialized='ephemeral') }}\n"
    "select order_id, amount from {{ ref('order_lines') }} where amount > 10",
    "models/marts/large_orders.sql": "with doubled as (\n"
    "select order_id, amount * 2 as twice from {{ ref('large_lines') }})\n"
    "select order_id, twice + 1 as score, '{{ run_started_at }}' as loaded_at from doubled",
    "models/marts/catalogue.sql": "select * from {{ ref('stg_products') }}",
    "models/marts/shelves.sql": "select category, count(*) as n from {{ ref('catalogue') }} group by all",
    "models/marts/contacts.sql": "select customer_id, md5(email) as contact from {{ ref('stg_customers') }}",
    "models/marts/more.yml": """
models:
  - name: contacts
    config: {contract: {enforced: true}}
    columns:
      - {name: customer_id, data_type: integer}
      - {name: contact, data_type: varchar}
  - name: large_orders
    columns:
      - {name: score, data_tests: [not_null]}
""",
}
ORDERS, LINES = "models/staging/stg_orders.sql", "models/marts/order_lines.sql"
CUSTOMERS, PRODUCTS = "models/staging/stg_customers.sql", "models/staging/stg_products.sql"


def dbt(*arguments):
    """The names of the nodes that failed."""
    done = dbtRunner().invoke(["--log-level", "none", "--log-level-file", "none", *arguments])
    DuckDBConnectionManager.close_all_connections()
    assert done.exception is None, done.exception
    return {each.node.name for each in done.result.results if each.status == "error"}


def cli(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def check(*options):
    """The findings by kind and subject."""
    result = cli("check", "shop.duckdb", "--dbt", ".", "--json", *options)
    rows = json.loads(result.stdout)
    assert result.exit_code == any(row["finding"] == "BREAK" for row in rows)

    def subject(row):
        name = re.sub(r"^shop\.main\.|^test\.shop\.|\.[0-9a-f]{10}$", "", row["object_name"] or "")
        return ".".join(filter(None, (name, row["column_name"])))

    return {f"{row['finding']} {subject(row)}": row for row in rows}


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The project's folder, and a copy of it after one `dbt build`."""
    folder = tmp_path_factory.mktemp("dbt")
    ignored = shutil.ignore_patterns("target", "logs", "*.duckdb*", "*.parquet")
    shutil.copytree(ROOT / "examples/dbt", folder / "project", ignore=ignored)
    with chdir(folder / "project"):
        for path, text in MORE.items():
            Path(path).write_text(text)
        assert dbt("build") == set()
    return folder / "project", shutil.copytree(folder / "project", folder / "saved")


@pytest.fixture(autouse=True)
def _project(built, monkeypatch):
    project, saved = built
    shutil.rmtree(project)
    monkeypatch.chdir(shutil.copytree(saved, project))


#: An edit; the nodes that then fail in dbt; and the other findings.
EDITS = {
    "a staging column is renamed": (
        [(ORDERS, "sku, quantity", "sku, quantity as units")],
        {"order_lines"},
        {"CHANGE stg_orders.quantity", "CHANGE stg_orders.units"},
    ),
    "its reader is mended too": (
        [(ORDERS, "sku, quantity", "sku, quantity as units"), (LINES, "o.quantity", "o.units")],
        set(),
        {
            "CHANGE stg_orders.quantity",
            "CHANGE stg_orders.units",
            "CHANGE order_lines.amount",
            "CHANGE order_lines",
        },
    ),
    "a column goes behind select star": (
        [(PRODUCTS, "category, ", "")],
        {"shelves"},
        {"CHANGE stg_products.category", "CHANGE catalogue.category"},
    ),
    "a type no longer fits its operator": (
        [(PRODUCTS, "price_cents / 100", "'EUR ' || price_cents")],
        {"order_lines"},
        {"CHANGE stg_products.price", "CHANGE catalogue.price"},
    ),
    "an incremental model loses a column": ([(LINES, "o.customer_id, ", "")], {"order_lines"}, set()),
    "a reader wants a column that an incremental table will not get": (
        [
            (LINES, "o.order_id,", "o.order_id, o.sku,"),
            ("models/marts/customer_value.sql", "sum(l.amount)", "count(l.sku)"),
        ],
        {"customer_value"},
        {"NOTE order_lines", "CHANGE order_lines"},
    ),
    "the incremental table takes the new column": (
        [
            (LINES, "o.order_id,", "o.order_id, o.sku,"),
            (LINES, "unique_key=", "on_schema_change='append_new_columns', unique_key="),
            ("models/marts/customer_value.sql", "sum(l.amount)", "sum(l.amount * length(l.sku))"),
        ],
        set(),
        {"CHANGE order_lines.sku", "CHANGE order_lines", "CHANGE customer_value.revenue"},
    ),
    "an ephemeral model renames a column": (
        [("models/staging/large_lines.sql", "order_id, amount", "order_id, amount as total")],
        {"large_orders"},
        set(),
    ),
    "a snapshot and a Python model lose a column": (
        [(CUSTOMERS, "as country", "as land"), ("models/marts/customer_value.sql", "c.country", "c.land")],
        {"customer_history", "country_sales"},
        {f"CHANGE {m}.{c}" for m in ("stg_customers", "customer_value") for c in ("country", "land")}
        | {"CHANGE customer_value"},
    ),
    "a tested column goes": (
        [("models/marts/large_orders.sql", "as score", "as points")],
        {"not_null_large_orders_score"},
        {"CHANGE large_orders.score", "CHANGE large_orders.points"},
    ),
    "a contract and an external model break": (
        [
            ("models/marts/contacts.sql", "md5(email)", "length(email)"),
            ("models/marts/best_customers.sql", "revenue > 20", "spent > 20"),
        ],
        {"contacts", "best_customers"},
        set(),
    ),
    "a seed gains a column": (
        [("seeds/raw_products.csv", "\n", ",x\n")],
        {"raw_products"},
        set(),
    ),
    "a mask comes off, and logic changes inside a CTE and in a literal": (
        [
            ("models/marts/contacts.sql", "md5(email)", "upper(email)"),
            ("models/marts/large_orders.sql", "amount * 2", "amount * 3"),
            ("models/marts/best_customers.sql", "> 20", "> 30"),
            (ORDERS, "select", "-- a comment changes nothing\nSELECT"),
        ],
        set(),
        {
            "TAG contacts.contact",
            "CHANGE contacts.contact",
            "CHANGE large_orders.score",
            "CHANGE best_customers",
        },
    ),
}


@pytest.mark.long
@pytest.mark.parametrize(("edits", "failing", "others"), EDITS.values(), ids=EDITS)
def test_check_predicts_what_dbt_build_fails_on(edits, failing, others):
    for each in edits:
        edit(*each)
    dbt("compile")
    findings = set(check())
    assert dbt("build") == failing
    assert findings == {f"BREAK {name}" for name in failing} | others


def test_an_unchanged_project_gives_no_finding_and_the_page_shows_a_real_review():
    dbt("compile")
    assert check() == {}
    shutil.copy("shop.duckdb", "production.duckdb")
    os.remove("best_customers.parquet")
    assert cli("check", "production.duckdb", "--dbt", ".", "--json").stdout.strip() == "[]"

    for path in MORE:
        os.remove(path)
    for path in Path().glob("*.duckdb"):
        os.remove(path)
    dbt("build")
    edit(ORDERS, "sku, quantity", "sku, quantity as units")
    edit(CUSTOMERS, "upper(country)", "lower(country)")
    dbt("compile")
    page = (ROOT / "docs/dbt.md").read_text()
    for options in ((), ("--markdown",)):
        assert cli("check", "shop.duckdb", "--dbt", ".", *options).stdout in page


def column_edges(path):
    with duckdb.connect(path, read_only=True) as con:
        return set(
            con.execute("""
            SELECT source_object_name, source_column_name, target_object_name, target_column_name, subtype
            FROM system_history.lineage_trace
            WHERE source_object_name <> target_object_name AND target_object_name NOT LIKE '%country_sales'
        """).fetchall()
        )


def test_backfill_and_scan_give_the_edges_of_a_recorded_run():
    recorded = column_edges("shop.duckdb")
    with lineage_db.connect("shop.duckdb") as con:
        con.lineage.remove()
    assert cli("backfill", "shop.duckdb", "--dbt", ".").exit_code == 0
    assert column_edges("shop.duckdb") == recorded
    assert check() == {}

    weave = json.loads(cli("scan", ".").stdout)
    scanned = {
        (edge["from"], each["column"], edge["to"], lineage["to_column"]["column"])
        for edge in weave["edges"]
        for lineage in edge.get("column_lineage", ())
        for each in lineage["from_columns"]
    }
    values = {
        tuple(name.removeprefix(f"{os.getcwd()}/") for name in edge[:4])
        for edge in recorded
        if edge[1] and edge[4] not in ("JOIN", "FILTER", "GROUP_BY", "SORT")
    }
    assert {edge for edge in scanned if "country_sales" not in edge[2]} == values

    # Inferred edges end when their table is rebuilt.
    edit("models/marts/shelves.sql", "category, count", "sku as category, count")
    dbt("run", "--select", "shelves")
    with duckdb.connect("shop.duckdb", read_only=True) as con:
        trace = "trace_lineage('shelves.category', 'UPSTREAM', 1, indirect := false)"
        ask = f"SELECT source_column_name, origin FROM {trace}"
        assert con.execute(ask).fetchall() == [("sku", "observed")]


def facts():
    with duckdb.connect("shop.duckdb", read_only=True) as con:
        rows = con.execute("""
            SELECT tag || ' ' || object_name || '.' || column_name FROM lineage_tags() WHERE distance = 0
            UNION ALL
            SELECT effect || ' ' || object_name FROM lineage_impact('stg_customers.customer_id')
            WHERE object_domain = 'QUERY'
        """).fetchall()
    return {re.sub(r"shop\.(main\.)?|\.[0-9a-f]{10}$", "", text) for (text,) in rows}


def test_facts_follow_the_manifest_on_a_run_and_not_on_a_compile():
    first = {
        "pii raw_customers.email",
        "VALUES exposure.revenue_dashboard",
        "VALUES test.unique_customer_value_customer_id",
        "VALUES test.not_null_customer_value_customer_id",
    }
    assert facts() == first
    edit("seeds/seeds.yml", "tags: [pii]", "meta: {tags: contact}")
    edit("models/marts/marts.yml", "[unique, not_null]", "[unique]")
    edit("models/marts/marts.yml", "      - ref('customer_value')\n", "")
    dbt("compile")
    assert facts() == first
    dbt("run", "--select", "shelves", "--no-write-json")
    assert facts() == {"contact raw_customers.email", "VALUES test.unique_customer_value_customer_id"}
