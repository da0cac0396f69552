"""What is particular to Airflow 3. Its tasks run under the Task SDK's own runner, whose requests supervisor.py answers."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from airflow.configuration import conf
from airflow.sdk import DAG, Asset, AssetAlias, AssetAll, AssetAny, XComArg
from airflow.sdk.definitions._internal.expandinput import DictOfListsExpandInput
from airflow.sdk.definitions._internal.types import ArgNotSet
from airflow.sdk.definitions.asset import AssetNameRef, AssetUriRef
from airflow.sdk.definitions.mappedoperator import MappedOperator
from airflow.sdk.definitions.taskgroup import MappedTaskGroup, TaskGroup
from airflow.sdk.definitions.xcom_arg import MapXComArg, PlainXComArg
from airflow.sdk.execution_time import task_runner
from airflow.sdk.execution_time.supervisor import block_orm_access
from airflow.serialization.serialized_objects import BaseSerialization
from airflow.utils.file import list_py_file_paths

from ..aliases import BY_NAME, alias_uri
from ..channel import Channel
from ..features import Absent, optional, required

__all__ = ["DAG", "ArgNotSet", "DictOfListsExpandInput", "MapXComArg", "MappedOperator", "MappedTaskGroup", "PlainXComArg", "TaskGroup", "XComArg"]

IGNORE_SYNTAX = "glob"
HAS_SLAS = False
DATES_DATASET_RUNS = False
AllOf, AnyOf, Alias = AssetAll, AssetAny, AssetAlias
# From 3.2 on the SDK has its own serializer for what a deferral carries, and uses it before the request is sent.
SDK_SERIALIZES = optional("serialize", "airflow.sdk.serde") is not Absent
serializer = importlib.import_module("airflow.sdk.serde") if SDK_SERIALIZES else BaseSerialization
serialize, deserialize = serializer.serialize, serializer.deserialize

MASKER = "airflow.sdk._shared.secrets_masker", "airflow.sdk.execution_time.secrets_masker"
masker, redact = required("_secrets_masker", *MASKER), required("redact", *MASKER)
DagBag = required("DagBag", "airflow.dag_processing.dagbag", "airflow.models.dagbag")
to_core_timetable = optional("coerce_to_core_timetable", "airflow.serialization.encoders")  # once the SDK has its own

# What Airflow would otherwise import in the course of almost every task.
PRELOADED = (
    "airflow.providers.standard.decorators.python",
    "airflow.providers.standard.operators.bash",
    "airflow.sdk.definitions.asset.metadata",
    "airflow.sdk.execution_time.macros",
    "airflow.sdk.execution_time.secrets.execution_api",
    "airflow.sdk.execution_time.timeout",
    "airflow.secrets.environment_variables",
    "airflow.serialization.serde",
    "airflow.timetables.trigger",
    "airflow.version",
    "encodings.idna",
    "jinja2.ext",
    "jsonschema",
)


def load_plugins() -> None:
    required("integrate_macros_plugins", "airflow.sdk.plugins_manager", "airflow.plugins_manager")()
    task_runner.get_listener_manager()


def warm_up() -> None:
    for module in PRELOADED:
        with contextlib.suppress(ImportError):  # it is only for speed
            importlib.import_module(module)
    importlib.import_module(".supervisor", __name__)
    with contextlib.suppress(AttributeError):  # so are these
        optional("ProvidersManager", "airflow.providers_manager")().initialize_providers_taskflow_decorator()
        task_runner.Stats.instance = None  # each try makes its own, and would otherwise log that it does
        task_runner.TypeAdapter = functools.cache(task_runner.TypeAdapter)  # or it builds one for each rendered field
        task_runner.TypeAdapter(task_runner.JsonValue)
    block_orm_access()


def connect(channel: Channel) -> None:
    """Lets a file that is being converted read variables and connections."""
    task_runner.SUPERVISOR_COMMS = importlib.import_module(".supervisor", __name__).Lookups(channel)


def find_files(path: str) -> list[str]:
    return list_py_file_paths(path, safe_mode=conf.getboolean("core", "dag_discovery_safe_mode"))


def load(file: str, folder: Path) -> tuple[dict[str, Any], list[str]]:
    """Returns a file's DAGs by name, and its errors."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    bag = DagBag(dag_folder=file, collect_dags=False, load_op_links=False, bundle_path=folder)
    bag.process_file(file, safe_mode=False)
    return bag.dags, list(bag.import_errors.values())


def stores_plain_xcoms() -> bool:
    return conf.get("core", "xcom_backend").endswith(".BaseXCom")


def clock_of(dag: Any) -> Any:
    """Returns the part of a DAG's timetable that goes by time."""
    timetable = dag.timetable if to_core_timetable is Absent else to_core_timetable(dag.timetable)
    return timetable.timetable if type(timetable).__name__ == "AssetOrTimeSchedule" else timetable


def condition_of(dag: Any) -> Any:
    """Returns the assets that start a DAG, or None."""
    condition = getattr(dag.timetable, "asset_condition", None)
    return condition if isinstance(condition, (Asset, AssetAlias, AssetNameRef, AssetUriRef, AssetAll, AssetAny)) else None


def uri_of(asset: Any) -> str | None:
    if isinstance(asset, AssetNameRef):
        return BY_NAME + asset.name
    if isinstance(asset, AssetAlias):
        return alias_uri(asset.name)
    return asset.uri if isinstance(asset, (Asset, AssetUriRef)) else None


def named_assets(dag: Any) -> Iterator[Any]:
    """Yields the assets that a DAG defines in full, with both name and URI."""
    pending = [condition_of(dag), *(item for task in dag.tasks for item in (*task.inlets, *task.outlets))]
    for item in pending:
        if isinstance(item, (AssetAll, AssetAny)):
            pending += item.objects
        elif isinstance(item, Asset):
            yield item


async def prepare_trigger() -> None:
    if (ensure_portal := optional("ensure_portal", "greenback")) is not Absent:
        await ensure_portal()  # as the triggerer does, for hooks that block
