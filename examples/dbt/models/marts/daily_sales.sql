{{ config(materialized='incremental', incremental_strategy='merge', unique_key='order_date') }}

select order_date, sum(amount) as revenue
from {{ ref('order_lines') }}
group by order_date
