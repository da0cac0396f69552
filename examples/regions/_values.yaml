# One folder for two environments and three regions. These are staging's values:
#
#   freshet test examples/regions regional_sales_eu
#   freshet serve --dags examples/regions --values examples/regions/production.values.yaml
bucket: s3://lake-staging
nightly: null # staging runs only when someone triggers it
retries: 0
tables: [{table: orders}, {table: refunds}]
regions:
  - {region: eu, zone: Europe/Berlin}
  - {region: us, zone: America/New_York}
  - {region: jp, zone: Asia/Tokyo}
