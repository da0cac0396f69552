import os

from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.hitl import ApprovalOperator, HITLOperator
from airflow.sdk import DAG


def record(context: dict) -> None:
    with open(os.path.join(os.environ["RECORDS"], context["ti"].task_id), "a") as file:
        print("failed", file=file)


with DAG("asking", is_paused_upon_creation=False):
    ApprovalOperator(task_id="declined", subject="Go on?") >> EmptyOperator(task_id="after")
    HITLOperator(task_id="refused", subject="Which?", options=["a", "b"], retries=2, on_failure_callback=record)
