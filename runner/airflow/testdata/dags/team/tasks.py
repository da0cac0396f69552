"""Tasks for the tests of the airflow action. Each is run alone."""

from __future__ import annotations

import contextlib
import asyncio
import os
import signal
import sqlite3
import sys
import time
from collections.abc import AsyncIterator
from datetime import timedelta
from typing import Any

from airflow.exceptions import AirflowFailException, AirflowSkipException
from airflow.providers.common.io.operators.file_transfer import FileTransferOperator
from airflow.providers.common.sql.hooks.sql import DbApiHook
from airflow.providers.common.sql.operators.sql import SQLExecuteQueryOperator
from airflow.providers.standard.operators.bash import BashOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.triggers.temporal import TimeDeltaTrigger
from airflow.sdk import DAG, Asset, AssetAlias, BaseHook, BaseOperator, Context, Metadata, Variable, task, task_group
from airflow.sdk.log import mask_secret
from airflow.triggers.base import BaseTrigger, TriggerEvent
from shared.words import GREETING

ORDERS = Asset(name="orders", uri="s3://lake/orders")


def say(word: str) -> Any:
    return lambda context: print(f"callback {word} for {context['ti'].task_id}: {context.get('exception')}")


class LoginTrigger(BaseTrigger):
    def __init__(self, wait: float) -> None:
        super().__init__()
        self.wait = wait

    def serialize(self) -> tuple[str, dict[str, Any]]:
        return f"{__name__}.LoginTrigger", {"wait": self.wait}

    async def run(self) -> AsyncIterator[TriggerEvent]:
        connection = await BaseHook.aget_connection("warehouse")
        await asyncio.sleep(self.wait)
        yield TriggerEvent(connection.login)


