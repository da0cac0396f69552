"""Answers the requests that the Task SDK would send to Airflow's supervisor. Each has a method that is named after its type."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Iterator
from typing import Any

import pendulum
from airflow.exceptions import AirflowFailException
from airflow.sdk.api.datamodels._generated import DagRun
from airflow.sdk.exceptions import ErrorType
from airflow.sdk.execution_time import comms

from .. import history
from ..aliases import alias_uri
from ..channel import Channel, Json
from . import assets, masker

# task_runner.run returns the first five too.
UNANSWERED = {"SucceedTask", "TaskState", "RetryTask", "RescheduleTask", "DeferTask", "SetRenderedMapIndex"}


def dag_run(run: Json, consumed: list[Json] | None = None) -> DagRun:
    fields = dict(
        dag_id=run["dag"],
        run_id=run["name"],
        logical_date=history.moment(run["logicalDate"]),
        data_interval_start=history.moment(run["intervalStart"]),
        data_interval_end=history.moment(run["intervalEnd"]),
        run_after=history.moment(run["intervalEnd"]),
        start_date=history.moment(run["startedAt"] or run["createdAt"]),
        end_date=history.moment(run["endedAt"]),
        run_type=history.run_type(run, "asset_triggered"),
        state=history.RUN_STATES[run["state"]],
        conf=run["conf"] or {},
        consumed_asset_events=consumed or [],
    )
    return DagRun(**{name: fields.get(name) for name, field in DagRun.model_fields.items() if name in fields or field.is_required()})


class Lookups:
    """Takes the place of task_runner.SUPERVISOR_COMMS for a file that is loading."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel

    async def asend(self, msg: Any) -> Any:
        return await asyncio.to_thread(self.send, msg)

    def send(self, msg: Any) -> Any:
        if answer := getattr(self, f"on_{type(msg).__name__}", None):
            return answer(msg)
        if msg.type not in UNANSWERED:
            raise AirflowFailException(f"under Freshet this code cannot ask for {msg.type}")
        return None

    def on_GetVariable(self, msg: Any) -> Any:
        value = self.channel.variable(msg.key)
        if value is None:
            return comms.ErrorResponse(error=ErrorType.VARIABLE_NOT_FOUND, detail={"key": msg.key})
        return comms.VariableResult(key=msg.key, value=value)

    def on_PutVariable(self, msg: Any) -> None:
        self.channel.write_variable(msg.key, msg.value or "", msg.description)

    def on_DeleteVariable(self, msg: Any) -> Any:
        self.channel.write_variable(msg.key, None)
        return comms.OKResponse(ok=True)

    def on_GetConnection(self, msg: Any) -> Any:
        found = self.channel.ask("connection", msg.conn_id)
        if found is None:
            return comms.ErrorResponse(error=ErrorType.CONNECTION_NOT_FOUND, detail={"conn_id": msg.conn_id})
        return comms.ConnectionResult(
            conn_id=msg.conn_id,
            conn_type=found["type"],
            extra=json.dumps(found["extra"]) if found.get("extra") else None,
            **{key: found[key] or None for key in ("host", "port", "login", "password", "schema")},
        )

    def on_MaskSecret(self, msg: Any) -> None:
        if secrets := list(secrets_in(msg.value)):
            self.channel.ask("mask", secrets)


