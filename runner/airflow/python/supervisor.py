"""Answers the requests that the Task SDK would send to Airflow's supervisor."""

from __future__ import annotations

import asyncio
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from airflow.exceptions import AirflowFailException
from airflow.sdk import DAG
from airflow.sdk._shared.secrets_masker import _secrets_masker
from airflow.sdk._shared.secrets_masker.secrets_masker import SECRETS_TO_SKIP_MASKING
from airflow.sdk.exceptions import ErrorType
from airflow.sdk.execution_time import comms

from . import assets
from .channel import Channel
from .conventions import EARLIER_RUNS, alias_uri
from .xcoms import XComs

USE_WAIT_FOR = "replace this task with a wait_for or a trigger_dag in the DAG's document"
UNSUPPORTED = {
    "TriggerDagRun": f"start a run: {USE_WAIT_FOR}",
    "GetDagRunState": f"read the state of a run: {USE_WAIT_FOR}",
    "GetDRCount": f"read the states of runs: {USE_WAIT_FOR}",
    "GetTICount": f"read the states of tasks: {USE_WAIT_FOR}",
    "GetTaskStates": f"read the states of tasks: {USE_WAIT_FOR}",
    "GetPreviousDagRun": "read earlier runs: use data_interval_start, or an XCom with include_prior_dates",
    "GetPrevSuccessfulDagRun": "read prev_*_success: use data_interval_start, or an XCom with include_prior_dates",
    "PutVariable": "set a variable: keep the value in an XCom, and read it with include_prior_dates",
    "DeleteVariable": "delete a variable",
    "CreateHITLDetailPayload": "ask a person: replace this task with one that has `external: true`",
}


class Supervisor:
    """Takes the place of task_runner.SUPERVISOR_COMMS, in the task's own process."""

    def __init__(self, channel: Channel, work: dict[str, Any]) -> None:
        self.channel = channel
        self.work = work
        self.xcoms = XComs(channel, work)
        self.dag: DAG | None = None  # until its file has loaded
        self.skipped: list[str] = []
        self.copies_context = False  # all of it goes to another interpreter, needed or not

    async def asend(self, message: Any) -> Any:
        return await asyncio.to_thread(self.send, message)

    def send(self, msg: Any) -> Any:
        match msg:
            case comms.GetXCom():
                return comms.XComResult(key=msg.key, value=self.xcoms.one(msg))
            case comms.GetXComCount():
                return comms.XComCountResponse(len=len(self.xcoms.every(msg)))
            case comms.GetXComSequenceSlice():
                return comms.XComSequenceSliceResult(root=self.xcoms.every(msg)[msg.start : msg.stop : msg.step])
            case comms.GetXComSequenceItem():
                values = self.xcoms.every(msg)
                if -len(values) <= msg.offset < len(values):
                    return comms.XComSequenceIndexResult(root=values[msg.offset])
                return comms.ErrorResponse(error=ErrorType.XCOM_NOT_FOUND)
            case comms.SetXCom():
                self.xcoms.set(msg)
            case comms.DeleteXCom():
                self.xcoms.set(comms.SetXCom(**msg.model_dump(exclude={"type"}), value=None))
            case comms.GetVariable():
                return self.variable(msg.key)
            case comms.GetConnection():
                return self.connection(msg.conn_id)
            case comms.MaskSecret():
                if secrets := list(secrets_in(msg.value, msg.name)):
                    self.channel.ask("mask", secrets)
            case comms.SkipDownstreamTasks():
                self.skipped += [task if isinstance(task, str) else task[0] for task in msg.tasks]
            case comms.GetTaskRescheduleStartDate():
                return comms.TaskRescheduleStartDate(start_date=self.work["firstStartedAt"])
            case comms.GetPrevSuccessfulDagRun() if self.copies_context and not self.names_earlier_runs():
                return comms.PrevSuccessfulDagRunResult()
            case comms.ValidateInletsAndOutlets():
                return comms.InactiveAssetsResult(inactive_assets=[])
            case comms.GetAssetByName():
                return comms.AssetResult(**assets.find(self.dag, name=msg.name))
            case comms.GetAssetByUri():
                return comms.AssetResult(**assets.find(self.dag, uri=msg.uri))
            case comms.GetAssetEventByAsset():
                return self.events(assets.find(self.dag, name=msg.name, uri=msg.uri)["uri"])
            case comms.GetAssetEventByAssetAlias():
                return self.events(alias_uri(msg.alias_name))
            case comms.SucceedTask() | comms.TaskState() | comms.RetryTask() | comms.RescheduleTask() | comms.DeferTask():
                pass  # task_runner.run returns these too
            case comms.SetRenderedFields():
                pass
            case _:
                raise AirflowFailException(f"under Freshet an Airflow task cannot {UNSUPPORTED.get(msg.type, 'ask for ' + msg.type)}")
        return None

    def names_earlier_runs(self) -> bool:
        return bool(re.search(EARLIER_RUNS, Path(self.work["file"]).read_text(errors="replace")))

    def variable(self, key: str) -> comms.VariableResult | comms.ErrorResponse:
        answer = self.channel.ask("variable", key)
        if not answer["found"]:
            return comms.ErrorResponse(error=ErrorType.VARIABLE_NOT_FOUND, detail={"key": key})
        return comms.VariableResult(key=key, value=answer.get("value"))

    def connection(self, name: str) -> comms.ConnectionResult | comms.ErrorResponse:
        found = self.channel.ask("connection", name)
        if found is None:
            return comms.ErrorResponse(error=ErrorType.CONNECTION_NOT_FOUND, detail={"conn_id": name})
        return comms.ConnectionResult(
            conn_id=name,
            conn_type=found["type"],
            extra=json.dumps(found["extra"]) if found.get("extra") else None,
            **{key: found[key] or None for key in ("host", "port", "login", "password", "schema")},
        )

    def events(self, uri: str) -> comms.AssetEventsResult:
        print(f"inlet_events holds only the updates of {uri} that started this run")
        updates = [update for update in self.work["updates"] or [] if assets.same(update["uri"], uri)]
        return comms.AssetEventsResult(asset_events=list(assets.history(self.dag, updates)))


def secrets_in(value: Any, name: str | None) -> Iterator[str]:
    """Yields what Airflow would mask. It offers every variable that is read, and leaves the choice to the name."""
    masker = _secrets_masker()
    if isinstance(value, dict):
        for key, item in value.items():
            yield from secrets_in(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from secrets_in(item, name)
    elif isinstance(value, str) and len(value) >= masker.min_length_to_mask and value.lower() not in SECRETS_TO_SKIP_MASKING:
        if not name or masker.should_hide_value_for_key(name):
            yield value
