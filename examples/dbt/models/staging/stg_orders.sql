select order_id, customer_id, sku, quantity, ordered_at::date as order_date
from {{ ref('raw_orders') }}
where status <> 'cancelled'
