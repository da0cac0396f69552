"""Runs one task, or the callbacks of a task or a DAG, through the Task SDK's own task runner."""

from __future__ import annotations

import atexit
import contextlib
import getpass
import os
import signal
import sys
import threading
import traceback
import uuid
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

import structlog
from airflow.configuration import conf
from airflow.dag_processing.bundles.local import LocalDagBundle
from airflow.exceptions import AirflowFailException, AirflowSensorTimeout, AirflowTaskTimeout
from airflow.listeners.listener import get_listener_manager
from airflow.models.dagbag import BundleDagBag
from airflow.sdk import DAG, Context, timezone
from airflow.sdk.api.datamodels._generated import DagRun, TaskInstanceState, TIRunContext
from airflow.sdk.definitions._internal.dag_parsing_context import _AIRFLOW_PARSING_CONTEXT_TASK_ID, _airflow_parsing_context_manager
from airflow.sdk.execution_time import comms, task_runner
from airflow.sdk.execution_time.task_runner import RuntimeTaskInstance
from airflow.timetables.trigger import CronTriggerTimetable, DeltaTriggerTimetable

from . import assets, bridge, mapping, triggers
from .channel import Channel
from .conventions import COUNTER_SUFFIX, IMPORTED_STRUCTURE, WHOLE_DAG, listed, structure
from .supervisor import Supervisor

# The Task SDK takes SIGTERM for itself, and lets the task carry on after it. stopFor in fork.go sends these.
STOP = signal.SIGUSR1
TIMED_OUT = signal.SIGALRM

RUN_TYPES = {"SCHEDULED": "scheduled", "BACKFILL": "backfill", "DATASET": "asset_triggered"}

log = structlog.get_logger(logger_name="task")

Ending = dict[str, Any]  # the ending type in protocol.go


