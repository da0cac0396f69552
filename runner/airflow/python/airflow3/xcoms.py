"""Reads and writes XComs, in the form that Airflow serializes them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from airflow.exceptions import AirflowFailException
from airflow.sdk.execution_time import comms

from ..conventions import mapped_group
from ..mapping import count

if TYPE_CHECKING:
    from ..attempt import Attempt


class UpstreamIndexes:
    """Says which instances of a task in a mapped group an XComArg means. Without it the argument is silently None."""

    def __init__(self, task: Any, context: Any) -> None:
        self.task = task
        self.context = context
        self.counts: dict[str, int] = {}

    def get(self, task_id: str, default: None = None) -> int | list[int] | None:
        if self.group(task_id) is None:
            return default
        return self.context["ti"].map_index if self.shares_group(task_id) else self.every(task_id) or default

    def group(self, task_id: str) -> Any:
        other = self.task.dag.task_dict.get(task_id)
        return other and mapped_group(other)

    def shares_group(self, task_id: str) -> bool:
        group = self.group(task_id)
        return group is not None and group is mapped_group(self.task)

    def every(self, task_id: str) -> list[int]:
        group = self.group(task_id)
        if group.group_id not in self.counts:
            self.counts[group.group_id] = count(group, self.context)
        return list(range(self.counts[group.group_id]))


class XComs:
    def __init__(self, attempt: Attempt) -> None:
        self.channel, self.work, self.own, self.push = attempt.channel, attempt.work, attempt.xcoms, attempt.push
        self.indexes: UpstreamIndexes | None = None
        self.lists: dict[tuple[str, str, str, str], list[Any]] = {}

    def set(self, msg: comms.SetXCom) -> None:
        if not self.is_own(msg):
            raise AirflowFailException(f"under Freshet a task can change only its own XComs, not those of {msg.task_id!r}")
        value = msg.value
        if msg.mapped_length is not None and isinstance(value, dict) and value.get("__classname__") == "builtins.tuple":
            value = value["__data__"]  # or the server would map over the keys of the wrapper
        self.push(msg.key, value)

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
