{{ config(materialized='incremental', unique_key='order_id') }}

select o.order_id, o.customer_id, o.order_date, o.quantity * p.price as amount
from {{ ref('stg_orders') }} o
join {{ ref('stg_products') }} p using (sku)
{% if is_incremental() %}
where o.order_date >= (select max(order_date) from {{ this }})
{% endif %}
