select sku, category, price_cents / 100 as price
from {{ ref('raw_products') }}
