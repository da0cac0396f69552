"""The names that the two major versions keep in different places. It is found through PYTHONPATH."""

import json
import os
from datetime import datetime

import airflow

OLD = airflow.__version__.startswith("2.")
if OLD:
    from airflow import Dataset
    from airflow.decorators import task, task_group
    from airflow.models import DAG, BaseOperator, Variable
    from airflow.operators.bash import BashOperator
    from airflow.operators.empty import EmptyOperator
    from airflow.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.sensors.external_task import ExternalTaskSensor
else:
    from airflow.providers.standard.operators.bash import BashOperator
    from airflow.providers.standard.operators.empty import EmptyOperator
    from airflow.providers.standard.operators.trigger_dagrun import TriggerDagRunOperator
    from airflow.providers.standard.sensors.external_task import ExternalTaskSensor
    from airflow.sdk import DAG, BaseOperator, Variable, task, task_group
    from airflow.sdk import Asset as Dataset

EAGER = {"start_date": datetime(2026, 1, 1), "is_paused_upon_creation": False}


def record(name, *values):
    """Leaves a line for the test to read."""
    with open(os.path.join(os.environ["RECORDS"], name), "a") as out:
        print(json.dumps(values, default=str), file=out)


def send_email(to, subject, html_content, **_):
    record("email_" + "".join(to), "/tasks/" in html_content or "/runs/" in html_content)
