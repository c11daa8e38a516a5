select c.customer_id, c.country, sum(l.amount) as revenue
from {{ ref('stg_customers') }} c
join {{ ref('order_lines') }} l using (customer_id)
group by c.customer_id, c.country