class Supervisor(Lookups):
    """Takes that place for a try, in the task's own process."""

    def __init__(self, attempt: Any, xcoms: Any) -> None:
        super().__init__(attempt.channel)
        self.attempt = attempt
        self.xcoms = xcoms
        self.dag: Any = None  # until its file has loaded
        self.skipped: list[str] = []
        self.question: Any = None  # for a person
        self.names: dict[tuple[str, str], str] = {}  # of the runs that were reset under another name than was asked for

    def on_GetXCom(self, msg: Any) -> Any:
        return comms.XComResult(key=msg.key, value=self.xcoms.one(msg))

    def on_GetXComCount(self, msg: Any) -> Any:
        return comms.XComCountResponse(len=len(self.xcoms.every(msg)))

    def on_GetXComSequenceSlice(self, msg: Any) -> Any:
        return comms.XComSequenceSliceResult(root=self.xcoms.every(msg)[msg.start : msg.stop : msg.step])

    def on_GetXComSequenceItem(self, msg: Any) -> Any:
        values = self.xcoms.every(msg)
        if -len(values) <= msg.offset < len(values):
            return comms.XComSequenceIndexResult(root=values[msg.offset])
        return comms.ErrorResponse(error=ErrorType.XCOM_NOT_FOUND)

    def on_SetXCom(self, msg: Any) -> None:
        self.xcoms.set(msg)

    def on_DeleteXCom(self, msg: Any) -> None:
        self.xcoms.set(comms.SetXCom(**msg.model_dump(exclude={"type"}), value=None))

    def on_SkipDownstreamTasks(self, msg: Any) -> None:
        self.skipped += [task if isinstance(task, str) else task[0] for task in msg.tasks]

    def on_CreateHITLDetailPayload(self, msg: Any) -> None:
        self.question = msg

    def on_SetRenderedFields(self, msg: Any) -> None:
        self.attempt.show(json.loads(msg.model_dump_json())["rendered_fields"])

    def on_GetTaskRescheduleStartDate(self, _: Any) -> Any:
        return comms.TaskRescheduleStartDate(start_date=self.attempt.work["firstStartedAt"])

    def on_ValidateInletsAndOutlets(self, _: Any) -> Any:
        return comms.InactiveAssetsResult(inactive_assets=[])

    def on_GetAssetByName(self, msg: Any) -> Any:
        return comms.AssetResult(**assets.find(self.dag, name=msg.name))

    def on_GetAssetByUri(self, msg: Any) -> Any:
        return comms.AssetResult(**assets.find(self.dag, uri=msg.uri))

    def on_GetAssetEventByAsset(self, msg: Any) -> Any:
        return self.events(assets.find(self.dag, name=msg.name, uri=msg.uri)["uri"], msg)

    def on_GetAssetEventByAssetAlias(self, msg: Any) -> Any:
        return self.events(alias_uri(msg.alias_name), msg)

    def events(self, uri: str, msg: Any) -> Any:
        events = list(assets.history(self.dag, history.ask(self.channel, "UPDATES", dataset=uri)["updates"]))
        after, before = getattr(msg, "after", None), getattr(msg, "before", None)
        events = [each for each in events if (at := history.moment(each["timestamp"])) >= (after or at) and at <= (before or at)]
        ordered = events if getattr(msg, "ascending", True) else events[::-1]
        return comms.AssetEventsResult(asset_events=ordered[: getattr(msg, "limit", None)])

    def on_GetPrevSuccessfulDagRun(self, _: Any) -> Any:
        own = self.attempt.run_record
        run = history.previous_run(self.channel, own["dag"], history.moment(own["logicalDate"]), "success")
        dates = {"data_interval_start", "data_interval_end", "start_date", "end_date"}
        return comms.PrevSuccessfulDagRunResult(**dag_run(run).model_dump(include=dates) if run else {})

    def on_GetPreviousDagRun(self, msg: Any) -> Any:
        run = history.previous_run(self.channel, msg.dag_id, msg.logical_date, msg.state)
        return comms.PreviousDagRunResult(dag_run=run and dag_run(run))

    def matching(self, of: str, msg: Any, **filters: Any) -> list[Json]:
        dates = [history.stamp(date) for date in getattr(msg, "logical_dates", None) or []]
        runs = [self.names.get((msg.dag_id, name), name) for name in getattr(msg, "run_ids", None) or []]
        if of == "INSTANCES":
            filters.update(tasks=msg.task_ids, group=msg.task_group_id, mapIndexes=msg.map_index is not None and [msg.map_index])
        return history.ask(self.channel, of, **{"dags": [msg.dag_id], "logicalDates": dates, "runs": runs, **filters})[of.lower()]

    def on_GetDagRunState(self, msg: Any) -> Any:
        for run in self.matching("RUNS", msg, runs=[self.names.get((msg.dag_id, msg.run_id), msg.run_id)]):
            return comms.DagRunStateResult(state=history.RUN_STATES[run["state"]])
        raise LookupError(f"DAG {msg.dag_id!r} has no run {msg.run_id!r}")

    def on_GetDRCount(self, msg: Any) -> Any:
        return comms.DRCount(count=len(self.matching("RUNS", msg, runStates=history.run_states(msg.states or []))))

    def on_GetTICount(self, msg: Any) -> Any:
        return comms.TICount(count=len(self.matching("INSTANCES", msg, states=history.task_states(msg.states or []))))

    def on_GetTaskStates(self, msg: Any) -> Any:
        states: dict[str, Json] = {}
        for each in self.matching("INSTANCES", msg):
            name = each["task"] if each["mapIndex"] < 0 else f"{each['task']}_{each['mapIndex']}"
            states.setdefault(each["run"]["name"], {})[name] = history.task_state(each)
        return comms.TaskStatesResult(task_states=states)

    def on_TriggerDagRun(self, msg: Any) -> Any:
        run = history.start_run(self.channel, msg.dag_id, msg.run_id, msg.logical_date or pendulum.now("UTC"), msg.conf, bool(msg.reset_dag_run))
        self.names[msg.dag_id, msg.run_id] = run["name"]
        return comms.OKResponse(ok=True) if run["started"] else comms.ErrorResponse(error=ErrorType.DAGRUN_ALREADY_EXISTS)


def secrets_in(value: Any) -> Iterator[str]:
    """Yields what Airflow would mask. It offers every variable that is read, and leaves the choice to the name."""
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from secrets_in(item)
    elif isinstance(value, str) and masker().redact(value) != value:  # it has been told already, and has made that choice
        yield value
