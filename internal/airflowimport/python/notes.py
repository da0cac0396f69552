"""Collects what could not be carried over."""

from __future__ import annotations

from typing import Any

from .channel import Json


class Notes:
    def __init__(self) -> None:
        self.tasks: dict[tuple[bool, str], list[str]] = {}

    def differs(self, text: str, task: Any = None) -> None:
        """Notes something that runs, but not quite as it did."""
        self.add(False, text, task)

    def fix(self, text: str, task: Any = None) -> None:
        """Notes something that a person must see to before the DAG is unpaused."""
        self.add(True, text, task)

    def add(self, fix: bool, text: str, task: Any) -> None:
        tasks = self.tasks.setdefault((fix, text), [])
        if task is not None and task.node_id not in tasks[-1:]:
            tasks.append(task.node_id)

    def listed(self) -> list[Json]:
        return [{"fix": fix, "text": text, "tasks": tasks} for (fix, text), tasks in self.tasks.items()]
