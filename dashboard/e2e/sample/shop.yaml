# A small company's pipelines. Words between percent signs are filled in by sample.ts.
name: ingest_orders
description: Copies orders and payments from the shop's database
owner: platform
tags: [ingest]
schedule: 0 0 * * *
start_date: '%START%'
catchup: true
default_args: { env: { PACE: '%PACE%' } }
tasks:
  - { name: orders, bash: 'bash $DAG_DIR/step.sh orders 3', inlets: ['postgres://shop/public.orders'], outlets: ['s3://lake/raw/orders'] }
  - { name: payments, bash: 'bash $DAG_DIR/step.sh payments 2', outlets: ['s3://lake/raw/payments'] }
---
name: daily_revenue
description: Revenue by region, reconciled with the ledger
owner: finance-data
tags: [finance, core]
schedule: 0 0 * * *
start_date: '%START%'
catchup: true
max_active_runs: 4
needs: [{ dag: ingest_orders }]
params:
  currency: { default: EUR, enum: [EUR, USD, PLN], description: The currency of the totals. }
  tolerance: { default: 0.01, type: number, minimum: 0 }
  full_refresh: false
doc_md: |
  # Daily revenue

  Builds `warehouse.revenue`, which **finance closes the month on**.

  ## When it fails

  1. Read the log of `reconcile`.
  2. Once the source is fixed, clear the task with its downstream tasks.

  | Region | Source |
  | --- | --- |
  | Europe | The shop |
  | Americas | The shop and resellers |
default_args: { env: { PACE: '%PACE%' } }
on_failure: [{ bash: 'echo "paging finance-data: {{ error }}"' }]
tasks:
  - { name: open_cluster, setup: true, bash: 'bash $DAG_DIR/step.sh cluster 2' }
  - name: extract
    upstream: [open_cluster]
    tasks:
      - { name: orders, bash: 'bash $DAG_DIR/step.sh orders 5', inlets: ['s3://lake/raw/orders'] }
      - { name: payments, bash: 'bash $DAG_DIR/step.sh payments 4', inlets: ['s3://lake/raw/payments'] }
      - { name: refunds, bash: 'bash $DAG_DIR/step.sh refunds 2' }
      - { name: subscriptions, bash: 'bash $DAG_DIR/step.sh subscriptions 3' }
      - name: exchange_rates
        retries: 1
        retry_delay: 200ms
        bash: bash $DAG_DIR/step.sh rates 2 "$([ {{ ti.try_number }} = 1 ] && echo 'TimeoutError')"
  - name: transform
    upstream: [extract]
    tasks:
      - { name: deduplicate, bash: 'bash $DAG_DIR/step.sh deduplicate 4' }
      - {
          name: by_region,
          upstream: [deduplicate],
          expand: { region: [europe, americas, asia] },
          bash: 'bash $DAG_DIR/step.sh {{ item.region }} 6',
        }
      - { name: discounts, upstream: [deduplicate], bash: 'bash $DAG_DIR/step.sh discounts 2' }
      - { name: taxes, upstream: [deduplicate], bash: 'bash $DAG_DIR/step.sh taxes 3' }
  - name: reconcile
    upstream: [transform]
    doc_md: Compares the totals with the ledger, to within `tolerance`.
    bash: |
      case {{ ds }} in %YESTERDAY% | %BAD_DAY%) problem="KeyError: 'currency_code'" ;; esac
      bash $DAG_DIR/step.sh "reconcile {{ ds }} in {{ params.currency }}" 4 "$problem"
  - { name: month_end, upstream: [reconcile], branch: true, bash: 'case {{ ds }} in *-01) echo close_books ;; *) echo publish ;; esac' }
  - { name: close_books, upstream: [month_end], edge_labels: { month_end: on the 1st }, bash: 'bash $DAG_DIR/step.sh close 8' }
  - name: publish
    upstream: [month_end, close_books]
    trigger_rule: none_failed_min_one_success
    bash: bash $DAG_DIR/step.sh publish 3
    outlets: ['postgres://warehouse/finance.revenue']
  - name: deliver
    upstream: [publish]
    tasks:
      - { name: refresh_cubes, bash: 'bash $DAG_DIR/step.sh cubes 3' }
      - { name: export_to_erp, bash: 'bash $DAG_DIR/step.sh erp 2' }
  - { name: close_cluster, teardown: true, upstream: [open_cluster, publish], bash: 'bash $DAG_DIR/step.sh cluster 1' }
---
name: executive_report
description: The morning numbers
owner: analytics
tags: [reporting]
schedule: 0 0 * * *
start_date: '%RECENT%'
catchup: true
needs: [{ dag: daily_revenue }, { dag: customer_360 }]
freshness: [{ dataset: 's3://reports/executive', max_age: 30h }]
tasks:
  - { name: render, inlets: ['postgres://warehouse/finance.revenue'], outlets: ['s3://reports/executive'] }
  - { name: mail, upstream: [render], trigger_dag: { dag: send_digest } }
---
name: send_digest
description: Mails a report to its readers
owner: analytics
tags: [reporting]
tasks: [{ name: send }]
---
name: revenue_forecast
description: Refits the forecast whenever revenue is published
owner: data-science
tags: [ml, finance]
on_datasets: ['postgres://warehouse/finance.revenue']
tasks: [{ name: fit, outlets: ['s3://models/forecast'] }]
---
name: ingest_clickstream
description: Lands the web's events, hour by hour
owner: platform
tags: [ingest]
schedule: '@hourly'
start_date: '%YESTERDAY%'
catchup: true
tasks: [{ name: land, outlets: ['s3://lake/raw/clicks'] }]
---
name: customer_360
description: One row for each customer
owner: analytics
tags: [core]
schedule: 0 0 * * *
start_date: '%START%'
catchup: true
needs: [{ dag: ingest_orders }]
tasks: [{ name: join, inlets: ['s3://lake/raw/orders', 's3://lake/raw/clicks'], outlets: ['postgres://warehouse/core.customers'] }]
---
name: churn_scores
description: Scores each customer's risk of leaving
owner: data-science
tags: [ml]
schedule: 0 0 * * *
start_date: '%RECENT%'
catchup: true
tasks:
  - { name: wait_for_customers, wait_for: { dag: customer_360 } }
  - { name: score, upstream: [wait_for_customers], outlets: ['s3://models/churn'] }
---
name: ingest_crm
description: Accounts and contacts from the CRM
owner: platform
tags: [ingest]
schedule: 0 0 * * *
start_date: '%YESTERDAY%'
paused: true
tasks: [{ name: pull, outlets: ['s3://lake/raw/crm'] }]
---
name: campaign_audiences
description: Audiences for the week's campaigns
owner: growth
tags: [marketing]
schedule: 0 0 * * *
start_date: '%YESTERDAY%'
needs: [{ dag: ingest_crm }, { dag: churn_scores }]
tasks: [{ name: build }]
---
name: partner_export
description: Sends the catalogue to a partner
owner: growth
tags: [export]
sla: 1s
tasks:
  - { name: pack, inlets: ['postgres://warehouse/core.customers'] }
  - { name: upload, upstream: [pack], external: true, pool: partner_sftp }
