select id as customer_id, lower(trim(email)) as email, upper(country) as country
from {{ ref('raw_customers') }}
