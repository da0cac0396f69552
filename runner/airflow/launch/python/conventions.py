"""What the importer writes into documents and the action reads back."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence, Sized
from typing import Any

from airflow.sdk import DAG, Asset, XComArg
from airflow.sdk.definitions._internal.expandinput import DictOfListsExpandInput, ExpandInput
from airflow.sdk.definitions.mappedoperator import MappedOperator
from airflow.sdk.definitions.taskgroup import MappedTaskGroup

# Ends the name of an added task that counts the instances of the mapped task or group named before it.
COUNTER_SUFFIX = "__count"
# Stands for the task in a callback of the DAG's own. No task can have this name.
WHOLE_DAG = "(dag)"
# The variable that holds, as a JSON object, the URIs of the assets that a DAG refers to only by name.
ASSET_URIS = "AIRFLOW_ASSET_URIS"
# The variable that holds what structure() gave at the import. A document without it is not compared with its file.
IMPORTED_STRUCTURE = "FRESHET_IMPORTED_STRUCTURE"
# The operators that become actions of Freshet's own, so that a change to or from one would not run the file's code.
REPLACED_OPERATORS = {"ExternalTaskSensor", "TriggerDagRunOperator"}
# Finds, in a DAG file, the ways to read earlier runs, which a try cannot.
EARLIER_RUNS = r"\bprev_\w+_success\b|\bget_previous_dagrun\b"


def alias_uri(name: str) -> str:
    """Names the dataset that stands for an asset alias."""
    return f"airflow-alias://{name}"


def placeholder(index: int, length: int) -> str:
    """Stands for one value of a literal list. The value itself is an operator's field, and stays in the DAG file."""
    return f"{index + 1} of {length}"


def expand_input(node: Any) -> ExpandInput | None:
    """Returns what a task or a group is itself mapped over."""
    if isinstance(node, MappedOperator):
        return node._get_specified_expand_input()
    return node._expand_input if isinstance(node, MappedTaskGroup) else None


def axes(mapping: ExpandInput) -> dict[str, XComArg | Sized]:
    """Returns the lists whose cross product gives the instances, the last varying fastest."""
    return dict(mapping.value) if isinstance(mapping, DictOfListsExpandInput) else {"kwargs": mapping.value}


def structure(dag: DAG) -> str:
    """Returns a digest of what decides which tasks run, and in which order.

    Documents keep it, so a change to how it is made fails every DAG that was imported before.
    """

    def lists(node: Any) -> list[Any] | None:
        mapping = expand_input(node)
        if mapping is None:
            return None
        return [[name, None if isinstance(axis, XComArg) else len(axis)] for name, axis in axes(mapping).items()]

    tasks = {
        task.task_id: [
            sorted(task.upstream_task_ids),
            getattr(task.trigger_rule, "value", task.trigger_rule),
            [task.is_setup, task.is_teardown, task.inherits_from_empty_operator],
            sorted(REPLACED_OPERATORS & {base.__name__ for base in task.operator_class.__mro__}),
            [lists(task), lists(task.get_closest_mapped_task_group())],
        ]
        for task in dag.tasks
    }
    return hashlib.sha256(json.dumps(tasks, sort_keys=True).encode()).hexdigest()[:16]


def assets_of(dag: DAG) -> Iterator[Asset]:
    """Yields the assets that a DAG defines in full, with both name and URI."""
    yield from (asset for _, asset in dag.timetable.asset_condition.iter_assets())
    for task in dag.tasks:
        yield from (item for item in (*task.inlets, *task.outlets) if isinstance(item, Asset))


def listed(value: Any) -> list[Any]:
    """Reads an argument that may be nothing, one thing or several."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return list(value)
    return [value] if value else []
