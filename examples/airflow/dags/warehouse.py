"""Settings that the DAGs share."""

CONNECTION = "postgres_warehouse"
SILVER = "silver_orders"
EUROS_PER_UNIT = {"EUR": 1.0, "GBP": 1.17, "USD": 0.92}
