import time
from datetime import datetime, timedelta

from airflow import DAG

try:
    from airflow.sdk import task
except ImportError:
    from airflow.decorators import task

from records import record


def say(occasion):
    return lambda context: record(f"{occasion} {context['ti'].task_id} {context['ti'].try_number}")


ARGS = {"on_failure_callback": say("failure"), "on_retry_callback": say("retry"), "retry_delay": timedelta(0)}


def work(part=None, ti=None):
    if ti.try_number == 1:
        record(f"began {ti.task_id}")
        time.sleep(300)
    raise ValueError("no rows")


with DAG("lost", schedule=None, start_date=datetime(2026, 1, 1), is_paused_upon_creation=False, default_args=ARGS):
    task(work, task_id="once", email="ops@example.test").expand(part=[1])
    task(work, task_id="twice", retries=1)()
