# Every DAG in this folder exists once for each region, and keeps that region's time.
for_each: "{{ values.regions }}"
timezone: "{{ each.zone }}"
owner: sales-data
tags: [regional, "{{ each.region }}"]
default_args:
  retries: "{{ values.retries }}"
