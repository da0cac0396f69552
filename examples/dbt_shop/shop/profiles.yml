shop:
  target: local
  outputs:
    local:
      type: sqlite
      path: "{{ env_var('TMPDIR', '/tmp') }}/freshet-examples/shop.db"
      database: shop
      schema: main
      threads: 1
