# From a raw file, through a check and dbt, to a report. It needs dbt with an adapter for SQLite on the PATH.
# Start it with: freshet unpause shop_models && freshet trigger shop_models --wait
- name: shop_models
  description: Loads the day's orders, and builds the shop's models from them.
  owner: sales-data
  tags: [example]
  paused: true
  max_active_runs: 1
  tasks:
    - name: load
      python: steps.py:load
      inlets: [file://shop/orders.csv]
      outlets: [sqlite://shop/shop.main.raw_orders]
      checks:
        - {name: has_rows, python: steps.py:has_rows}
    - name: transform
      upstream: [load]
      dbt: {project: shop, namespace: sqlite://shop, vars: {least_cents: 100}}

- name: shop_report
  description: Writes the report as soon as its model has passed its tests.
  owner: finance
  tags: [example]
  on_datasets: [sqlite://shop/shop.main.revenue]
  tasks:
    - name: write
      python: steps.py:report
      inlets: [sqlite://shop/shop.main.revenue]
      outlets: [file://shop/revenue.txt]
