models:
  - name: customer_value
    description: What each customer has spent.
    columns:
      - name: customer_id
        data_tests: [unique, not_null]

exposures:
  - name: revenue_dashboard
    type: dashboard
    owner:
      name: Finance
    depends_on:
      - ref('daily_sales')
      - ref('customer_value')
