"""Builds the document of one DAG."""

from __future__ import annotations

import os
import re
from pathlib import Path

from airflow.sdk import DAG, TaskGroup
from airflow.sdk.definitions._internal.types import NOTSET

from . import secrets
from .conventions import EARLIER_RUNS, IMPORTED_STRUCTURE, WHOLE_DAG, structure
from .notes import Notes
from .schedule import schedule
from .settings import Json, Settings, duration, given, unless
from .tasks import Tasks

LEFT_OUT = {
    "access_control": "access_control was left out: give access with Freshet's own roles",
    "deadline": "deadline alerts were left out: use sla and on_sla_miss",
    "fail_fast": "fail_fast was left out: the other tasks carry on after one fails",
    "max_consecutive_failed_dag_runs": "max_consecutive_failed_dag_runs was left out: failures never pause the DAG",
    "owner_links": "owner_links were left out",
    "sla_miss_callback": "sla_miss_callback was left out: use sla and on_sla_miss",
}

# What a task may ask of Airflow's server as it runs. Only the DAG's own file is searched.
CALLS = {
    EARLIER_RUNS: "reads earlier runs (prev_*_success), which fails here",
    r"\bVariable\.(set|update|delete)\(": "changes a variable, which fails here",
    r"\bget_(ti_count|dr_count|task_states|dagrun_state)\(": "reads the states of runs or tasks, which fails here",
}


def document(dag: DAG, file: str, settings: Settings, notes: Notes) -> Json:
    tasks = Tasks(dag, file, settings, notes)
    for key, text in LEFT_OUT.items():
        if getattr(dag, key):
            notes.differs(text)
    if dag.dag_display_name != dag.dag_id:
        notes.differs("dag_display_name was left out")
    if not settings.track_only:
        source = Path(file).read_text(errors="replace")
        for pattern, text in CALLS.items():
            if re.search(pattern, source):
                notes.fix(f"its file {text}")
        if "inlet_events" in source and any(task.inlets for task in dag.tasks):
            notes.fix("its file reads inlet_events, which here hold only the updates that started the run")

    # Airflow's own folders go to every task, for the modules and plugins that the file imports from them.
    env = given(AIRFLOW__CORE__DAGS_FOLDER=settings.folder, AIRFLOW_HOME=os.environ.get("AIRFLOW_HOME"))
    items = members(dag.task_group, tasks, prefixed(dag.task_group))
    return given(
        name=dag.dag_id,
        description=secrets.hide(dag.description),
        owner=unless("airflow", ", ".join(sorted({task.owner for task in dag.tasks if task.owner}))),
        tags=sorted(dag.tags),
        paused=True,
        track_only=settings.track_only or None,
        **schedule(dag, notes),
        max_active_runs=unless(16, dag.max_active_runs),
        max_active_tasks=dag.max_active_tasks,
        run_timeout=duration(dag.dagrun_timeout),
        params=params(dag, notes),
        **tasks.callbacks(dag, WHOLE_DAG),
        default_args=None if settings.track_only else {"env": env | {IMPORTED_STRUCTURE: structure(dag)}},
        tasks=items,
        dependencies=tasks.dependencies,
        doc_md=secrets.hide(dag.doc_md),
    )


def params(dag: DAG, notes: Notes) -> Json:
    found = {}
    for name in dag.params:
        param = dag.params.get_param(name)
        keys = {**({} if param.value is NOTSET else {"default": param.value}), **given(description=param.description), **param.schema}
        if keys.get("format") == "password" or secrets.holds_secret(name, param.value) or secrets.holds_secret("", keys):
            notes.differs(f"param {name!r} may hold a secret, and was left out; tasks still get it from the DAG file or from conf")
        else:
            found[name] = keys or {"type": ["string", "number", "boolean", "array", "object", "null"]}
    return found


def prefixed(group: TaskGroup) -> bool:
    """Reports whether every name below starts with its group's. If not, the document spells all of them in full."""
    prefix = f"{group.group_id}." if group.group_id else ""
    return all(
        child.node_id.startswith(prefix) and (not isinstance(child, TaskGroup) or prefixed(child)) for child in group.children.values()
    )


def members(group: TaskGroup, tasks: Tasks, prefix: bool) -> list[Json]:
    items: list[Json] = []
    for child in group.children.values():
        name = child.node_id.removeprefix(f"{group.group_id}.") if prefix and group.group_id else child.node_id
        if not isinstance(child, TaskGroup):
            keys = tasks.task(child)
        elif inner := members(child, tasks, prefix):
            keys = given(prefix=unless(True, prefix), doc_md=secrets.hide(child.tooltip), expand=tasks.expand(child), tasks=inner)
        else:
            tasks.notes.differs(f"the empty group {child.node_id!r} was left out")
            continue
        items += tasks.counter(child, name)
        items.append({"name": name, **keys})
    return items
