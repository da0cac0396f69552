# Uses every key of the document.
name: everything
renamed_from: all_of_it
description: Sales, from the lake to the report
doc_md: |
  # Sales
  Rebuilt <every> night & "checked".
owner: data
tags: [sales, nightly]
schedule: 30 2 * * *
schedule_mode: trigger
timezone: Europe/Warsaw
start_date: 2024-01-31
end_date: 2030-01-01T12:00:00Z
catchup: true
holidays: [PL, de-by]
skip_dates: [2027-12-24]
paused: true
track_only: true
on_datasets: {any: [s3://lake/a, {all: [s3://lake/b, s3://lake/c]}]}
match: interval
dated_by_update: false
needs:
  - {dag: daily, task: load, allowed_states: [skipped], offset: -1d, lookback: 7d, timeout: 1h}
  - {dataset: s3://lake/d, only_ended: true}
freshness:
  - {dataset: s3://lake/out, by: "10:00", max_age: 6h}
max_active_runs: 2
max_active_tasks: 3
run_timeout: 4h
sla: 5h
params:
  region: eu
  limits: {rows: 10, ratio: 1.0}
  day: {type: string, format: date}
  size: {default: 3, type: integer, minimum: 1}
default_args: {retries: 2, retry_delay: 30s}
on_success: {bash: echo done}
on_failure: {email: {to: ops@example.com, subject: "{{ error }}", body: "{{ log_url }}", connection: mail}}
on_sla_miss: {http: "https://example.com/late"}
on_approval: {bash: "echo {{ approval_message }}"}
tasks:
  - {name: create, container: {image: alpine, command: [echo, hi], env: {A: b}}, setup: true}
  - name: list
    bash: |
      cd /tmp
      echo '[1, 2]'
    upstream: [create]
    edge_labels: {create: ready}
    trigger_rule: none_failed
    needs: {dag: hourly}
    inlets: [s3://lake/a]
    outlets: [s3://lake/out]
    retries: 0
    retry_exponential_backoff: true
    max_retry_delay: 1h
    execution_timeout: 90s
    sla: 2h
    depends_on_past: true
    wait_for_downstream: true
    pool: warehouse
    pool_slots: 2
    priority_weight: 5
    weight_rule: absolute
    queue: big
    max_active_instances: 4
    env: {DAY: "{{ ds }}", EMPTY: ""}
    cwd: /tmp
    executor_config: {image: alpine}
    owner: sales
    doc_md: Lists the shops.
    on_success: {python: "alerts:good"}
    on_failure: []
    on_retry: {bash: echo again}
    on_sla_miss: {bash: echo late}
  - name: each
    expand: {shop: {xcom: list, key: shops}, kind: [a, 1, null, {b: true}]}
    prefix: false
    default_args: {pool: shops}
    tasks:
      - name: call
        python: {callable: "shops.py:run", args: [1], kwargs: {all: {xcom: list}}, interpreter: python3, requirements: [requests], preload: [requests]}
        multiple_outputs: true
      - {name: post, http: {url: /hooks, method: put, headers: {X-Day: "{{ ds }}"}, body: {a: 1}, connection: api, check: "1 == 1"}}
      - {name: store, sql: {connection: db, query: select 1, parameters: [1]}}
    dependencies: call >> post
    chain: [post, store]
  - {name: pick, sql: {connection: db, file: pick.sql}, branch: true}
  - {name: gate, airflow: {file: old.py, dag: old, task: t, interpreter: python3, waits_for: other, triggers: third}, short_circuit: true}
  - name: start
    trigger_dag: {dag: child, conf: {a: 1}, logical_date: "{{ ds }}", wait: true, reset: false, allowed_states: success, failed_states: failed}
  - name: wait
    wait_for: {dag: other, tasks: [a], group: g, execution_delta: 1h, skipped_states: skipped, check_existence: true, timeout: 1d}
  - {name: dates, wait_for: {dag: other, logical_dates: [2024-01-01]}, expand: {x: [1]}}
  - {name: file, sensor: {file: /tmp/*.csv, poke_interval: 10s, timeout: 1h, mode: poke, soft_fail: true}}
  - {name: sftp, sensor: {sftp: {connection: box, path: /in}}}
  - {name: s3, sensor: {s3: {connection: aws, bucket: b, key: k}}}
  - {name: noon, sensor: {time: "12:00"}}
  - {name: latest, latest_only: true}
  - {name: outside, external: true}
  - {name: sign_off, renamed_from: door, approval: {message: "Publish {{ ds }}?", params: {note: ""}, timeout: 1d}}
  - name: models
    dbt: {project: shop, profiles: shop, target: prod, select: [tag:daily], exclude: [slow], vars: {day: "{{ ds }}"}, full_refresh: true,
      source_freshness: true, namespace: "postgres://db", executable: dbt}
    outlets: [s3://lake/models]
    checks: [{name: has_rows, bash: "true", dataset: s3://lake/models, severity: warn}]
  - {name: delete, teardown: true, on_failure_fail_dagrun: true, upstream: [create, each]}
dependencies:
  - pick >> Label("yes") >> [gate, start]
chain: [file, [sftp, s3], [noon, latest], outside]
python_source: |
  with DAG("everything"):
      pass
intervals: []
