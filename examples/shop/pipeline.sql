-- A small shop: CSV files -> staging -> marts -> a Parquet export.
-- Run it from the root of the repository. Running it again is safe.

CREATE OR REPLACE TABLE customers AS
SELECT id AS customer_id, name, lower(trim(email)) AS email, upper(country) AS country, signed_up
FROM read_csv('examples/shop/data/customers.csv');

CREATE OR REPLACE TABLE products AS
SELECT sku, title, category, price_cents / 100 AS price
FROM read_csv('examples/shop/data/products.csv');

CREATE OR REPLACE TABLE orders (
    order_id INTEGER, customer_id INTEGER, sku VARCHAR, quantity INTEGER,
    discount DOUBLE, status VARCHAR, ordered_at TIMESTAMP
);
COPY orders FROM 'examples/shop/data/orders.csv' (HEADER);

CREATE OR REPLACE VIEW order_lines AS
SELECT o.order_id, o.customer_id, p.category, o.ordered_at::DATE AS order_date,
       o.quantity * p.price * (1 - o.discount) AS amount
FROM orders o
JOIN products p USING (sku)
WHERE o.status <> 'cancelled';

CREATE OR REPLACE TABLE daily_sales AS
SELECT order_date, category, count(*) AS orders, sum(amount) AS revenue
FROM order_lines
GROUP BY order_date, category;

CREATE TABLE IF NOT EXISTS customer_value (
    customer_id INTEGER PRIMARY KEY, email VARCHAR, country VARCHAR, revenue DOUBLE, last_order DATE
);
MERGE INTO customer_value v
USING (
    SELECT c.customer_id, c.email, c.country, sum(l.amount) AS revenue, max(l.order_date) AS last_order
    FROM customers c
    JOIN order_lines l USING (customer_id)
    GROUP BY c.customer_id, c.email, c.country
) n ON v.customer_id = n.customer_id
WHEN MATCHED THEN UPDATE SET revenue = n.revenue, last_order = n.last_order
WHEN NOT MATCHED THEN INSERT VALUES (n.customer_id, n.email, n.country, n.revenue, n.last_order);

COPY (
    SELECT md5(email) AS customer_hash, country, revenue FROM customer_value WHERE revenue > 20
) TO 'best_customers.parquet';
