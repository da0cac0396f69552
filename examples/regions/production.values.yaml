# Only what differs from _values.yaml.
bucket: s3://lake
nightly: "0 2 * * *"
retries: 3
