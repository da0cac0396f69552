"""Linked DAGs that Airflow runs for some days, and Freshet for the rest. Each task writes a line to a ledger.

Airflow is given an earlier CUTOVER_END than Freshet, which stands for the time that passes. The task `gate` of the last day
that Airflow reaches fails once and waits to be retried, so that its run is left half done.
"""

import os
from datetime import datetime, timedelta, timezone
from typing import Any

from airflow import DAG, __version__
from airflow.models import Variable

try:
    from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
    from airflow.sdk import Asset as Dataset
    from airflow.sdk import BaseHook, task
except ImportError:
    from airflow.datasets import Dataset
    from airflow.decorators import task
    from airflow.hooks.base import BaseHook
    from airflow.sensors.external_task import ExternalTaskSensor

DAILY: dict[str, Any] = {
    "schedule": "@daily",
    "catchup": True,
    "is_paused_upon_creation": False,
    "start_date": datetime(2024, 7, 1, tzinfo=timezone.utc),
    "end_date": datetime.fromisoformat(os.environ["CUTOVER_END"]).replace(tzinfo=timezone.utc),
}
ORDERS, RATES = Dataset("s3://lake/orders"), Dataset("s3://lake/rates")


def record(line: str) -> None:
    with open(os.environ["CUTOVER_LEDGER"], "a") as ledger:
        print(line, file=ledger)


def previous_total(ti: Any, ds: str) -> int:
    before = datetime.fromisoformat(ds).date() - timedelta(days=1)
    if __version__.startswith("2."):
        return ti.xcom_pull(task_ids="load", include_prior_dates=True)
    return ti.xcom_pull(task_ids="load", run_id=f"scheduled__{before}T00:00:00+00:00")


def called_back(context: Any) -> None:
    record(f"callback {context['dag'].dag_id}")


with DAG("orders", **DAILY):

    @task(depends_on_past=True, outlets=[ORDERS], on_success_callback=called_back)
    def load(ds: Any = None, ti: Any = None) -> int:
        total = 1 if ds == "2024-07-01" else 1 + previous_total(ti, ds)
        record(f"load {ds} {total}")
        return total

    load()

with DAG("report", **DAILY | {"start_date": datetime(2024, 7, 2, tzinfo=timezone.utc)}):

    @task
    def prepare(ds: Any = None) -> str:
        record(f"prepare {ds}")
        return f"made-{ds}"

    @task(retries=1, retry_delay=timedelta(days=1))
    def gate(made: str, ds: Any = None, ti: Any = None) -> None:
        if ds == "2024-07-02" and ti.try_number == 1:
            raise RuntimeError("not yet")
        record(f"gate {ds} {made}")

    # It waits for the day before, so Freshet's first run senses one of Airflow's.
    # It pokes, since a busy Airflow 3 may take the exit of one rescheduled visit for that of the next, and fail the task.
    sensor = ExternalTaskSensor(task_id="yesterday", external_dag_id="orders", external_task_id="load", execution_delta=timedelta(days=1), poke_interval=1)
    sensor >> gate(prepare())

with DAG("rates", schedule=None, start_date=DAILY["start_date"]):

    @task(outlets=[RATES])
    def fetch() -> None:
        record(f"fetch {Variable.get('region')} {BaseHook.get_connection('bank').password}")

    fetch()

with DAG("revenue", schedule=[ORDERS, RATES], start_date=DAILY["start_date"], catchup=False):

    @task
    def combine(**context: Any) -> None:
        events = context.get("triggering_asset_events") or context["triggering_dataset_events"]
        if __version__.startswith("2."):  # which dates the run by its last event, and not by the days of orders
            assert context["logical_date"] > datetime(2025, 1, 1, tzinfo=timezone.utc)
        record("combine " + " ".join(sorted(f"{getattr(key, 'uri', key)}={len(each)}" for key, each in events.items())))

    combine()

with DAG("retired", **DAILY):

    @task
    def never() -> None:
        record("never")

    never()
