name: regional_sales_{{ each.region }}
description: Loads each table of one region.
schedule: "{{ values.nightly }}"
tasks:
  - for_each: "{{ values.tables }}"
    name: "{{ each.table }}"
    include: load.part.yaml
    with:
      target: "{{ values.bucket }}/{{ each.region }}/{{ each.table }}"
