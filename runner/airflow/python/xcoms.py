"""Reads and writes XComs, in the form that Airflow serializes them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from airflow.exceptions import AirflowFailException
from airflow.sdk.execution_time import comms

from .channel import Channel

if TYPE_CHECKING:
    from .mapping import UpstreamIndexes


class XComs:
    def __init__(self, channel: Channel, work: dict[str, Any]) -> None:
        self.channel = channel
        self.work = work
        self.own: dict[str, Any] = {}  # the server sees these only when the try ends
        self.indexes: UpstreamIndexes | None = None
        self.lists: dict[tuple[str, str, str, str], list[Any]] = {}

    def set(self, msg: comms.SetXCom) -> None:
        if not self.is_own(msg):
            raise AirflowFailException(f"under Freshet a task can change only its own XComs, not those of {msg.task_id!r}")
        value = msg.value
        if msg.mapped_length is not None and isinstance(value, dict) and value.get("__classname__") == "builtins.tuple":
            value = value["__data__"]  # or the server would map over the keys of the wrapper
        self.push(msg.key, value)

    def push(self, key: str, value: Any) -> None:
        self.channel.ask("push", {"key": key, "value": value})
        self.own[key] = value

    def one(self, msg: comms.GetXCom) -> Any:
        index = -1 if msg.map_index is None else msg.map_index
        if self.is_own(msg) and index == self.work["mapIndex"] and msg.key in self.own:
            return self.own[msg.key]
        return self.read(msg, index)

    def every(self, msg: Any) -> list[Any]:
        """Returns the value of each instance that left one, in the order of their map indexes."""
        if self.is_own(msg) and msg.key in self.own:
            return [self.own[msg.key]]
        key = (msg.dag_id, msg.run_id, msg.task_id, msg.key)
        if key in self.lists:  # a lazy sequence asks once for each item
            return self.lists[key]
        if (value := self.read(msg, -1)) is not None:
            return [value]
        if self.in_run(msg) and self.indexes and self.indexes.shares_group(msg.task_id):
            values = [value for index in self.indexes.every(msg.task_id) if (value := self.read(msg, index)) is not None]
        else:
            values = self.read(msg, None) or []
        if values and msg.type != "GetXComSequenceSlice":  # which is also what a sensor polls with
            self.lists[key] = values
        return values

    def read(self, msg: Any, index: int | None) -> Any:
        if msg.dag_id == self.work["dag"] and self.indexes and msg.task_id not in self.indexes.task.dag.task_dict:
            return None  # as in Airflow; the server would refuse the name, or take it for a short one
        query = {
            "dag": "" if msg.dag_id == self.work["dag"] else msg.dag_id,
            "run": "" if msg.run_id == self.work["runName"] else msg.run_id,
            "task": msg.task_id,
            "key": msg.key,
            "mapIndex": index,
            "prior": getattr(msg, "include_prior_dates", False),
        }
        answer = self.channel.ask("xcom", query)
        return answer.get("value") if answer["found"] else None

    def in_run(self, msg: Any) -> bool:
        return msg.dag_id == self.work["dag"] and msg.run_id == self.work["runName"]

    def is_own(self, msg: Any) -> bool:
        return self.in_run(msg) and msg.task_id == self.work["task"]
