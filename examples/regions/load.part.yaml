# A group that fills one dataset, with.target.
tasks:
  - name: extract
    bash: echo {{ with.target }}/{{ ds }}.csv
  - name: publish
    upstream: [extract]
    bash: echo published {{ ti.xcom_pull('extract') }}
    outlets: ["{{ with.target }}"]
