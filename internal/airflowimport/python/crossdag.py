"""Turns sensors on other DAGs into wait_for, and triggers and SubDAGs into trigger_dag, where those do the same.

Any other stays an airflow action, whose own code then reads or starts the other DAG's runs.
"""

from __future__ import annotations

import inspect
import re
from datetime import datetime, timedelta
from typing import Any

from . import secrets
from .channel import Json
from .conventions import expand_input, listed
from .features import base_named, derives_from
from .history import word
from .installed import version
from .notes import Notes
from .settings import duration, given, in_order, unless

NAME = re.compile(r"[\w.-]+")
HOOKS = "on_execute_callback", "on_skipped_callback", "_pre_execute_hook", "_post_execute_hook"
# The templates that give the same text in Freshet as in Airflow, for a DAG in UTC.
SAME_TEXT = re.compile(r"\{\{\s*(ds|ds_nodash|ts|ts_nodash|run_id)\s*\}\}")
OWN_DATE = re.compile(r"\{\{\s*(ts|logical_date|execution_date)\s*\}\}")
ENDS = {"success", "failed", "skipped", "upstream_failed"}


class NoEquivalent(Exception):
    pass


def action(task: Any, notes: Notes) -> Json | None:
    """Returns None for a task that stays an airflow action."""
    if derives_from(task, "SubDagOperator"):
        return sub_dag(task, notes)
    for name, build in ("ExternalTaskSensor", wait_for), ("TriggerDagRunOperator", trigger_dag):
        if base := base_named(task, name):
            try:
                fields = Fields(task, base)
                return {build.__name__: build(fields, notes)} | given(expand=in_order(fields.expand))
            except NoEquivalent:
                return None
    return None


def links(task: Any) -> Json:
    """Returns the keys that show in lineage which DAG an airflow action waits for or starts."""
    arguments = getattr(task, "partial_kwargs", None) or vars(task)
    for base, argument, key in ("ExternalTaskSensor", "external_dag_id", "waits_for"), ("TriggerDagRunOperator", "trigger_dag_id", "triggers"):
        other = arguments.get(argument)
        if derives_from(task, base) and isinstance(other, str) and NAME.fullmatch(other) and other != task.dag_id:
            return {key: other}
    return {}


def require(condition: Any) -> None:
    if not condition:
        raise NoEquivalent


class Fields:
    """Reads an operator's arguments as a document's values, whether or not the operator is mapped."""

    def __init__(self, task: Any, base: type) -> None:
        self.task = task
        self.defaults = {name: each.default for name, each in inspect.signature(base.__init__).parameters.items()}
        extensions = task.operator_class.__mro__[: task.operator_class.__mro__.index(base)]
        require(not any(callable(value) and name != "__init__" for each in extensions for name, value in vars(each).items()))
        require(not any(getattr(task, hook, None) for hook in HOOKS))
        self.mapping = expand_input(task)
        self.expand: Json = {}
        if self.mapping is not None:
            require(not extensions and isinstance(self.mapping, version.DictOfListsExpandInput) and self.mapping.value.keys() == {"conf"})
            require(isinstance(self.mapping.value["conf"], (list, version.PlainXComArg)) and not task.map_index_template)
            self.expand = {"conf": plain(task, "conf", self.mapping.value["conf"], templates=False)}

    def __getitem__(self, name: str) -> Any:
        if self.mapping is not None:
            return self.task.partial_kwargs.get(name, self.defaults.get(name))
        return getattr(self.task, name, None)

    def names(self, name: str) -> list[str]:
        names = list(self[name]) if isinstance(self[name], (set, frozenset)) else listed(self[name])
        require(all(isinstance(each, str) and NAME.fullmatch(each) for each in names))
        return names

    def states(self, name: str) -> list[str]:
        states = [word(state) for state in self[name] or []]
        require(ENDS.issuperset(states))
        return states


def renders_alike(dag: Any) -> bool:
    macros = dag.user_defined_macros or {}
    plain_jinja = not dag.render_template_as_native_obj and not dag.jinja_environment_kwargs
    return plain_jinja and dag.timezone.name == "UTC" and not any(SAME_TEXT.fullmatch(f"{{{{{name}}}}}") for name in macros)


