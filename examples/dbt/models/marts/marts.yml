models:
  - name: customer_value
    columns:
      - name: customer_id
        data_tests: [unique, not_null]
