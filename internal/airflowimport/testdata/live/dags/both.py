"""Airflow DAGs for either major version. Each task checks what reaches it, or records it."""

import asyncio
import os
import shutil
import sys
from datetime import datetime, timedelta

import pendulum
from airflow.timetables.base import DagRunInfo, DataInterval, Timetable
from airflow.timetables.interval import CronDataIntervalTimetable
from airflow.triggers.base import BaseTrigger, TriggerEvent
from either import *

ORDERS = Dataset("snowflake://acme/SHOP.RAW.ORDERS")

with DAG("daily", schedule=CronDataIntervalTimetable("@daily", "UTC"), end_date=datetime(2026, 1, 3), catchup=True, max_active_runs=1, **EAGER):

    @task
    def look_back(ti=None, ds=None, prev_data_interval_start_success=None):
        before = ti.xcom_pull("look_back", include_prior_dates=True)
        Variable.set("cursor", f"{Variable.get('cursor', '')}{ds[-1]}")
        record("daily", ds, str(prev_data_interval_start_success)[:10], before, Variable.get("cursor"))
        return ds

    look_back()

with DAG("senses", schedule=None, **EAGER):
    ExternalTaskSensor(task_id="any_function", external_dag_id="daily", external_task_id="look_back", poke_interval=0.2,
                       execution_date_fn=lambda date, params: [date.replace(day=day) for day in params["days"]], params={"days": [1, 3]})
    ExternalTaskSensor(task_id="plain", external_dag_id="daily", execution_delta=timedelta(days=5),
                       on_success_callback=lambda context: record("sensor", context["ti"].task_id, context["ti"].state == "success"))

with DAG("starts", schedule=None, params={"size": 5}, user_defined_macros={"shout": str.upper}, **EAGER):
    TriggerDagRunOperator(task_id="start", trigger_dag_id="started", trigger_run_id="for_{{ ds }}", wait_for_completion=True, poke_interval=1,
                          conf={"size": "{{ params.size }}", "word": "{{ shout('hi') }}", "kept": 7})

with DAG("started", schedule=None, **EAGER):

    @task(outlets=[ORDERS])
    def produce(dag_run=None, outlet_events=None):
        record("started", dag_run.run_id, sorted(dag_run.conf.items()))
        outlet_events[ORDERS].extra = {"rows": 3}

    produce()

with DAG("consumes", schedule=[ORDERS], **EAGER):

    @task(inlets=[ORDERS])
    def consume(**context):
        events = context["triggering_dataset_events"][ORDERS.uri] if OLD else context["triggering_asset_events"][ORDERS]
        record("consumes", events[0].extra, events[0].source_dag_id, context["inlet_events"][ORDERS][-1].extra)

    consume()


@task
def give(value):
    return value


@task(trigger_rule="none_failed")
def expect(got, want):
    assert [list(each) if isinstance(each, tuple) else each for each in got] == want, list(got)


@task_group
def each(number):
    @task.branch
    def choose(number):
        return "each.small" if number < 3 else "each.large"

    choose(number) >> [give.override(task_id="small")(number), give.override(task_id="large")(number)]


with DAG("maps", schedule=None, **EAGER):
    numbers, letters = give((1, 2, 3)), give(["a", "b"])
    expect(give.expand(value=numbers.zip(letters)), [[1, "a"], [2, "b"]])
    expect(give.expand(value=give.expand(value=give({"x": 1}))), [["x", 1]])

    @task(trigger_rule="none_failed")
    def only_chosen(ti=None):
        assert list(ti.xcom_pull("each.small")) == [1, 2]
        assert ti.xcom_pull("no_such_task") is None

    each.expand(number=numbers) >> only_chosen()
    labelled = BashOperator.partial(task_id="labelled", map_index_template="{{ task.bash_command[-1] }}").expand(bash_command=["echo a", "echo b"])

    @task.short_circuit
    def stop():
        return False

    stop() >> BashOperator.partial(task_id="never").expand(bash_command=["false"])

    @task
    def environment():
        assert os.path.dirname(shutil.which("airflow")) == os.path.dirname(sys.executable)

    environment() >> BashOperator(task_id="imports", bash_command="python -c 'import importlib.util as u; assert u.find_spec(\"either\")'")


class VariableTrigger(BaseTrigger):
    def serialize(self):
        return f"{__name__}.VariableTrigger", {}

    async def run(self):
        while not (value := await asyncio.to_thread(Variable.get, "signal", None)):
            open(os.path.join(os.environ["RECORDS"], "waiting"), "w").close()
            await asyncio.sleep(0.3)
        yield TriggerEvent(value)


class Waits(BaseOperator):
    def execute(self, context):
        context["ti"].xcom_push("job", 7)
        self.defer(trigger=VariableTrigger(), method_name="done", kwargs={"since": pendulum.datetime(2026, 1, 1)})

    def done(self, context, event, since):
        record("defers", event, since.year, context["ti"].xcom_pull(self.task_id, key="job"))


with DAG("defers", schedule=None, max_active_tasks=1, **EAGER):
    Waits(task_id="waits", priority_weight=9)  # it goes first, and ends only if it gives up the one slot

    @task
    def signal():
        assert os.path.exists(os.path.join(os.environ["RECORDS"], "waiting"))
        Variable.set("signal", "go")

    signal()


def alert(context):
    ti, run = context["ti"], context["dag_run"]
    states = {each.task_id: each.state for each in run.get_task_instances()} if OLD else ti.get_task_states(ti.dag_id, run_ids=[ti.run_id])[ti.run_id]
    record("alert", ti.task_id, bool(ti.hostname), ti.end_date <= run.end_date, sorted(states.items()), context["reason"], "/tasks/" in ti.log_url)


with DAG("fails", schedule=None, on_failure_callback=alert, **EAGER):
    BashOperator(task_id="a", bash_command="false", email=["ops"]) >> EmptyOperator(task_id="b")


class Tuesdays(Timetable):
    """Covers each Tuesday, and is due on the Thursday."""

    def infer_manual_data_interval(self, *, run_after):
        return DataInterval(run_after, run_after)

    def next_dagrun_info(self, *, last_automated_data_interval, restriction):
        start = (last_automated_data_interval.end if last_automated_data_interval else restriction.earliest).next(pendulum.TUESDAY)
        if restriction.latest and start > restriction.latest:
            return None
        return DagRunInfo(run_after=start.add(days=2), data_interval=DataInterval(start, start.add(days=1)))


with DAG("tuesdays", schedule=Tuesdays(), end_date=datetime(2026, 1, 15), catchup=True, max_active_runs=1, **EAGER):

    @task
    def covers(data_interval_start=None, data_interval_end=None):
        record("tuesdays", data_interval_start.day, data_interval_end.day)

    covers()
