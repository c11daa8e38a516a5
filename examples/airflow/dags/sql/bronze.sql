-- The newest delivery of each order, with types.
INSERT INTO bronze_orders (order_id, buyer, amount, currency, ordered_at)
SELECT id::bigint, trim(buyer_name), total::numeric(12, 2), currency, created::timestamp
FROM (
    SELECT *, row_number() OVER (PARTITION BY id ORDER BY delivered_at DESC) AS newest
    FROM landing_orders
    WHERE delivered_at::date = '{{ ds }}'
) AS deliveries
WHERE newest = 1;
