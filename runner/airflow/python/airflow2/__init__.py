"""What is particular to Airflow 2. Its tasks talk to its database, so each process gets a small one in memory: see database.py."""

from __future__ import annotations

import os

# Before Airflow loads. A program that a task starts then finds no tables, instead of the database that Freshet has replaced.
os.environ["AIRFLOW__DATABASE__SQL_ALCHEMY_CONN"] = "sqlite://"

import contextlib
import importlib
import json
import logging
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from airflow import datasets, plugins_manager
from airflow.configuration import conf
from airflow.models.dag import DAG
from airflow.models.dagbag import DagBag
from airflow.models.expandinput import DictOfListsExpandInput
from airflow.models.mappedoperator import MappedOperator
from airflow.models.variable import Variable
from airflow.models.xcom_arg import MapXComArg, PlainXComArg, XComArg
from airflow.serialization.serialized_objects import BaseSerialization
from airflow.utils.file import list_py_file_paths
from airflow.utils.log.secrets_masker import SecretsMasker, _secrets_masker, redact
from airflow.utils.task_group import TaskGroup
from airflow.utils.types import ArgNotSet

from ..aliases import alias_uri
from ..channel import Channel
from ..features import optional
from .mirror import Mirror

__all__ = ["DAG", "ArgNotSet", "DictOfListsExpandInput", "MapXComArg", "MappedOperator", "PlainXComArg", "TaskGroup", "XComArg", "redact"]

IGNORE_SYNTAX = "regexp"
HAS_SLAS = True
DATES_DATASET_RUNS = True
MappedTaskGroup = optional("MappedTaskGroup", "airflow.utils.task_group")
AllOf, AnyOf, Alias = (optional(name, "airflow.datasets") for name in ("DatasetAll", "DatasetAny", "DatasetAlias"))
serialize, deserialize = BaseSerialization.serialize, BaseSerialization.deserialize
masker = _secrets_masker
mirror = Mirror()

# What Airflow would otherwise import in the course of almost every task.
PRELOADED = (
    "airflow.datasets.metadata",
    "airflow.decorators",
    "airflow.macros",
    "airflow.models.renderedtifields",
    "airflow.models.taskinstancehistory",
    "airflow.operators.bash",
    "airflow.operators.empty",
    "airflow.operators.python",
    "airflow.secrets.environment_variables",
    "airflow.secrets.metastore",
    "airflow.serialization.pydantic.taskinstance",
    "airflow.serialization.serde",
    "airflow.timetables.trigger",
    "airflow.version",
    "jinja2.ext",
    "jsonschema",
)


def load_plugins() -> None:
    from airflow.listeners.listener import get_listener_manager

    plugins_manager.integrate_macros_plugins()
    get_listener_manager()


def warm_up() -> None:
    from airflow.operators.subdag import SubDagOperator
    from airflow.providers_manager import ProvidersManager

    for module in PRELOADED:
        with contextlib.suppress(ImportError):  # it is only for speed
            importlib.import_module(module)
    ProvidersManager().initialize_providers_taskflow_decorator()
    # Two ways in which Airflow itself reads its database as a file loads. Neither changes the DAG's document.
    SubDagOperator._validate_pool = lambda *_, **__: None
    datasets.expand_alias_to_datasets = lambda *_, **__: []
    task_log = logging.getLogger("airflow.task")  # to the console, which is the try's log, and not to a file
    task_log.handlers, task_log.propagate = [], True
    with mirror.database.unheard(), contextlib.suppress(AttributeError, TypeError):  # it is only for speed
        rehearse_queries()


def rehearse_queries() -> None:
    """Has SQLAlchemy compile the queries of every try, which would otherwise be a third of its time."""
    from airflow.models import DagRun, TaskInstance, XCom
    from airflow.utils import timezone
    from airflow.utils.session import create_session

    key = {"dag_id": "", "run_id": "", "task_id": "", "map_index": -1}
    with create_session() as session:
        session.query(TaskInstance).filter_by(**key).one_or_none()
        session.get(TaskInstance, key)
        XCom.clear(dag_id="-", task_id="-", run_id="-", session=session)
        DagRun.get_previous_dagrun(DagRun(dag_id="", execution_date=timezone.utcnow()), state="success", session=session)
        for lock in False, True:
            TaskInstance.get_task_instance(**key, lock_for_update=lock, session=session)


def connect(channel: Channel) -> None:
    """Leads Airflow's database, its changes to variables and the secrets that it learns of to the runner."""
    mirror.channel = channel

    def set_variable(key: str, value: Any, description: str | None = None, serialize_json: bool = False, session: Any = None) -> None:
        channel.write_variable(key, json.dumps(value, indent=2) if serialize_json else str(value), description)
        mirror.forget()

    def delete_variable(key: str, session: Any = None) -> int:
        mirror.forget()
        return int(channel.write_variable(key, None))

    add_mask = SecretsMasker.add_mask

    def add_and_tell(self: SecretsMasker, secret: Any, name: str | None = None) -> None:
        known = len(self.patterns)
        add_mask(self, secret, name)  # which comes back here with each part of a structure
        if isinstance(secret, str) and len(self.patterns) > known:
            channel.ask("mask", [secret])

    # Airflow's set deletes the row first, which would lose the list of DAGs that may read it.
    Variable.set, Variable.delete, SecretsMasker.add_mask = staticmethod(set_variable), staticmethod(delete_variable), add_and_tell


def find_files(path: str) -> list[str]:
    return list_py_file_paths(path, safe_mode=conf.getboolean("core", "dag_discovery_safe_mode"), include_examples=False)


class EmptyBag(DagBag):
    def collect_dags(self, *_: Any, **__: Any) -> None:
        """Older versions have no argument that turns this off."""


def load(file: str, folder: Path) -> tuple[dict[str, Any], list[str]]:
    """Returns a file's DAGs by name, SubDAGs included, and its errors."""
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    bag = EmptyBag(load_op_links=False)
    bag.process_file(file, safe_mode=False)
    return bag.dags, list(bag.import_errors.values())


def stores_plain_xcoms() -> bool:
    return conf.get("core", "xcom_backend").endswith(".BaseXCom") and not conf.getboolean("core", "enable_xcom_pickling")


def clock_of(dag: Any) -> Any:
    """Returns the part of a DAG's timetable that goes by time."""
    return dag.timetable.timetable if type(dag.timetable).__name__ == "DatasetOrTimeSchedule" else dag.timetable


def condition_of(dag: Any) -> Any:
    """Returns the datasets that start a DAG, or None. Before 2.9 that is a list, which means all of them."""
    condition = getattr(dag, "dataset_triggers", None) or getattr(dag.timetable, "dataset_condition", None)
    return condition if isinstance(condition, (list, datasets.Dataset, AllOf, AnyOf, Alias)) else None


def uri_of(dataset: Any) -> str | None:
    if isinstance(dataset, Alias) or type(dataset).__name__ == "_DatasetAliasCondition":
        return alias_uri(dataset.name)
    return dataset.uri if isinstance(dataset, datasets.Dataset) else None


def named_assets(dag: Any) -> Iterator[Any]:
    """Yields nothing, since a dataset has no name but its URI."""
    yield from ()


async def prepare_trigger() -> None:
    """Airflow 2's triggerer needs nothing more than the loop."""