class Deferring(BaseOperator):
    def __init__(self, trigger: Any, limit: timedelta | None = None, carry: str = "", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.trigger, self.limit, self.carry = trigger, limit, carry

    def execute(self, context: Context) -> None:
        context["ti"].xcom_push("job", Variable.get(self.carry) if self.carry else 7)
        self.defer(trigger=self.trigger(), method_name="done", kwargs={"note": "kept"}, timeout=self.limit)

    def done(self, context: Context, event: Any, note: str) -> list[Any]:
        return [event if isinstance(event, str) else "time", note, context["ti"].xcom_pull(self.task_id, key="job")]


class FileHook(DbApiHook):
    conn_name_attr = "conn_id"

    def get_conn(self) -> sqlite3.Connection:
        return sqlite3.connect(self.get_connection(self.get_conn_id()).schema)


class Query(SQLExecuteQueryOperator):
    def get_db_hook(self) -> DbApiHook:
        return FileHook(conn_id=self.conn_id)


with DAG(
    "tasks",
    schedule=[ORDERS],
    params={"region": "eu", "size": 1},
    on_failure_callback=lambda context: print(f"DAG {context['dag'].dag_id} {context['dag_run'].state.value}: {context['reason']}"),
    default_args={"on_failure_callback": say("failure"), "on_retry_callback": say("retry")},
):

    @task
    def nothing() -> None:
        pass

    @task
    def context_values(ds: Any = None, params: Any = None, ti: Any = None, dag_run: Any = None, data_interval_end: Any = None) -> list[Any]:
        return [GREETING, ds, data_interval_end.isoformat(), params, ti.try_number, ti.run_id, dag_run.run_type.value, os.environ["FLAVOUR"]]

    @task(multiple_outputs=True)
    def pair() -> dict[str, int]:
        return {"a": 1, "b": 2}

    @task
    def add(a: int, b: int) -> int:
        return a + b

    @task
    def secrets() -> None:
        connection = BaseHook.get_connection("warehouse")
        mask_secret("made-up-" + "at-run-time")
        print(connection.login, connection.password, connection.extra_dejson["token"], Variable.get("api_key"), Variable.get("colour"))
        os.system("echo made-up-at-run-time >/dev/stderr")
        raise ValueError(f"refused {connection.password}")

    @task
    def raises(params: Any = None) -> None:
        raise {"skip": AirflowSkipException, "fail": AirflowFailException, "exit": SystemExit}.get(params["region"], KeyError)("because")

    @task
    def dies() -> None:
        os.kill(os.getpid(), signal.SIGSEGV)

    @task
    def vanishes() -> None:
        os._exit(0)

    @task
    def huge() -> str:
        return "x" * (2 << 20)

    @task
    def sets_variable() -> None:
        Variable.set("cursor", "1")

    @task
    def falls_back() -> None:
        with contextlib.suppress(Exception):
            Variable.get("restricted", "a default")

    @task
    def stubborn() -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        print(f"pid={os.getpid()}.")
        time.sleep(600)

    @task.branch
    def choose() -> str:
        return "left"

    @task.sensor(mode="reschedule", poke_interval=60, timeout=3600)
    def never(task_reschedule_count: Any = None) -> bool:
        print(f"poke {task_reschedule_count}")
        return False

    @task(outlets=[ORDERS, AssetAlias("daily")])
    def produce() -> Any:
        yield Metadata(ORDERS, {"rows": 3})
        yield Metadata(Asset("s3://lake/day"), {"day": 1}, alias=AssetAlias("daily"))

    @task(inlets=[ORDERS])
    def consume(triggering_asset_events: Any = None, inlet_events: Any = None) -> list[Any]:
        event = triggering_asset_events[ORDERS][0]
        return [event.extra, event.source_dag_id, inlet_events[ORDERS][-1].extra]

    @task.external_python(python=sys.executable, expect_airflow=False, expect_pendulum=True)
    def copies_context(**context: object) -> object:
        return context["ds"]

    @task.external_python(python=sys.executable)
    def elsewhere() -> str:
        from airflow.sdk import Variable

        return Variable.get("colour")

    @task
    def numbers() -> tuple[int, ...]:
        return 10, 20, 30

    @task
    def times(x: int, y: int = 2) -> int:
        return x * y

    @task
    def total(values: Any) -> list[Any]:
        return list(values)

    @task
    def second(pair: Any) -> Any:
        return pair[1]

    @task_group
    def each(number: int) -> Any:
        first = times.override(task_id="first")(number)

        @task.short_circuit
        def gate() -> bool:
            return False

        last = times.override(task_id="last")(first)
        gate() >> last
        return last

    nothing(), context_values(), secrets(), raises(), dies(), vanishes(), huge(), sets_variable(), stubborn()
    never(), produce(), consume(), elsewhere(), copies_context(), falls_back()
    both = pair()
    add(both["a"], both["b"])
    choose() >> [EmptyOperator(task_id="left"), EmptyOperator(task_id="right")]
    listed = numbers()
    total(times.expand(x=listed, y=[2, 3]))
    total.override(task_id="gather")(each.expand(number=listed))
    second.expand(pair=listed.zip(total.override(task_id="letters")([])))

    BashOperator(task_id="sleeps", bash_command="sleep 600 & echo pid=$!.; wait")
    BashOperator(task_id="leaves", bash_command="setsid sleep 600 >/dev/null 2>&1 & echo pid=$!.")
    BashOperator(task_id="template", bash_command="echo {{ var.value.colour }} {{ conn.warehouse.host }} {{ macros.ds_add(ds, 1) }}")
    Deferring(task_id="defers", trigger=lambda: LoginTrigger(0))
    Deferring(task_id="defers_too_long", trigger=lambda: LoginTrigger(600), limit=timedelta(milliseconds=50))
    Deferring(task_id="defers_to_clock", trigger=lambda: TimeDeltaTrigger(timedelta(hours=1)))
    Deferring(task_id="defers_with_secret", trigger=lambda: TimeDeltaTrigger(timedelta(seconds=1.5)), carry="api_key")
    Query(task_id="query", conn_id="memory", sql="select {{ params.size }} + 1")
    FileTransferOperator(task_id="copy", src=__file__, dst="{{ params.region }}")
