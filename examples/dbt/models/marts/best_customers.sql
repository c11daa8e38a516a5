{{ config(materialized='external', location='best_customers.parquet') }}

select customer_id, revenue
from {{ ref('customer_value') }}
where revenue > 20
