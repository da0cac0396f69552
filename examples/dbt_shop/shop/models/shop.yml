sources:
  - name: raw
    schema: main
    tables:
      - {name: orders, identifier: raw_orders, description: The orders as the shop exports them.}

models:
  - name: orders
    description: One row for each paid order.
    columns:
      - {name: id, description: The order's number., data_tests: [unique, not_null]}
  - name: revenue
    description: What each country has paid.
    config: {tags: [gold], meta: {owner: finance}}
    columns:
      - {name: country, data_tests: [not_null]}
      - {name: cents, description: The sum of its orders.}
