"""What Airflow's scheduler works out for mapped tasks and groups."""

from __future__ import annotations

import math
import re
from typing import Any

from airflow.exceptions import AirflowFailException

from .conventions import axes, expand_input, mapped_group, placeholder
from .installed import version


def count(node: Any, context: Any) -> int:
    """Returns how many instances a mapped task or group has."""
    lists = (axis.resolve(context) if isinstance(axis, version.XComArg) else axis for axis in axes(expand_input(node)).values())
    return math.prod(0 if values is None else len(values) for values in lists)


def check_literals(task: Any, item: dict[str, Any] | None, remedy: str) -> None:
    """Fails if a literal list has changed length since the document was made, which would silently leave out some of it."""
    mapping = expand_input(task) or expand_input(mapped_group(task))
    for name, axis in axes(mapping).items() if mapping else ():
        given = re.fullmatch(r"(\d+) of \d+", str((item or {}).get(name)))
        if given and not isinstance(axis, version.XComArg) and given[0] != placeholder(int(given[1]) - 1, len(axis)):
            raise AirflowFailException(f"this instance is {name} {given[0]}, but the DAG file now lists {len(axis)}: {remedy}")


def skipped_by_xcom(task: Any, xcoms: dict[str, Any]) -> list[str]:
    """Returns the direct downstream tasks that a branch or short circuit skips by the XCom that it leaves for the scheduler.

    That is all that it does for those that are mapped.
    """
    choice, group = xcoms.get("skipmixin_key"), mapped_group(task)
    if not choice:
        return []
    return [
        other.task_id
        for other in task.downstream_list
        if (group is None or mapped_group(other) is group)
        and not getattr(other, "is_teardown", False)
        and (other.task_id not in choice["followed"] if "followed" in choice else other.task_id in choice["skipped"])
    ]
