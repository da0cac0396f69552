"""The warm parent: loads Airflow once, then forks for each try."""

from __future__ import annotations

import contextlib
import importlib

from airflow import plugins_manager
from airflow.listeners.listener import get_listener_manager
from airflow.providers_manager import ProvidersManager
from airflow.sdk.execution_time.supervisor import block_orm_access
from airflow.stats import Stats
from airflow.utils.file import iter_airflow_imports

from . import forkserver, task

# What Airflow would otherwise import in the course of almost every task.
PRELOADED = (
    "airflow.providers.standard.decorators.python",
    "airflow.providers.standard.operators.bash",
    "airflow.sdk.execution_time.macros",
    "airflow.sdk.execution_time.secrets.execution_api",
    "airflow.sdk.execution_time.timeout",
    "airflow.secrets.environment_variables",
    "airflow.serialization.serde",
    "jsonschema",
)


def warm_up() -> None:
    for module in PRELOADED:
        importlib.import_module(module)
    ProvidersManager().initialize_providers_taskflow_decorator()
    plugins_manager.integrate_macros_plugins()
    get_listener_manager()
    block_orm_access()
    Stats.instance = None  # each try makes its own, and would otherwise log that it does


def preload(file: str) -> None:
    """Imports the providers that a DAG file names. The user's own modules load afresh in each try, so edits take effect."""
    for module in iter_airflow_imports(file):
        with contextlib.suppress(Exception):  # the try meets the same error, and has a log for it
            importlib.import_module(module)


def main() -> None:
    warm_up()
    task.main(*forkserver.serve(task.STOP, prepare=preload))
