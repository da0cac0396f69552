"""Turns Freshet's records into rows of Airflow's tables, and a scope over those tables into a question for Freshet."""

from __future__ import annotations

import base64
import json
from typing import Any

from .. import history
from ..channel import Json
from ..history import moment
from .scopes import Scope

BYTES = "__bytes__"  # the key under which an XCom that is not JSON, such as a pickle, is kept

# The columns that the rows below fill truly, for the tables that have others too.
KNOWN = {
    "dag_run": {
        *("id", "dag_id", "run_id", "run_type", "external_trigger", "state", "conf", "execution_date"),
        *("data_interval_start", "data_interval_end", "queued_at", "start_date", "end_date"),
    },
    "task_instance": {
        *("dag_id", "run_id", "task_id", "map_index", "state", "try_number", "max_tries"),
        *("queued_dttm", "start_date", "end_date", "duration", "hostname", "pool", "queue"),
    },
    "dag": {"dag_id", "fileloc", "owners", "description", "schedule_interval", "is_paused", "is_active", "is_subdag", "root_dag_id"},
    "variable": {"key", "val", "is_encrypted"},
    "connection": {"conn_id", "conn_type", "host", "port", "login", "password", "schema", "extra"},
}


def run_row(run: Json) -> Json:
    kind = history.run_type(run, "dataset_triggered")
    return {
        "id": run["id"],
        "dag_id": run["dag"],
        "run_id": run["name"],
        "run_type": kind,
        "external_trigger": kind == "manual",
        "state": history.RUN_STATES[run["state"]],
        "execution_date": moment(run["logicalDate"]),
        "data_interval_start": moment(run["intervalStart"]),
        "data_interval_end": moment(run["intervalEnd"]),
        "queued_at": moment(run["createdAt"]),
        "start_date": moment(run["startedAt"]),
        "end_date": moment(run["endedAt"]),
        "conf": run["conf"] or {},
        "clear_number": 0,
    }


def key_of(instance: Json) -> Json:
    return {"dag_id": instance["run"]["dag"], "run_id": instance["run"]["name"], "task_id": instance["task"], "map_index": instance["mapIndex"]}


def instance_row(instance: Json) -> Json:
    start, end = moment(instance["startedAt"]), moment(instance["endedAt"])
    return {
        **key_of(instance),
        "state": history.task_state(instance),
        "try_number": instance["tryNumber"],
        "max_tries": instance["retries"],
        "queued_dttm": moment(instance["scheduledAt"]),
        "start_date": start,
        "end_date": end,
        "duration": (end - start).total_seconds() if start and end else None,
        "hostname": instance["runner"],
        "pool": instance["pool"] or "default_pool",
        "pool_slots": 1,
        "queue": instance["queue"],
        "executor_config": {},
    }


def xcom_row(instance: Json, key: str, value: Any) -> Json:
    stored = base64.b64decode(value[BYTES]) if isinstance(value, dict) and BYTES in value else json.dumps(value).encode()
    written = instance["endedAt"] or instance["startedAt"] or instance["run"]["createdAt"]
    return {**key_of(instance), "dag_run_id": instance["run"]["id"], "key": key, "value": stored, "timestamp": moment(written)}


def xcom_value(stored: bytes) -> Any:
    """Undoes xcom_row."""

    def refuse(constant: str) -> None:
        raise ValueError(constant)

    try:
        return json.loads(stored.decode(), parse_constant=refuse)
    except ValueError:
        return {BYTES: base64.b64encode(stored).decode()}


def dag_row(dag: Json) -> Json:
    return {
        "dag_id": dag["name"],
        "fileloc": dag["file"],
        "owners": dag["owner"] or "airflow",
        "description": dag["description"] or None,
        "schedule_interval": dag["schedule"] or None,
        "is_paused": dag["paused"],
        "is_active": dag["active"],
        "is_subdag": False,  # here a SubDAG is a DAG like any other
    }


def connection_row(number: int, found: Json) -> Json:
    row = {key: found[key] or None for key in ("host", "port", "login", "password", "schema")}
    extra = json.dumps(found["extra"]) if found.get("extra") else None
    return {**row, "id": number, "conn_type": found["type"], "extra": extra, "is_encrypted": False, "is_extra_encrypted": False}


def run_filters(scope: Scope) -> Json:
    """Returns the filters of a question about the runs in a scope over dag_run."""
    equal = scope.equal
    filters = {
        "dags": texts(equal.get("dag_id")),
        "runs": texts(equal.get("run_id")),
        "runIds": numbers(equal.get("id")),
        "runStates": history.run_states(equal.get("state", [])),
        "logicalDates": [moment(text).isoformat() for text in equal.get("execution_date", [])],
    }
    for column, operator, text in scope.bounds:
        if column == "execution_date":
            shift = {"<": -history.INSTANT, ">": history.INSTANT}.get(operator, history.INSTANT * 0)
            filters["to" if operator[0] == "<" else "from"] = (moment(text) + shift).isoformat()
    exact = equal.keys() <= {"dag_id", "run_id", "id", "state", "execution_date"} and len(scope.bounds) == len(filters.keys() & {"from", "to"})
    return {**filters, "latest": exact and scope.latest}


def instance_filters(scope: Scope) -> Json:
    """The same for a scope over task_instance, xcom or task_map."""
    equal = scope.equal
    own = {"dags": texts(equal.get("dag_id")), "runs": texts(equal.get("run_id")), "runIds": numbers(equal.get("dag_run_id"))}
    return {
        **(run_filters(scope.run) if scope.run else {}),
        **{name: values for name, values in own.items() if values},
        "tasks": texts(equal.get("task_id")),
        "mapIndexes": numbers(equal.get("map_index")),
        "states": history.task_states(equal.get("state", [])),
        "keys": texts(equal.get("key")),
    }


def texts(values: list[Any] | None) -> list[str]:
    return [str(value) for value in values or []]


def numbers(values: list[Any] | None) -> list[int]:
    return [int(value) for value in values or []]
