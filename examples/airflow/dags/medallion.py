"""Orders from landing to gold: SQL, then pandas, then SQL. Nothing here is annotated."""

from datetime import datetime

import pandas as pd
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.postgres.hooks.postgres import PostgresHook
from airflow.sdk import dag, task
from warehouse import CONNECTION, EUROS_PER_UNIT, SILVER


@dag(schedule="@daily", start_date=datetime(2026, 1, 1), template_searchpath="/opt/airflow/dags/sql")
def medallion():
    bronze = SQLExecuteQueryOperator(task_id="bronze", conn_id=CONNECTION, sql="bronze.sql")

    @task
    def silver():
        engine = PostgresHook(CONNECTION).get_sqlalchemy_engine()
        orders = pd.read_sql("SELECT * FROM bronze_orders", engine)
        orders = orders[orders["amount"] > 0].rename(columns={"buyer": "customer"})
        orders["amount_eur"] = (orders["amount"] * orders["currency"].map(EUROS_PER_UNIT)).round(2)
        orders["order_date"] = pd.to_datetime(orders["ordered_at"]).dt.date
        orders = orders.drop(columns=["amount", "currency", "ordered_at"])
        orders.to_sql(SILVER, engine, if_exists="replace", index=False)

    gold = SQLExecuteQueryOperator(
        task_id="gold",
        conn_id=CONNECTION,
        sql=f"""
            INSERT INTO gold_revenue (day, customers, revenue_eur)
            SELECT order_date, count(DISTINCT customer), sum(amount_eur)
            FROM {SILVER}
            WHERE order_date = '{{{{ ds }}}}'
            GROUP BY order_date
        """,
    )

    bronze >> silver() >> gold


medallion()
