for_each: [{ region: eu, zone: Europe/Berlin }, { region: us, zone: America/New_York }]
name: stock_{{ each.region }}
description: Counts the stock, and publishes it once someone has agreed
owner: logistics
timezone: '{{ each.zone }}'
tasks:
  - { name: count, include: count.part.yaml, with: { table: 'postgres://warehouse/stock.{{ each.region }}' } }
  - name: sign_off
    upstream: [count]
    approval: { message: 'Publish the stock of {{ ds }}? Three items are below zero.', params: { note: '' }, timeout: 2d }