class Attempt:
    """One stay of a try on a runner. The fields of work are those of the work type in protocol.go."""

    def __init__(self, channel: Channel, work: dict[str, Any]) -> None:
        self.channel = channel
        self.work = work
        self.resume: dict[str, Any] = work["resume"] or {}
        self.supervisor = Supervisor(channel, work)
        self.ti: RuntimeTaskInstance | None = None
        self.stopping: threading.Thread | None = None
        self.timed_out = False
        self.of_dag = work["task"] == WHOLE_DAG
        file = Path(work["file"])
        folder = Path(conf.get("core", "dags_folder"))
        self.bundle = LocalDagBundle(name="freshet", path=folder if file.is_relative_to(folder) else file.parent)

    def run(self) -> Ending:
        task_runner.SUPERVISOR_COMMS = self.supervisor
        signal.signal(STOP, self.stop)
        signal.signal(TIMED_OUT, self.time_out)
        name = self.work["task"]
        dag = self.supervisor.dag = self.parse(None if self.of_dag else name.removesuffix(COUNTER_SUFFIX))
        if self.work["callback"]:
            return self.call_back(dag)  # even if the file has changed, since it may be the alert about that
        self.check_structure(dag)
        if name not in dag.task_dict and name.endswith(COUNTER_SUFFIX):
            return self.count(dag, name.removesuffix(COUNTER_SUFFIX))
        return self.execute(self.find(dag, name))

    def parse(self, task: str | None) -> DAG:
        file, name = self.work["file"], self.work["dag"]
        if not os.path.isfile(file):
            raise FileNotFoundError(f"this runner has no {file}: put the Airflow DAG files at the same path on every runner")
        os.environ.pop(_AIRFLOW_PARSING_CONTEXT_TASK_ID, None)  # the manager leaves that of an earlier parse behind
        with _airflow_parsing_context_manager(dag_id=name, task_id=task):
            bag = BundleDagBag(dag_folder=file, safe_mode=False, load_op_links=False, bundle_path=self.bundle.path)
        signal.signal(TIMED_OUT, self.time_out)  # the bag leaves its own handlers behind,
        signal.signal(signal.SIGSEGV, signal.SIG_DFL)  # and with this one a real fault would repeat for ever
        if name in bag.dags:
            return bag.dags[name]
        for error in bag.import_errors.values():
            raise ImportError(f"{file} does not load: {error.strip().splitlines()[-1]}")
        raise AirflowFailException(f"{file} defines no DAG {name!r}: import the folder again")

    def check_structure(self, dag: DAG) -> None:
        """Fails if the file has changed in a way that its document does not follow, which would leave work out of a green run."""
        imported = dict(entry.split("=", 1) for entry in self.work["env"] or []).get(IMPORTED_STRUCTURE)
        # A file may build only the task that it is told about, so it gets a second look as the import saw it.
        if imported and structure(dag) != imported and structure(self.parse(None)) != imported:
            raise AirflowFailException(
                f"DAG {dag.dag_id!r} in {dag.fileloc} no longer matches its document, since its tasks, edges, trigger rules or "
                "mapped lists have changed: import the folder again, and clear this run onto the current version"
            )

    def find(self, dag: DAG, name: str) -> Any:
        if name not in dag.task_dict:
            raise AirflowFailException(f"DAG {dag.dag_id!r} in {dag.fileloc} has no task {name!r}: import the folder again")
        return dag.task_dict[name]

    def instance(self, task: Any, **resumption: Any) -> tuple[RuntimeTaskInstance, Context]:
        work = self.work
        max_tries = work["tryNumber"] - 1 + work["retriesLeft"]
        self.ti = ti = RuntimeTaskInstance.model_construct(
            id=uuid.uuid5(uuid.NAMESPACE_URL, f"freshet:{work['dag']}/{work['runName']}/{work['instanceId']}/{work['tryNumber']}"),
            dag_version_id=uuid.UUID(int=0),
            dag_id=task.dag_id,
            task_id=task.task_id,
            run_id=work["runName"],
            try_number=work["tryNumber"],
            map_index=work["mapIndex"],
            task=task,
            bundle_instance=self.bundle,
            max_tries=max_tries,
            start_date=timezone.utcnow(),
            state=TaskInstanceState.RUNNING,
            _ti_context_from_server=TIRunContext(
                dag_run=self.dag_run(task.dag),
                max_tries=max_tries,
                should_retry=work["retriesLeft"] > 0,
                task_reschedule_count=self.resume.get("reschedules", 0),
                **resumption,
            ),
        )
        context = ti.get_template_context()
        ti._upstream_map_indexes = self.supervisor.xcoms.indexes = mapping.UpstreamIndexes(task, context)
        return ti, context

    def dag_run(self, dag: DAG) -> DagRun:
        work = self.work
        logical, start, end = (timezone.parse(work[key]) for key in ("logicalDate", "intervalStart", "intervalEnd"))
        timetable = getattr(dag.timetable, "timetable", dag.timetable)
        if start == end and isinstance(timetable, (CronTriggerTimetable, DeltaTriggerTimetable)):
            logical = start = logical - timetable._interval  # a length that only the DAG file knows
        return DagRun(
            dag_id=dag.dag_id,
            run_id=work["runName"],
            logical_date=logical,
            data_interval_start=start,
            data_interval_end=end,
            run_after=end,
            start_date=work["firstStartedAt"],
            run_type=RUN_TYPES.get(work["runKind"], "manual"),
            state={"on_success": "success", "on_failure": "failed"}.get(self.of_dag and work["callback"], "running"),
            conf=work["conf"] or {},
            consumed_asset_events=list(assets.consumed(dag, work["updates"] or [])),
        )

    def execute(self, task: Any) -> Ending:
        user = getattr(task, "run_as_user", None) or conf.get("core", "default_impersonation", fallback=None)
        if user and user != getpass.getuser():
            raise AirflowFailException(f"run_as_user is not supported: give the task a queue served by a runner that runs as {user}")
        mapping.check_literals(task, self.work["item"])
        bridge.open_for(task, self.supervisor)
        self.channel.ask("loaded", {"callbacks": bool(task.on_failure_callback or task.on_retry_callback or task.email)})
        with contextlib.suppress(Exception):  # as in Airflow, a listener cannot fail a task
            get_listener_manager().hook.on_starting(component=task_runner.TaskRunnerMarker())

        for key, value in self.resume.get("xcoms", {}).items():
            self.supervisor.xcoms.push(key, value)
        deferral = self.resume.get("deferral")
        ti, context = self.instance(task)
        while True:
            if deferral:
                event = triggers.wait(deferral, ti)
                if event.state:
                    for key, value in event.xcoms.items():
                        ti.xcom_push(key, value)
                    error = RuntimeError("the trigger failed the task") if event.state == TaskInstanceState.FAILED else None
                    return self.finish(ti, context, event.state, error)
                ti, context = self.instance(task, next_method=event.method, next_kwargs=event.kwargs)
            state, message, error = task_runner.run(ti, context, log)
            if isinstance(message, comms.RescheduleTask):
                return self.pause(message.reschedule_date, reschedules=self.resume.get("reschedules", 0) + 1)
            if not isinstance(message, comms.DeferTask):
                return self.finish(ti, context, state, error, message)
            deferral = triggers.describe(message, ti)
            if moment := triggers.wake_time(deferral):
                ending = self.pause(moment, deferral=deferral, xcoms=self.supervisor.xcoms.own)
                if self.channel.ask("mayKeep", ending["resume"]):
                    return ending

    def pause(self, until: datetime, **state: Any) -> Ending:
        return {"outcome": "RESCHEDULED", "resumeAt": until.isoformat(), "resume": state}

    def finish(
        self, ti: RuntimeTaskInstance, context: Context, state: TaskInstanceState, error: BaseException | None, message: Any = None
    ) -> Ending:
        if self.stopping:
            self.stopping.join()  # it exits, since a stop is no failure to call back about
        if self.timed_out:
            self.on_kill()
        ti.state = state
        context["exception"] = error
        task_runner.finalize(ti, state, context, log, error)
        if state == TaskInstanceState.SUCCESS:
            return {
                "outcome": "SUCCEEDED",
                "skip": self.supervisor.skipped or mapping.skipped_in_group(ti.task, self.supervisor.xcoms.own),
                "details": assets.details(getattr(message, "outlet_events", None) or []),
            }
        if state == TaskInstanceState.SKIPPED:
            return {"outcome": "DECLINED"}
        return failure(error)

    def count(self, dag: DAG, name: str) -> Ending:
        node = dag.task_group_dict.get(name) or self.find(dag, name)
        ti, context = self.instance(dag.task_dict.get(name) or next(iter(node)))
        self.supervisor.xcoms.push("return_value", list(range(mapping.count(node, context))))
        return {"outcome": "SUCCEEDED"}

    def call_back(self, dag: DAG) -> Ending:
        kind, reason = self.work["callback"], self.work["error"]
        task = dag.leaves[-1] if self.of_dag else self.find(dag, self.work["task"])
        ti, context = self.instance(task)
        context["reason"] = reason or "success"
        context["exception"] = reason or None
        first_error = None
        for callback in listed(getattr(dag if self.of_dag else task, f"{kind}_callback", None)):
            try:
                callback(context)
            except Exception as error:
                log.exception("Callback failed")
                first_error = first_error or error
        if not self.of_dag and task.email and getattr(task, f"email_{kind}", False):
            task_runner._send_task_error_email(task.email, ti, reason, log)
        return failure(first_error) if first_error else {"outcome": "SUCCEEDED"}

    def on_kill(self) -> None:
        try:
            if self.ti and hasattr(self.ti.task, "on_kill"):
                self.ti.task.on_kill()
        except Exception:
            log.exception("on_kill failed")

    def stop(self, *_: object) -> None:
        """Calls on_kill from a thread, since the signal may have found this one holding the lock of the log."""

        def end() -> None:
            self.on_kill()
            os._exit(1)

        self.stopping = threading.Thread(target=end)
        self.stopping.start()

    def time_out(self, *_: object) -> NoReturn:
        self.timed_out = True
        raise AirflowTaskTimeout("the task ran past its execution_timeout")


def failure(error: BaseException | None) -> Ending:
    fatal = isinstance(error, (AirflowFailException, AirflowSensorTimeout))
    return {"outcome": "FATAL" if fatal else "ERRORED", "error": f"{type(error).__name__}: {error}"}


def main(descriptor: int) -> NoReturn:
    code = 1
    try:
        atexit._clear()  # the parent's
        pid = os.getpid()
        channel = Channel(descriptor)
        work = channel.read()
        os.environ.update(entry.split("=", 1) for entry in work["env"] or [])
        os.chdir(work["dir"])
        try:
            ending = Attempt(channel, work).run()
        except (Exception, AirflowTaskTimeout) as error:
            traceback.print_exc()
            ending = failure(error)
        if os.getpid() == pid:  # not a fork that the task let return
            atexit._run_exitfuncs()
            sys.stdout.flush()
            channel.ask("end", ending)
            code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)
