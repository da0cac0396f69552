"""Runs a task through the Task SDK's own task runner."""

from __future__ import annotations

import contextlib
import socket
import uuid
from typing import Any

import pendulum
import structlog
from airflow.dag_processing.bundles.local import LocalDagBundle
from airflow.exceptions import AirflowFailException
from airflow.sdk.api.datamodels._generated import TaskInstanceState, TIRunContext
from airflow.sdk.execution_time import comms, task_runner

from .. import history, triggers
from ..attempt import Attempt, Stay, pause
from ..channel import Channel, Json
from . import SDK_SERIALIZES, assets, bridge, deserialize, hitl
from .supervisor import Supervisor, dag_run
from .xcoms import UpstreamIndexes, XComs

log = structlog.get_logger(logger_name="task")


class VersionAttempt(Attempt):
    def __init__(self, channel: Channel, work: Json) -> None:
        super().__init__(channel, work)
        self.supervisor = task_runner.SUPERVISOR_COMMS = Supervisor(self, XComs(self))

    def context_of(self, task: Any, record: Json | None = None, **resumption: Any) -> Any:
        work = self.work
        self.supervisor.dag = task.dag
        started = self.resume.get("startedAt") or pendulum.now("UTC").isoformat()
        own = {"id": work["instanceId"], "tryNumber": work["tryNumber"], "mapIndex": work["mapIndex"], "state": "RUNNING", "endedAt": None}
        seen = record or {**own, "startedAt": started, "runner": socket.gethostname()}
        max_tries = self.max_tries() if record is None else record["retries"]
        url = self.log_url(seen["id"])
        task_runner.RuntimeTaskInstance.log_url = property(lambda _: url)
        state = history.task_state(seen)
        self.ti = ti = task_runner.RuntimeTaskInstance.model_construct(
            id=uuid.uuid5(uuid.NAMESPACE_URL, f"freshet:{work['dag']}/{work['runName']}/{seen['id']}/{seen['tryNumber']}"),
            dag_version_id=uuid.UUID(int=0),
            dag_id=task.dag_id,
            task_id=task.task_id,
            run_id=work["runName"],
            try_number=seen["tryNumber"],
            map_index=seen["mapIndex"],
            hostname=seen["runner"],
            task=task,
            bundle_instance=LocalDagBundle(name="freshet", path=self.folder),
            max_tries=max_tries,
            start_date=history.moment(seen["startedAt"] or seen["endedAt"] or started),
            end_date=history.moment(seen["endedAt"]),
            state=state and TaskInstanceState(state),
            _ti_context_from_server=TIRunContext(
                dag_run=dag_run(self.own_run(task.dag), list(assets.consumed(self.channel, task.dag, work["updates"] or []))),
                max_tries=max_tries,
                should_retry=work["retriesLeft"] > 0,
                task_reschedule_count=self.resume.get("reschedules", 0),
                **resumption,
            ),
        )
        context = ti.get_template_context()
        ti._upstream_map_indexes = self.supervisor.xcoms.indexes = UpstreamIndexes(task, context)
        return context

    def execute(self, task: Any) -> Json:
        bridge.open_for(task, self.supervisor)
        with contextlib.suppress(Exception):  # as in Airflow, a listener cannot fail a task
            task_runner.get_listener_manager().hook.on_starting(component=task_runner.TaskRunnerMarker())
        if error := hitl.rejection(task, self.resume):
            self.work.update(event=triggers.failed(error), retriesLeft=0)  # so that Airflow calls its failure callbacks
            super().execute(task)
            return {"outcome": "FATAL", "error": error}
        if self.resume.get("asked"):
            self.work["event"] = hitl.event(task, self.resume)
        return super().execute(task)

    def leave_slot(self, deferral: Json) -> Json | None:
        if deferral["trigger"] != hitl.TRIGGER:
            return super().leave_slot(deferral)
        ending = pause(pendulum.now("UTC"), **self.state_of(deferral), asked=True)
        if not self.channel.ask("mayKeep", ending["resume"]):
            raise AirflowFailException("a task cannot wait for a person with a secret, or with over 64 KiB, in its params or XComs")
        return ending | {"approval": hitl.question(self.ti.task, self.supervisor.question, deferral)}

    def perform(self, task: Any, event: Json | None) -> Stay:
        if event and "state" in event:
            context = self.context_of(task)
            for key, value in deserialize(event["xcoms"]).items():
                self.ti.xcom_push(key, value)
            state, message, error = TaskInstanceState(event["state"]), None, None
        else:
            context = self.context_of(task, **{"next_method": event["method"], "next_kwargs": event["kwargs"]} if event else {})
            state, message, error = task_runner.run(self.ti, context, log)
        if isinstance(message, comms.RescheduleTask):
            return Stay(state.value, until=message.reschedule_date)
        if isinstance(message, comms.DeferTask):
            arguments, kwargs = (deserialize(each) if SDK_SERIALIZES else each for each in (message.trigger_kwargs, message.next_kwargs))
            if (arguments or {}).get("run_ids"):  # the trigger runs in another process, which does not know of a run that was reset
                arguments["run_ids"] = [self.supervisor.names.get((arguments.get("dag_id"), name), name) for name in arguments["run_ids"]]
            deferral = triggers.describe(message.classpath, arguments, message.next_method, kwargs, message.trigger_timeout, self.ti)
            return Stay(state.value, deferral=deferral)
        if state == TaskInstanceState.FAILED and error is None:
            error = RuntimeError("its trigger, or the run that it started, failed the task: see its log")
        self.settle()
        self.ti.state, context["exception"] = state, error
        self.ti.end_date = self.ti.end_date or pendulum.now("UTC")
        task_runner.finalize(self.ti, state, context, log, error)
        return Stay(state.value, error, skip=self.supervisor.skipped, details=assets.details(getattr(message, "outlet_events", None) or []))

    def send_email(self, task: Any, reason: str) -> None:
        if notify := getattr(task_runner, "_send_error_email_notification", None):  # from 3.2 on
            notify(task, self.ti, self.ti.get_template_context(), reason, log)
        else:
            task_runner._send_task_error_email(task.email, self.ti, reason, log)
