"""Runs a task through TaskInstance._run_raw_task, as Airflow's worker does."""

from __future__ import annotations

import html
import json
import socket
from typing import Any

import lazy_object_proxy
import pendulum
from airflow.api.common import trigger_dag
from airflow.exceptions import AirflowException, AirflowSkipException, DagRunAlreadyExists, TaskDeferred
from airflow.models import DagBag, DagModel, DagRun, SlaMiss, TaskInstance, TaskReschedule
from airflow.models.renderedtifields import RenderedTaskInstanceFields
from airflow.utils.email import get_email_address_list, send_email
from airflow.utils.session import create_session

from .. import history, triggers
from ..attempt import Attempt, Stay, call_each
from ..channel import Channel, Json
from ..conventions import listed
from . import connect, deserialize, events, load, mirror
from .mirror import KEY


class VersionAttempt(Attempt):
    def __init__(self, channel: Channel, work: Json) -> None:
        super().__init__(channel, work)
        self.details: dict[str, Json] = {}
        connect(channel)
        mirror.push = self.push_row
        self.take_over()

    def take_over(self) -> None:
        """Replaces the methods whose work is Freshet's, or that would use tables which the mirror does not have."""
        build_context, handle_failure = TaskInstance.get_template_context, TaskInstance.handle_failure

        def get_template_context(ti: Any, *args: Any, **kwargs: Any) -> Any:
            context = build_context(ti, *args, **kwargs)
            context["triggering_dataset_events"] = lazy_object_proxy.Proxy(lambda: events.by_uri(self.channel, context["dag"], self.work["updates"] or []))
            if "inlet_events" in context:
                context["inlet_events"] = events.InletEvents(self.channel, ti.task.inlets)
            return context

        def settle_and_fail(*args: Any, **kwargs: Any) -> None:
            self.settle()
            handle_failure(*args, **kwargs)

        def defer(_: Any, *args: Any, **kwargs: Any) -> None:
            raise next(each for each in (*args, *kwargs.values()) if isinstance(each, TaskDeferred))

        def register_changes(ti: Any, **kwargs: Any) -> None:
            self.details = events.details(ti.task, kwargs["events"]) if "events" in kwargs else {}

        def get_dag(bag: Any, dag_id: str, session: Any = None) -> Any:
            if dag_id not in bag.dags and (row := DagModel.get_current(dag_id)) and row.fileloc.endswith((".py", ".zip")):
                bag.dags.update(load(row.fileloc, self.folder)[0])
            return bag.dags.get(dag_id)

        def log_url(ti: Any) -> str:
            key = tuple(getattr(ti, name) for name in KEY)
            if key not in mirror.ids:  # the task has made the object itself
                ti.current_state()
            return self.log_url(mirror.ids[key]) if key in mirror.ids else self.work["logUrl"]

        TaskInstance.log_url = TaskInstance.mark_success_url = property(log_url)
        TaskInstance.get_template_context, TaskInstance.handle_failure = get_template_context, settle_and_fail
        TaskInstance.defer_task = TaskInstance._defer_task = defer
        TaskInstance._register_dataset_changes = register_changes
        RenderedTaskInstanceFields.write = lambda fields, session=None: self.show(json.loads(json.dumps(fields.rendered_fields, default=str)))
        RenderedTaskInstanceFields.delete_old_records = staticmethod(lambda *_, **__: None)
        DagBag.get_dag, trigger_dag._trigger_dag = get_dag, self.trigger

    def push_row(self, key: str, value: Any) -> None:
        if value is None and key not in self.xcoms:
            return
        is_tuple = isinstance(value, dict) and value.get("__classname__") == "builtins.tuple"
        if is_tuple and next(self.ti.task.dag.get_task(self.ti.task_id).iter_mapped_dependants(), None):
            value = value["__data__"]  # or the server would map over the keys of the wrapper
        self.push(key, value)

    def trigger(self, dag_id: str, run_id: str | None = None, conf: Any = None, execution_date: Any = None, **more: Any) -> list[Any]:
        date = execution_date or pendulum.now("UTC")
        if more.get("replace_microseconds", True):
            date = date.replace(microsecond=0)
        name, conf = run_id or f"manual__{date.isoformat()}", json.loads(conf) if isinstance(conf, str) else conf
        started = history.start_run(self.channel, dag_id, name, date, conf, reset=getattr(self.ti.task, "reset_dag_run", False))
        mirror.forget()
        run = DagRun.find(dag_id=dag_id, run_id=started["name"])[0]
        if not started["started"]:
            raise DagRunAlreadyExists(run, date, name)
        return [run]

    def instance(self, task: Any, record: Json | None) -> Any:
        work, run = self.work, self.own_run(task.dag)
        started = self.resume.get("startedAt") or pendulum.now("UTC").isoformat()
        own = {
            **{"id": work["instanceId"], "task": task.task_id, "mapIndex": work["mapIndex"], "state": "RUNNING"},
            **{"tryNumber": work["tryNumber"], "retries": self.max_tries(), "pool": task.pool, "queue": task.queue},
            **{"runner": socket.gethostname(), "scheduledAt": started, "startedAt": started, "endedAt": None},
        }
        mirror.tasks = task.dag.task_dict
        mirror.own({**(record or own), "task": task.task_id, "run": run}, None if record else self.xcoms)
        task.dag.fail_stop = False  # it would rewrite the other tasks
        with create_session() as session:
            self.ti = ti = session.query(TaskInstance).filter_by(**mirror.instance).one()
            session.expunge_all()
        ti.refresh_from_task(task)
        ti.dag_run.dag = task.dag
        return ti

    def context_of(self, task: Any, record: Json | None = None) -> Any:
        return self.instance(task, record).get_template_context()

    def perform(self, task: Any, event: Json | None) -> Stay:
        ti = self.instance(task, None)
        if event:
            self.resume_with(ti, event)
        elif getattr(task, "reschedule", False) or task.__class__.__name__.endswith("MappedOperator"):
            first = history.moment(self.work["firstStartedAt"])  # a sensor's timeout counts from its first try's first row
            mirror.database.put("task_reschedule", {**mirror.instance, "try_number": ti.max_tries - (task.retries or 0) + 1, "start_date": first})
        try:
            ti._run_raw_task()
        except TaskDeferred as wait:
            return Stay("deferred", deferral=triggers.describe(*wait.trigger.serialize(), wait.method_name, wait.kwargs, wait.timeout, ti))
        except BaseException as error:
            if history.word(ti.state) not in ("failed", "up_for_retry"):
                raise  # it never reached the task, so Airflow has not logged it
            return Stay("failed", error)
        self.settle()
        state = history.word(ti.state)
        if state == "up_for_reschedule":
            with create_session() as session:
                last = session.query(TaskReschedule.reschedule_date).filter_by(**mirror.instance).order_by(TaskReschedule.id.desc()).first()
            return Stay(state, until=last[0])
        return Stay(state, AirflowException(f"the task set its own state to {state}"), skip=list(mirror.skipped), details=self.details)

    def resume_with(self, ti: Any, event: Json) -> None:
        if "state" in event:  # the trigger has ended the task, which still gets its callbacks

            def end(*_: Any, **__: Any) -> None:
                for key, value in deserialize(event["xcoms"]).items():
                    ti.xcom_push(key, value)
                if event["state"] != "success":
                    raise AirflowSkipException if event["state"] == "skipped" else AirflowException("its trigger failed the task")

            TaskInstance._execute_task = end
        ti.next_method, ti.next_kwargs = event.get("method", "execute"), deserialize(event["kwargs"]) if "kwargs" in event else {}
        with create_session() as session:
            session.merge(ti)

    def send_email(self, task: Any, reason: str) -> None:
        self.ti.email_alert(reason, task)

    def report_sla_miss(self, dag: Any) -> Json:
        task = self.find(dag, self.work["taskName"]) if self.work["taskName"] else dag.leaves[-1]
        run = self.instance(task, self.instances(tasks=[task.task_id])[0]).dag_run
        blocking = [ti for ti in run.get_task_instances() if ti.state != "success" and ti.task_id in dag.task_dict]
        for ti in blocking:
            ti.task = dag.get_task(ti.task_id)
        misses = [SlaMiss(dag_id=dag.dag_id, task_id=task.task_id, execution_date=run.execution_date, timestamp=pendulum.now("UTC"))]
        late, blockers = ("\n".join(f"{each.task_id} on {run.execution_date.isoformat()}" for each in some) for some in (misses, blocking))
        ending = call_each(dag.sla_miss_callback, dag, late, blockers, misses, blocking)
        if addresses := [address for text in listed(task.email) for address in get_email_address_list(text)]:
            parts = (f"{title}:<pre>{html.escape(text)}</pre>" for title, text in (("Late", late), ("Not yet done", blockers), ("Run", self.work["logUrl"])))
            send_email(addresses, f"[airflow] SLA miss on DAG={dag.dag_id}", "".join(parts))
        return ending
