"""Builds a made-up retail warehouse of about 200 objects, to try the explorer on.

    python examples/warehouse/build.py FOLDER
    lineage-db ui FOLDER/warehouse.duckdb

Files are loaded into `raw`, cleaned in `staging`, joined in `core` and summed up in four marts, by named
jobs. Then a formula changes, a table is renamed, a job fails, and some tables go stale.
"""

import contextlib
import sys
from pathlib import Path

import duckdb

import lineage_db

REGIONS = ("eu", "us", "apac", "latam")
#: What each region delivers: the columns of a file, made from the row number `n`.
FEEDS = {
    "customers": "n AS id, 'Customer ' || n AS name, n || '@example.com' AS email, n % 5 AS segment_id",
    "orders": "n AS id, n % 20 AS customer_id, n % 4 AS store_id, DATE '2026-01-01' + n::INT AS placed_on, "
    "CASE WHEN n % 9 = 0 THEN 'cancelled' ELSE 'paid' END AS status",
    "order_items": "n AS id, n % 30 AS order_id, n % 12 AS product_id, 1 + n % 3 AS quantity, "
    "250 * n AS price_cents",
    "payments": "n AS id, n % 30 AS order_id, 'card' AS method, 300 * n AS amount_cents",
    "refunds": "n AS id, n % 30 AS order_id, 'damaged' AS reason, 40 * n AS amount_cents",
    "products": "n AS id, 'Product ' || n AS title, 'category ' || n % 4 AS category, 90 * n AS cost_cents",
    "stores": "n AS id, 'Store ' || n AS name, 'City ' || n % 7 AS city",
    "shipments": "n AS id, n % 30 AS order_id, 'carrier ' || n % 3 AS carrier, 1 + n % 6 AS days",
    "tickets": "n AS id, n % 20 AS customer_id, 'topic ' || n % 5 AS topic, 10 * n AS minutes",
    "sessions": "n AS id, n % 20 AS customer_id, 'campaign ' || n % 6 AS campaign, n % 11 AS pages",
}
CORE = {
    "order_lines": """
        SELECT i.order_id, o.region, o.customer_id, o.store_id, o.placed_on, p.category, i.quantity,
               i.quantity * i.price_cents / 100 AS revenue, i.quantity * p.cost_cents / 100 AS cost
        FROM core.order_items i
        JOIN core.orders o ON o.id = i.order_id AND o.region = i.region
        JOIN core.products p ON p.id = i.product_id AND p.region = i.region
        WHERE o.status = 'paid'""",
    "order_facts": """
        SELECT l.order_id, l.region, l.customer_id, l.placed_on, l.category, s.city, l.revenue, l.cost,
               r.amount_cents / 100 AS refunded, p.amount_cents / 100 AS paid, p.method, h.carrier, h.days
        FROM core.order_lines l
        JOIN core.stores s ON s.id = l.store_id AND s.region = l.region
        LEFT JOIN core.payments p ON p.order_id = l.order_id AND p.region = l.region
        LEFT JOIN core.refunds r ON r.order_id = l.order_id AND r.region = l.region
        LEFT JOIN core.shipments h ON h.order_id = l.order_id AND h.region = l.region""",
    "customer_facts": """
        SELECT c.id AS customer_id, c.region, c.email, c.segment_id, s.campaign, s.pages, t.topic, t.minutes,
               v.revenue AS lifetime_value
        FROM core.customers c
        LEFT JOIN core.sessions s ON s.customer_id = c.id AND s.region = c.region
        LEFT JOIN core.tickets t ON t.customer_id = c.id AND t.region = c.region
        LEFT JOIN (SELECT customer_id, sum(revenue) AS revenue FROM core.order_lines GROUP BY ALL) v
               ON v.customer_id = c.id""",
}
#: For each mart: what it reads, its measures, and what each of them is broken down by.
MARTS = {
    "sales": (
        "core.order_facts",
        {"revenue": "sum(revenue)", "orders": "count(DISTINCT order_id)", "basket_size": "avg(revenue)"},
        ("region", "placed_on", "category", "city", "customer_id"),
    ),
    "finance": (
        "core.order_facts",
        {"revenue": "sum(paid)", "margin": "sum(revenue - cost)", "refunds": "sum(refunded)"},
        ("region", "placed_on", "category", "city", "method"),
    ),
    "operations": (
        "core.order_facts",
        {
            "delivery_days": "avg(days)",
            "late_orders": "sum((days > 4)::INT)",
            "orders": "count(DISTINCT order_id)",
        },
        ("region", "placed_on", "city", "carrier"),
    ),
    "marketing": (
        "core.customer_facts",
        {"lifetime_value": "avg(lifetime_value)", "pages": "sum(pages)", "support_minutes": "sum(minutes)"},
        ("region", "segment_id", "campaign", "topic"),
    ),
}


def write_files(folder):
    """With plain DuckDB, as another system would."""
    with duckdb.connect() as con:
        for region in REGIONS:
            (folder / "landing" / region).mkdir(parents=True)
            for feed, columns in FEEDS.items():
                rows = con.sql(f"SELECT {columns} FROM range(30) t(n)")
                rows.to_parquet(str(folder / "landing" / region / f"{feed}.parquet"))


def load(con, region, feeds=FEEDS):
    with con.lineage.job(f"load_{region}", namespace="nightly"):
        for feed in feeds:
            con.execute(
                f"CREATE OR REPLACE TABLE raw.{region}_{feed} AS FROM 'landing/{region}/{feed}.parquet'"
            )


