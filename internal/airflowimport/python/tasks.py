"""Builds the keys of each task. Only what scheduling needs is copied; an operator's own fields stay in the DAG file."""

from __future__ import annotations

import re
from datetime import timedelta
from typing import Any

from . import crossdag, datasets, secrets
from .channel import Json
from .conventions import COUNTER_SUFFIX, axes, expand_input, placeholder
from .features import derives_from, sends_email
from .history import word
from .installed import version
from .notes import Notes
from .settings import Settings, duration, given, in_order, unless

LEFT_OUT = {
    "executor": "executor was left out: choose a runner with queue",
    "executor_config": "executor_config was left out: write Freshet's own, for a Kubernetes runner",
    "max_active_tis_per_dagrun": "max_active_tis_per_dagrun was left out: limit the task with max_active_instances or a pool",
    "resources": "resources were left out",
}
CALLBACKS = "on_success", "on_failure", "on_retry"
OLD_RULES = {"dummy": "always", "none_failed_or_skipped": "none_failed_min_one_success"}


class Tasks:
    def __init__(self, dag: Any, file: str, settings: Settings, notes: Notes) -> None:
        self.dag = dag
        self.file = file
        self.settings = settings
        self.notes = notes
        self.dependencies: list[str] = []
        self.counted: dict[str, list[str]] = {}  # the tasks that each counter reads, by what it counts
        self.several_owners = len({task.owner for task in dag.tasks}) > 1
        self.names = {*dag.task_dict, *dag.task_group.get_task_group_dict()}

    def task(self, task: Any) -> Json:
        self.note_losses(task)
        keys = self.action(task)
        retries, teardown, rule = task.retries or None, getattr(task, "is_teardown", False), word(task.trigger_rule)
        # A wait_for does not poke, so there the limit would be for the whole wait.
        limits_each_poke = "wait_for" in keys and getattr(task, "mode", None) == "reschedule"
        if task.pool != "default_pool" and not self.settings.live:  # a server warns of an unknown pool by itself
            self.notes.fix(f"pool {task.pool!r} must exist in Freshet, with the slots that it has in Airflow", task)
        return given(
            upstream=self.upstream(task, sorted(task.upstream_task_ids)),
            edge_labels=self.labels(task),
            **{"expand": None if "expand" in keys else self.expand(task), **keys},
            trigger_rule=None if teardown else unless("all_success", OLD_RULES.get(rule, rule)),
            setup=getattr(task, "is_setup", False) or None,
            teardown=teardown or None,
            on_failure_fail_dagrun=teardown and task.on_failure_fail_dagrun or None,
            inlets=datasets.uris(task.inlets, self.notes, task),
            outlets=datasets.uris(task.outlets, self.notes, task),
            retries=retries,
            retry_delay=retries and duration(unless(timedelta(minutes=5), task.retry_delay)),
            retry_exponential_backoff=retries and (bool(task.retry_exponential_backoff) or None),
            max_retry_delay=retries and duration(task.max_retry_delay),
            execution_timeout=None if limits_each_poke else duration(task.execution_timeout),
            sla=duration(getattr(task, "sla", None)) if version.HAS_SLAS else None,
            depends_on_past=task.depends_on_past or None,
            wait_for_downstream=task.wait_for_downstream or None,
            pool=unless("default_pool", task.pool),
            pool_slots=unless(1, task.pool_slots),
            priority_weight=unless(1, task.priority_weight),
            weight_rule=unless("downstream", self.weight_rule(task)),
            queue=unless("default", task.queue),
            max_active_instances=task.max_active_tis_per_dag,
            owner=str(task.owner) if self.several_owners else None,
            doc_md=secrets.hide(task.doc_md or task.doc or task.doc_rst or task.doc_yaml or task.doc_json),
        )

    def action(self, task: Any) -> Json:
        if native := crossdag.action(task, self.notes):
            return native | self.callbacks(task, task.task_id)
        if task.inherits_from_empty_operator and not any(getattr(task, hook, None) for hook in (*crossdag.HOOKS, "on_success_callback")):
            return {}  # Airflow does not run these either
        traits = crossdag.links(task) | given(sensor=derives_from(task, "BaseSensorOperator") or None)
        # A try calls its own callbacks. The server runs these only for one that was cut short.
        return self.airflow(task.task_id, **traits) | self.callbacks(task, task.task_id, ("on_failure", "on_retry"))

    def airflow(self, task_id: str, **traits: Any) -> Json:
        return {"airflow": {"file": self.file, "dag": self.dag.dag_id, "task": task_id, "interpreter": self.settings.interpreter, **traits}}

    def callbacks(self, owner: Any, name: str, kinds: tuple[str, ...] = CALLBACKS) -> Json:
        """Returns callbacks that call the file's own."""
        if self.settings.track_only:
            return {}
        return {
            kind: [self.airflow(name)]
            for kind in kinds
            if getattr(owner, f"{kind}_callback", None) or sends_email(owner, kind)
        }

    def hidden(self, node: Any, name: str) -> bool:
        """Reports whether, inside node's groups, name would be read as the short name of a member."""
        group = getattr(node, "parent_group", None) or node.task_group
        while group.group_id:
            if f"{group.group_id}.{name}" in self.names:
                return True
            group = group.parent_group
        return False

    def upstream(self, task: Any, names: list[str]) -> list[str]:
        self.dependencies += [f"{name} >> {task.task_id}" for name in names if self.hidden(task, name)]
        return [name for name in names if not self.hidden(task, name)]

    def labels(self, task: Any) -> Json:
        labels = {name: self.dag.get_edge_info(name, task.task_id).get("label") for name in sorted(task.upstream_task_ids)}
        return {name: label for name, label in labels.items() if label and not self.hidden(task, name)}

    def expand(self, node: Any) -> list[Json] | None:
        mapping = expand_input(node)
        if mapping is None:
            return None
        lists = {name: self.axis(axis) for name, axis in axes(mapping).items()}
        if None not in lists.values():
            return in_order(lists)
        xcoms = (axis for axis in axes(mapping).values() if isinstance(axis, version.XComArg))
        sources = sorted({task.task_id for axis in xcoms for task, _ in axis.iter_references()})
        if self.settings.track_only:
            return in_order({"instance": {"xcom": sources[0]}})  # never read: Airflow's events make the instances
        self.counted[node.node_id] = sources
        self.notes.differs(f"a task named after it with {COUNTER_SUFFIX} was added, to count its instances with Airflow's own code", node)
        return in_order({"instance": {"xcom": node.node_id + COUNTER_SUFFIX}})

    def axis(self, axis: Any) -> Any:
        """Returns None where the server cannot tell the length from one XCom."""
        if not isinstance(axis, version.XComArg):
            return [placeholder(index, len(axis)) for index in range(len(axis))]
        if isinstance(axis, version.MapXComArg):
            return self.axis(axis.arg)
        if isinstance(axis, version.PlainXComArg) and version.stores_plain_xcoms():
            return given(xcom=axis.operator.task_id, key=unless("return_value", axis.key))
        return None

    def counter(self, node: Any, name: str) -> list[Json]:
        if node.node_id not in self.counted:
            return []
        counter = node.node_id + COUNTER_SUFFIX
        self.dependencies += [f"{source} >> {counter}" for source in self.counted[node.node_id]]
        rule = unless("all_success", word(getattr(node, "trigger_rule", "all_success")))
        return [given(name=name + COUNTER_SUFFIX, **self.airflow(counter), trigger_rule=rule)]

    def weight_rule(self, task: Any) -> str | None:
        name = word(task.weight_rule) if isinstance(task.weight_rule, str) else type(task.weight_rule).__name__.lower()
        rule = re.fullmatch(r"_?(absolute|downstream|upstream)(priorityweightstrategy)?", name)
        if rule is None:
            self.notes.differs(f"the weight rule {type(task.weight_rule).__name__} became downstream", task)
        return rule and rule[1]

    def note_losses(self, task: Any) -> None:
        notes = self.notes
        if self.settings.track_only:
            return
        for key, text in LEFT_OUT.items():
            if getattr(task, key, None):
                notes.differs(text, task)
        if getattr(task, "task_display_name", task.label) not in (task.task_id, task.label):
            notes.differs("task_display_name was left out", task)
        if set(task.params or ()) - set(self.dag.params):
            notes.differs("params of the task's own are not shown or checked, though the task still gets them", task)
        if self.dag.start_date and task.start_date and task.start_date > self.dag.start_date or task.end_date != self.dag.end_date:
            notes.differs("outside a start_date or end_date of its own the task is skipped, where Airflow left it out of the run", task)
        if task.run_as_user:
            notes.fix("run_as_user fails unless the runner is that user: give the task a queue that such a runner serves", task)
        if derives_from(task, "HITLOperator") and getattr(task, "assigned_users", None):
            notes.fix("only a Freshet user who has the name or the id of one of its assigned_users can answer it", task)
        if derives_from(task, "ExternalTaskMarker"):
            notes.differs("ExternalTaskMarker became an empty task: a clear across DAGs follows wait_for without it", task)
