bash: echo counted
outlets: ['{{ with.table }}']
checks:
  - { name: has_rows, bash: 'echo 1204 rows' }
  - { name: none_below_zero, bash: 'echo 3 items are below zero; false', severity: warn }