def build_core(con):
    with con.lineage.job("build_core", namespace="nightly"):
        for feed in FEEDS:
            for region in REGIONS:
                con.execute(
                    f"CREATE OR REPLACE VIEW staging.stg_{region}_{feed} AS "
                    f"SELECT *, '{region}' AS region FROM raw.{region}_{feed} WHERE id IS NOT NULL"
                )
            union = " UNION ALL ".join(f"FROM staging.stg_{region}_{feed}" for region in REGIONS)
            con.execute(f"CREATE OR REPLACE TABLE core.{feed} AS {union}")
        for name, query in CORE.items():
            con.execute(f"CREATE OR REPLACE TABLE core.{name} AS {query}")


def build_mart(con, mart):
    source, measures, keys = MARTS[mart]
    with con.lineage.job(f"build_{mart}", namespace="nightly"):
        for key in keys:
            for measure, formula in measures.items():
                con.execute(
                    f"CREATE OR REPLACE TABLE {mart}.{measure}_by_{key} AS\n"
                    f"SELECT {key}, {formula} AS {measure}, count(*) AS row_count\n"
                    f"FROM {source}\nGROUP BY {key}"
                )


def publish(con):
    with con.lineage.job("publish_reports", namespace="reporting"):
        for mart, (_, measures, _) in MARTS.items():
            joined = " JOIN ".join(
                f"{mart}.{measure}_by_region" + (" USING (region)" if index else "")
                for index, measure in enumerate(measures)
            )
            con.execute(f"CREATE VIEW {mart}.summary AS SELECT region, {', '.join(measures)} FROM {joined}")
            con.execute(f"COPY (FROM {mart}.summary) TO 'reports/{mart}_summary.csv'")
        for period in ("weekly", "monthly"):
            con.execute(
                f"CREATE TABLE finance.revenue_after_refunds_{period}_by_region_in_reporting_currency AS "
                f"SELECT region, date_trunc('{period.removesuffix('ly')}', placed_on) AS period, "
                "sum(paid - refunded) AS net_revenue, 'EUR' AS currency FROM core.order_facts GROUP BY ALL"
            )
        con.execute("""
            CREATE TABLE marketing.audience AS
            SELECT customer_id, md5(email) AS email_hash, lifetime_value FROM core.customer_facts
            WHERE lifetime_value > 100;
            CREATE TABLE marketing.newsletter AS SELECT email, campaign FROM core.customer_facts;
            COPY marketing.audience TO 'reports/audience.parquet';
        """)


def score_in_python(con):
    """Rows that pass through Python lists cannot be traced: the table gets a gap."""
    with con.lineage.job("score_churn", namespace="data_science"):
        rows = con.execute("SELECT customer_id, pages FROM core.customer_facts LIMIT 5").fetchall()
        con.execute("CREATE TABLE marketing.churn_scores(customer_id BIGINT, score DOUBLE)")
        scores = [(key, 1 / (1 + (pages or 0))) for key, pages in rows]
        con.executemany("INSERT INTO marketing.churn_scores VALUES (?, ?)", scores)
        con.execute("CREATE VIEW marketing.at_risk AS FROM marketing.churn_scores WHERE score > 0.5")


def let_time_pass(con):
    with con.lineage.job("build_finance", namespace="nightly"):
        con.execute("""
            CREATE OR REPLACE TABLE finance.margin_by_region AS
            SELECT region, sum(revenue - cost - coalesce(refunded, 0)) AS margin, count(*) AS row_count
            FROM core.order_facts
            GROUP BY region
        """)
    con.execute("ALTER TABLE sales.revenue_by_placed_on RENAME TO revenue_by_day")
    con.execute("ALTER TABLE sales.revenue_by_day RENAME placed_on TO day")
    load(con, "us", ["tickets"])
    with contextlib.suppress(duckdb.IOException), con.lineage.job("build_operations", namespace="nightly"):
        con.execute("CREATE TABLE operations.carriers AS SELECT DISTINCT carrier FROM core.shipments")
        con.execute("CREATE OR REPLACE TABLE operations.stock AS FROM 'landing/eu/stock.parquet'")


def build(folder):
    folder = Path(folder)
    write_files(folder)
    (folder / "reports").mkdir()
    with contextlib.chdir(folder), lineage_db.connect("warehouse.duckdb") as con:
        for schema in ("raw", "staging", "core", *MARTS):
            con.execute(f"CREATE SCHEMA {schema}")
        for region in REGIONS:
            load(con, region)
        build_core(con)
        con.execute("""
            COMMENT ON TABLE core.order_lines IS 'One row for each item of a paid order.';
            COMMENT ON TABLE core.order_facts IS 'Order lines with their payment, refund and shipment.';
            COMMENT ON TABLE core.customer_facts IS 'Customers with their sessions, tickets and value.';
            COMMENT ON COLUMN core.order_lines.revenue IS 'Price times quantity, before refunds.';
        """)
        for mart in MARTS:
            build_mart(con, mart)
        publish(con)
        score_in_python(con)
        for region in REGIONS:
            con.lineage.tag(f"raw.{region}_customers.email", "pii")
        let_time_pass(con)
    return folder / "warehouse.duckdb"


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1], "landing").exists():
        sys.exit("Name a new folder to build the warehouse in.")
    print(build(sys.argv[1]))
