"""Finds Airflow's parts by what they are called, since its minor versions move them about."""

from __future__ import annotations

import importlib
from typing import Any


class Absent:
    """Stands for a class that this Airflow does not have. Nothing is an instance of it."""


def optional(name: str, *modules: str) -> Any:
    """Returns a name from the first of the modules that has it, or else Absent."""
    for module in modules:
        try:
            return getattr(importlib.import_module(module), name)
        except (ImportError, AttributeError):
            continue
    return Absent


def required(name: str, *modules: str) -> Any:
    found = optional(name, *modules)
    if found is Absent:
        raise ImportError(f"there is no {name} in {' or '.join(modules)}")
    return found


def derives_from(task: Any, name: str) -> bool:
    """Reports whether a task's operator is, or extends, the one of this name in Airflow or in one of its providers."""
    return base_named(task, name) is not None


def base_named(task: Any, name: str) -> type | None:
    bases = task.operator_class.__mro__
    return next((base for base in reversed(bases) if base.__name__ == name and base.__module__.startswith("airflow.")), None)


def sends_email(task: Any, occasion: str) -> bool:
    """Airflow 2's mapped operator has the setting only among its partial arguments."""
    if occasion == "on_success" or not getattr(task, "email", None):
        return False
    setting = f"email_{occasion}"
    return bool(getattr(task, setting) if hasattr(task, setting) else task.partial_kwargs.get(setting, True))
