"""Builds the document of one DAG."""

from __future__ import annotations

import json
import zipfile
from pathlib import Path
from typing import Any

from airflow.configuration import conf

from . import secrets
from .channel import Json
from .conventions import IMPORTED_STRUCTURE, WHOLE_DAG, structure
from .installed import version
from .notes import Notes
from .schedule import schedule
from .settings import Settings, duration, given, unless
from .tasks import Tasks

MAX_SOURCE = 256 << 10  # characters of a file that the dashboard shows

LEFT_OUT = {
    "access_control": "access_control was left out: give access with Freshet's own roles",
    "deadline": "deadline alerts were left out",
    "fail_fast": "fail_fast was left out: the other tasks carry on after one fails",
    "fail_stop": "fail_stop was left out: the other tasks carry on after one fails",
    "max_consecutive_failed_dag_runs": "max_consecutive_failed_dag_runs was left out: failures never pause the DAG",
    "owner_links": "owner_links were left out",
}


def document(dag: Any, file: str, settings: Settings, notes: Notes) -> Json:
    tasks = Tasks(dag, file, settings, notes)
    for key, text in LEFT_OUT.items():
        if getattr(dag, key, None):
            notes.differs(text)
    if getattr(dag, "dag_display_name", dag.dag_id) != dag.dag_id:
        notes.differs("dag_display_name was left out")
    env = settings.env if settings.live else settings.env | {IMPORTED_STRUCTURE: structure(dag)}
    items = members(dag.task_group, tasks, prefixed(dag.task_group))
    return given(
        name=dag.dag_id,
        description=secrets.hide(dag.description),
        owner=unless("airflow", ", ".join(sorted({str(task.owner) for task in dag.tasks if task.owner}))),
        tags=sorted(dag.tags or []),
        paused=starts_paused(dag, settings) or None,
        track_only=settings.track_only or None,
        **schedule(dag, settings, notes),
        max_active_runs=unless(16, dag.max_active_runs),
        max_active_tasks=dag.max_active_tasks,
        run_timeout=duration(dag.dagrun_timeout),
        params=params(dag, notes),
        **tasks.callbacks(dag, WHOLE_DAG),
        on_sla_miss=[tasks.airflow(WHOLE_DAG)] if reports_sla_misses(dag) and not settings.track_only else None,
        default_args=None if settings.track_only else {"env": env, "cwd": settings.cwd},
        tasks=items,
        dependencies=tasks.dependencies,
        doc_md=secrets.hide(dag.doc_md),
        python_source=source_of(dag, file) if settings.live else None,
    )


def starts_paused(dag: Any, settings: Settings) -> bool:
    if getattr(dag, "parent_dag", None):
        return False  # only its parent starts it
    if not settings.live or settings.start_paused:
        return True  # Airflow may be running the same file
    return conf.getboolean("core", "dags_are_paused_at_creation") if dag.is_paused_upon_creation is None else dag.is_paused_upon_creation


def reports_sla_misses(dag: Any) -> bool:
    return version.HAS_SLAS and any(getattr(task, "sla", None) and (dag.sla_miss_callback or task.email) for task in dag.tasks)


def source_of(dag: Any, file: str) -> str | None:
    packed = dag.fileloc != file and zipfile.is_zipfile(file)
    path = zipfile.Path(file, dag.fileloc.removeprefix(f"{file}/")) if packed else Path(file)
    text = path.read_bytes().decode(errors="replace")
    return secrets.hide(text if len(text) <= MAX_SOURCE else text[:MAX_SOURCE] + "\n# The rest of the file is not shown.\n")


def params(dag: Any, notes: Notes) -> Json:
    found = {}
    for name in dag.params:
        param = dag.params.get_param(name)
        keys = {**({} if isinstance(param.value, version.ArgNotSet) else {"default": param.value}), **given(description=param.description), **param.schema}
        if keys.get("format") == "password" or secrets.holds_secret(name, param.value) or secrets.holds_secret("", keys):
            notes.differs(f"param {name!r} may hold a secret, and was left out; tasks still get it from the DAG file or from conf")
        elif not is_json(keys):
            notes.differs(f"param {name!r} is not JSON, and was left out; tasks still get it from the DAG file")
        else:
            found[name] = keys or {"type": ["string", "number", "boolean", "array", "object", "null"]}
    return found


def is_json(value: Any) -> bool:
    try:
        json.dumps(value, allow_nan=False)
    except (TypeError, ValueError):
        return False
    return True


def prefixed(group: Any) -> bool:
    """Reports whether every name below starts with its group's. If not, the document spells all of them in full."""
    prefix = f"{group.group_id}." if group.group_id else ""
    return all(
        child.node_id.startswith(prefix) and (not isinstance(child, version.TaskGroup) or prefixed(child)) for child in group.children.values()
    )


def members(group: Any, tasks: Tasks, prefix: bool) -> list[Json]:
    items: list[Json] = []
    for child in group.children.values():
        name = child.node_id.removeprefix(f"{group.group_id}.") if prefix and group.group_id else child.node_id
        if not isinstance(child, version.TaskGroup):
            keys = tasks.task(child)
        elif inner := members(child, tasks, prefix):
            keys = given(prefix=unless(True, prefix), doc_md=secrets.hide(child.tooltip), expand=tasks.expand(child), tasks=inner)
        else:
            tasks.notes.differs(f"the empty group {child.node_id!r} was left out")
            continue
        items += tasks.counter(child, name)
        items.append({"name": name, **keys})
    return items
