name: regional_report_{{ each.region }}
description: Reports on a region once its orders are loaded.
on_datasets: ["{{ values.bucket }}/{{ each.region }}/orders"]
tasks:
  - name: report
    bash: echo {{ each.region | upper }} on {{ ds }}