def plain(task: Any, name: str, value: Any, templates: bool = True) -> Any:
    if isinstance(value, version.PlainXComArg):
        require(version.stores_plain_xcoms())
        return given(xcom=value.operator.task_id, key=unless("return_value", value.key))
    if isinstance(value, dict):
        require("xcom" not in value and all(isinstance(key, str) for key in value))  # trigger_dag would put an XCom in its place
        return {key: plain(task, f"{name}.{key}", item, templates) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(task, name, item, templates) for item in value]
    require(value is None or isinstance(value, (str, int, float)) and not secrets.holds_secret(name, value))
    if isinstance(value, str):
        require(not re.search(r"\{[{%#]", SAME_TEXT.sub("", value) if templates and renders_alike(task.dag) else value))
    return value


def wait_for(fields: Fields, _: Notes) -> Json:
    require(not any(fields[name] for name in ("execution_date_fn", "soft_fail", "never_fail", "silent_fail")))
    require(isinstance(fields["execution_delta"] or timedelta(), timedelta))
    keys = given(
        dag=fields.names("external_dag_id")[0],
        tasks=fields.names("external_task_ids"),
        group=next(iter(fields.names("external_task_group_id")), None),
        execution_delta=duration(fields["execution_delta"] or None),
        allowed_states=unless(["success"], fields.states("allowed_states")),
        skipped_states=fields.states("skipped_states"),
        check_existence=fields["check_existence"] or None,
        timeout=duration(fields.task.execution_timeout if fields["deferrable"] else fields["timeout"]),
    )
    require(keys.get("timeout") != "0s")  # one poke to Airflow, and for ever to Freshet
    return keys | {"failed_states": fields.states("failed_states")}  # with none, it outlasts a failure as Airflow's does


def trigger_dag(fields: Fields, notes: Notes) -> Json:
    task, conf, date, wait = fields.task, fields["conf"], fields["logical_date"] or fields["execution_date"], fields["wait_for_completion"]
    require(not any(fields[name] for name in ("trigger_run_id", "skip_when_already_exists", "fail_when_dag_is_paused")))
    require(isinstance(wait, bool) and not (wait and task.retries))  # in Airflow each retry runs the other DAG again
    require(conf is None or isinstance(conf, (dict, version.PlainXComArg)))
    (child,) = fields.names("trigger_dag_id")
    require(child != task.dag_id)
    if isinstance(date, datetime):
        require(date.tzinfo and not date.microsecond)  # or it is the time at which the file was read
    elif isinstance(date, str):
        require(OWN_DATE.fullmatch(date))
    else:
        require(date is None or isinstance(date, version.ArgNotSet))
        notes.differs("the triggered run takes this run's logical date, where Airflow gave it the time of the trigger", task)
    allowed = fields.states("allowed_states") or ["success"]
    failed = ["failed"] if fields["failed_states"] is None else fields.states("failed_states")
    keys = given(
        dag=child,
        conf="{{ item.conf }}" if fields.expand else plain(task, "conf", conf),
        logical_date=date.isoformat() if isinstance(date, datetime) else None,
        wait=wait or None,
        # With no date of its own, Airflow starts another run when the task is cleared.
        reset=unless(True, bool(fields["reset_dag_run"]) or not isinstance(date, (str, datetime))),
    )
    if wait:  # Airflow lets a state stand in both lists, and looks at the failed ones first.
        keys |= given(allowed_states=unless(["success"], [state for state in allowed if state not in failed]))
        keys |= {"failed_states": failed} if failed != ["failed"] else {}
    return keys


def sub_dag(task: Any, notes: Notes) -> Json:
    if task.propagate_skipped_state:
        notes.fix("propagate_skipped_state was left out, so the tasks after the SubDAG run even if its own were skipped", task)
    try:
        conf = plain(task, "conf", task.conf, templates=False)
    except NoEquivalent:
        conf = None
        notes.fix("the SubDAG's conf was left out, since it holds a secret, a template or a value that is not JSON", task)
    return {"trigger_dag": given(dag=task.subdag.dag_id, conf=conf, wait=True)}
