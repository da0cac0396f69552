"""Runs one task, its trigger, or the callbacks of a task or a DAG. Each major version has a subclass that calls Airflow's own code."""

from __future__ import annotations

import abc
import getpass
import os
import signal
import threading
import traceback
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NoReturn

from airflow.configuration import conf
from airflow.exceptions import AirflowFailException, AirflowSensorTimeout, AirflowTaskTimeout

from . import history, mapping, triggers
from .channel import Channel, Json
from .conventions import COUNTER_SUFFIX, IMPORTED_STRUCTURE, WHOLE_DAG, listed, structure
from .features import derives_from, sends_email
from .history import moment
from .installed import version
from .parent import STOP, TIMED_OUT

MAP_LABEL = "map_label"  # api.MapLabelField


@dataclass
class Stay:
    """How one call of a task's code ended. Its callbacks have been called."""

    state: str  # Airflow's word
    error: BaseException | None = None
    until: datetime | None = None  # for up_for_reschedule
    deferral: Json | None = None  # for deferred
    skip: list[str] = field(default_factory=list)
    details: dict[str, Json] = field(default_factory=dict)


class Attempt(abc.ABC):
    """One stay of a try on a runner. The fields of work are those of the work type in protocol.go, and it returns the ending type."""

    def __init__(self, channel: Channel, work: Json) -> None:
        self.channel = channel
        self.work = work
        self.resume: Json = work["resume"] or {}
        self.ti: Any = None
        self.xcoms: Json = {}  # what the task has pushed, which the server sees only when the stay ends
        self.rendered: Json = {}
        self.stopping: threading.Thread | None = None
        self.timed_out = False
        self.of_dag = work["task"] == WHOLE_DAG
        file, folder = Path(work["file"]), Path(conf.get("core", "dags_folder"))
        self.folder = folder if file.is_relative_to(folder) else file.parent
        self.imported = dict(entry.split("=", 1) for entry in work["env"] or []).get(IMPORTED_STRUCTURE)
        self.remedy = "import the folder again, and " * bool(self.imported) + "clear this run onto the current version"
        channel.names = work["dag"], work["dagName"]
        (self.run_record,) = history.ask(channel, "RUNS", dags=[work["dag"]], runIds=[work["runId"]])["runs"]

    @abc.abstractmethod
    def context_of(self, task: Any, record: Json | None = None) -> Any:
        """Sets self.ti and returns its context. A record from the history describes it, or else it is this try."""

    @abc.abstractmethod
    def perform(self, task: Any, event: Json | None) -> Stay:
        """Calls the task's code, to start with or with its trigger's event."""

    @abc.abstractmethod
    def send_email(self, task: Any, reason: str) -> None:
        """Sends the alert that Airflow would about self.ti."""

    def report_sla_miss(self, dag: Any) -> Json:
        raise AirflowFailException("this Airflow has no SLAs: write an on_sla_miss of another kind")

    def run(self) -> Json:
        signal.signal(STOP, self.stop)
        signal.signal(TIMED_OUT, self.time_out)
        name = self.work["task"]
        dag = self.parse(None if self.of_dag else name.removesuffix(COUNTER_SUFFIX))
        if self.work["callback"] == "on_sla_miss":
            return self.report_sla_miss(dag)
        if self.work["callback"]:
            return self.call_back(dag)  # even if the file has changed, since it may be the alert about that
        self.check_structure(dag)
        if name not in dag.task_dict and name.endswith(COUNTER_SUFFIX):
            return self.count(dag, name.removesuffix(COUNTER_SUFFIX))
        task = self.find(dag, name)
        if self.work["awaitsEvent"]:
            self.context_of(task)
            self.channel.ask("loaded", {"callbacks": False})
            return {"outcome": "SUCCEEDED", "answer": triggers.wait(self.resume["deferral"], self.ti)}
        return self.execute(task)

    def parse(self, task: str | None) -> Any:
        file, name = self.work["file"], self.work["dag"]
        if not os.path.isfile(file):
            raise FileNotFoundError(f"this runner has no {file}: put the Airflow DAG files at the same path on every runner")
        # The same variables in both versions, for a file that builds only what it is asked for.
        hints = {"_AIRFLOW_PARSING_CONTEXT_DAG_ID": name, "_AIRFLOW_PARSING_CONTEXT_TASK_ID": task}
        os.environ.update({key: value for key, value in hints.items() if value})
        dags, errors = version.load(file, self.folder)
        for key in hints:
            os.environ.pop(key, None)
        signal.signal(TIMED_OUT, self.time_out)  # the bag leaves its own handlers behind,
        signal.signal(signal.SIGSEGV, signal.SIG_DFL)  # and with this one a real fault would repeat for ever
        if name in dags:
            return dags[name]
        for error in errors:
            raise ImportError(f"{file} does not load: {error.strip().splitlines()[-1]}")
        raise AirflowFailException(f"{file} defines no DAG {name!r} any more")

    def check_structure(self, dag: Any) -> None:
        """Fails if the file has changed in a way that an imported document does not follow, which would leave work out of a green run."""
        # A file may build only the task that it is told about, so it gets a second look as the import saw it.
        if self.imported and structure(dag) != self.imported and structure(self.parse(None)) != self.imported:
            raise AirflowFailException(
                f"DAG {dag.dag_id!r} in {dag.fileloc} no longer matches its document, since its tasks, edges, trigger rules or "
                f"mapped lists have changed: {self.remedy}"
            )

    def find(self, dag: Any, name: str) -> Any:
        if name not in dag.task_dict:
            raise AirflowFailException(f"DAG {dag.dag_id!r} in {dag.fileloc} has no task {name!r}: {self.remedy}")
        return dag.task_dict[name]

    def own_run(self, dag: Any) -> Json:
        """Returns the run's record. A trigger timetable may have a length that only the file knows."""
        run, length = dict(self.run_record), getattr(version.clock_of(dag), "_interval", None)
        if run["intervalStart"] == run["intervalEnd"] and length and type(version.clock_of(dag)).__name__.endswith("TriggerTimetable"):
            run["logicalDate"] = run["intervalStart"] = (moment(run["logicalDate"]) - length).isoformat()
        return run

    def max_tries(self) -> int:
        return self.work["tryNumber"] - 1 + self.work["retriesLeft"]

    def log_url(self, instance_id: int) -> str:
        return f"{self.work['logUrl'].rsplit('/', 2)[0]}/tasks/{instance_id}"

    def push(self, key: str, value: Any) -> None:
        self.channel.ask("push", {"key": key, "value": value})
        self.xcoms[key] = value

    def show(self, fields: Json) -> None:
        self.rendered.update(fields)
        if self.rendered:
            self.channel.ask("show", self.rendered)

    def execute(self, task: Any) -> Json:
        user = getattr(task, "run_as_user", None) or conf.get("core", "default_impersonation", fallback=None)
        if user and user != getpass.getuser():
            raise AirflowFailException(f"run_as_user is not supported: give the task a queue served by a runner that runs as {user}")
        if self.outside_own_dates(task):
            return {"outcome": "DECLINED"}
        mapping.check_literals(task, self.work["item"], self.remedy)
        if derives_from(task, "ExternalTaskSensor") and self.work["parks"] and getattr(task, "poke_interval", 0) >= 5:
            task.mode = "reschedule"  # or sensors could take every slot from the tasks that they wait for
        self.channel.ask("loaded", {"callbacks": bool(task.on_failure_callback or task.on_retry_callback or task.email)})
        for key, value in self.resume.get("xcoms", {}).items():
            self.push(key, value)
        deferral, event = self.resume.get("deferral"), self.work["event"]
        while True:
            if deferral and not event:
                self.context_of(task)
                event = triggers.wait(deferral, self.ti)
            stay = self.perform(task, event)
            if label := getattr(self.ti, "rendered_map_index", None):
                self.show({MAP_LABEL: label})
            if stay.until:
                return pause(stay.until, reschedules=self.resume.get("reschedules", 0) + 1)
            if not stay.deferral:
                return self.ending(task, stay)
            deferral, event = stay.deferral, None
            if ending := self.leave_slot(deferral):
                return ending

    def outside_own_dates(self, task: Any) -> bool:
        """Airflow leaves a task out of the runs before a start_date, or after an end_date, of the task's own."""
        dag, date = task.dag, moment(self.run_record["logicalDate"])
        early = task.start_date and dag.start_date and dag.start_date <= date < task.start_date
        late = task.end_date and task.end_date != dag.end_date and date > task.end_date
        if (early or late) and self.run_record["kind"] != "BACKFILL":
            print("The run's logical date lies outside the task's own start_date and end_date")
            return True
        return False

    def state_of(self, deferral: Json) -> Json:
        """Returns what a deferred task needs to go on in another process."""
        return {"deferral": deferral, "xcoms": self.xcoms, "startedAt": self.ti.start_date.isoformat()}

    def leave_slot(self, deferral: Json) -> Json | None:
        """Returns the ending with which a deferred task gives up its slot, or None if it must wait in this process."""
        state = self.state_of(deferral)
        if wake := triggers.wake_time(deferral):
            ending = pause(wake, **state)
        elif self.work["parks"] and not triggers.watches_clock(deferral):
            ending = pause(moment(self.work["firstStartedAt"]), **state, parked=datetime.now().astimezone().isoformat())
        else:
            return None
        return ending if self.channel.ask("mayKeep", ending["resume"]) else None

    def settle(self) -> None:
        """Comes between a task's code and its callbacks."""
        if self.stopping:
            self.stopping.join()  # it exits, since a stop is no failure to call back about
        if self.timed_out:
            self.timed_out = False
            self.on_kill()

    def ending(self, task: Any, stay: Stay) -> Json:
        if stay.state == "success":
            return {"outcome": "SUCCEEDED", "skip": sorted({*stay.skip, *mapping.skipped_by_xcom(task, self.xcoms)}), "details": stay.details}
        return {"outcome": "DECLINED"} if stay.state == "skipped" else failure(stay.error)

    def count(self, dag: Any, name: str) -> Json:
        node = dag.task_group.get_task_group_dict().get(name) or self.find(dag, name)
        context = self.context_of(dag.task_dict.get(name) or next(iter(node)))
        self.push("return_value", list(range(mapping.count(node, context))))
        return {"outcome": "SUCCEEDED"}

    def instances(self, **filters: Any) -> list[Json]:
        return history.ask(self.channel, "INSTANCES", dags=[self.work["dag"]], runIds=[self.work["runId"]], **filters)["instances"]

    def call_back(self, dag: Any) -> Json:
        kind, error = self.work["callback"], self.work["error"]
        if self.of_dag:  # Airflow gives it some task instance of the run. The one that failed says the most.
            records = [record for record in self.instances() if record["task"] in dag.task_dict and record["state"] != "REMOVED"]
            record = max(records, key=lambda each: (each["id"] == self.work["instanceId"], each["state"] == "FAILED", each["id"]))
        else:
            record = self.instances(tasks=[self.work["taskName"]], mapIndexes=[self.work["mapIndex"]])[0]
            state = {"on_success": "SUCCESS", "on_retry": "UP_FOR_RETRY"}.get(kind, "FAILED")  # it may have moved on since
            record.update(state=state, tryNumber=self.work["tryNumber"], endedAt=record["endedAt"] or datetime.now().astimezone().isoformat())
        task = self.find(dag, record["task"] if self.of_dag else self.work["task"])
        context = self.context_of(task, record)
        context["reason"] = "task_failure" if error and record["id"] == self.work["instanceId"] else error or "success"
        context["exception"] = error or None
        ending = call_each(getattr(dag if self.of_dag else task, f"{kind}_callback", None), context)
        if not self.of_dag and sends_email(task, kind):
            self.send_email(task, error)
        return ending

    def on_kill(self) -> None:
        try:
            if self.ti and hasattr(self.ti.task, "on_kill"):
                self.ti.task.on_kill()
        except Exception:
            traceback.print_exc()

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


def call_each(callbacks: Any, *arguments: Any) -> Json:
    """Calls them all, and ends with the first error."""
    errors = []
    for callback in listed(callbacks):
        try:
            callback(*arguments)
        except Exception as error:
            traceback.print_exc()
            errors.append(error)
    return failure(errors[0]) if errors else {"outcome": "SUCCEEDED"}


def pause(until: datetime, **state: Any) -> Json:
    return {"outcome": "RESCHEDULED", "resumeAt": until.isoformat(), "resume": state}


def failure(error: BaseException | None) -> Json:
    fatal = isinstance(error, (AirflowFailException, AirflowSensorTimeout))
    return {"outcome": "FATAL" if fatal else "ERRORED", "error": f"{type(error).__name__}: {error}"}
