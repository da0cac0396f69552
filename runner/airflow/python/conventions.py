"""What the converter writes into documents and the action reads back."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from .history import word
from .installed import version

# Ends the name of an added task that counts the instances of the mapped task or group named before it.
COUNTER_SUFFIX = "__count"
# Stands for the task in a callback of the DAG's own. No task can have this name.
WHOLE_DAG = "(dag)"
# The variable that holds what structure() gave at the import. A document without it is not compared with its file.
IMPORTED_STRUCTURE = "FRESHET_IMPORTED_STRUCTURE"
# The operators that become actions of Freshet's own, so that a change to or from one would not run the file's code.
REPLACED_OPERATORS = {"ExternalTaskSensor", "TriggerDagRunOperator"}


def placeholder(index: int, length: int) -> str:
    """Stands for one value of a literal list. The value itself is an operator's field, and stays in the DAG file."""
    return f"{index + 1} of {length}"


def expand_input(node: Any) -> Any:
    """Returns what a task or a group is itself mapped over."""
    if isinstance(node, version.MappedOperator):
        return node._get_specified_expand_input()
    return node._expand_input if isinstance(node, version.MappedTaskGroup) else None


def mapped_group(task: Any) -> Any:
    """Returns the innermost mapped group that a task is in, or None."""
    group = task.task_group
    while group is not None and not isinstance(group, version.MappedTaskGroup):
        group = group.parent_group
    return group


def axes(mapping: Any) -> dict[str, Any]:
    """Returns the lists whose cross product gives the instances, the last varying fastest."""
    return dict(mapping.value) if isinstance(mapping, version.DictOfListsExpandInput) else {"kwargs": mapping.value}


def structure(dag: Any) -> str:
    """Returns a digest of what decides which tasks run, and in which order.

    Documents keep it, so a change to how it is made fails every DAG that was imported before.
    """

    def lists(node: Any) -> list[Any] | None:
        mapping = expand_input(node)
        if mapping is None:
            return None
        return [[name, None if isinstance(axis, version.XComArg) else len(axis)] for name, axis in axes(mapping).items()]

    tasks = {
        task.task_id: [
            sorted(task.upstream_task_ids),
            word(task.trigger_rule),
            [getattr(task, "is_setup", False), getattr(task, "is_teardown", False), task.inherits_from_empty_operator],
            sorted(REPLACED_OPERATORS & {base.__name__ for base in task.operator_class.__mro__}),
            [lists(task), lists(mapped_group(task))],
        ]
        for task in dag.tasks
    }
    return hashlib.sha256(json.dumps(tasks, sort_keys=True).encode()).hexdigest()[:16]


def listed(value: Any) -> list[Any]:
    """Reads an argument that may be nothing, one thing or several."""
    if isinstance(value, Sequence) and not isinstance(value, str):
        return list(value)
    return [value] if value else []
