seeds:
  - name: raw_customers
    columns:
      - name: email
        description: The address that receipts go to.
        config:
          tags: [pii]
