#!/bin/bash
# Stands in for real work. Usage: step.sh NAME TENTHS_OF_A_SECOND [ERROR]
log() { printf '%(%H:%M:%S)T %-5s %s\n' -1 "$1" "$2"; }
rows=$((RANDOM * 9 + 120000))
log INFO "Starting $1"
log INFO "Connected to warehouse (role etl)"
for part in 1 2 3 4 5 6; do log INFO "Partition $part of 6: $((rows / 6 + RANDOM % 900)) rows"; done
pause=$(($2 * PACE * (80 + RANDOM % 50)))
((pause == 0)) || sleep "$((pause / 1000)).$(printf %03d $((pause % 1000)))"
if [[ -n $3 ]]; then
  log WARN "Schema of raw.payments has changed"
  log INFO "Comparing with the ledger"
  echo 'Traceback (most recent call last):'
  echo '  File "jobs/reconcile.py", line 88, in run'
  echo '    totals = ledger.sum_by("currency_code")'
  echo "$3" >&2
  exit 1
fi
echo "$rows"
