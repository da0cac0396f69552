"""Keeps the database in memory true to Freshet, for whatever Airflow's ORM asks of it.

Before each statement it fetches the rows that the statement can see. Afterwards it passes on what the statement changed.
A statement that could be given no true answer, or whose change would be lost, fails the task.
"""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

from airflow.exceptions import AirflowFailException

from .. import history
from ..channel import Channel, Json
from . import rows
from .database import Database
from .scopes import Scope, scopes_of

FRESH_FOR = 0.25  # seconds for which fetched rows stand for Freshet's
KEY = "dag_id", "run_id", "task_id", "map_index"
# Airflow's own notes on a try. They start empty in each, so only the try's own rows may be read.
NOTES = {"log", "task_fail", "task_reschedule", "task_instance_history", "task_instance_note", "rendered_task_instance_fields", "dag_run_note"}
# The tables whose changes are looked at, with the columns that are passed to changed().
WATCHED = {"xcom": (*KEY, "key", "value"), "task_instance": (*KEY, "state"), "dag_run": ("id", "state")}


def refuse(what: str) -> NoReturn:
    raise AirflowFailException(f"Airflow's database does not exist under Freshet, and its stand-in cannot {what}: use Freshet's API")


class Mirror:
    def __init__(self) -> None:
        self.database = Database(self.before, self.after)
        self.channel: Channel | None = None  # none in the warm parent
        self.run: Json = {}  # the try's own run,
        self.instance: Json = {}  # and its own instance. Their rows are never fetched.
        self.owns_xcoms = False  # nor are those of the instance's XComs
        self.tasks: Json = {}  # the operators of its DAG
        self.push: Callable[[str, Any], None] | None = None
        self.skipped: set[str] = set()
        self.ids: dict[tuple[Any, ...], int] = {}  # Freshet's, by the instance's KEY
        self.fetched: set[str] = set()
        self.expires = 0.0
        self.changes: list[tuple[Any, ...]] = []
        self.numbers = itertools.count(1)
        self.fetchers = {
            "dag_run": self.fetch_runs,
            "task_instance": self.fetch_instances,
            "xcom": self.fetch_xcoms,
            "task_map": self.fetch_lengths,
            "dag": self.fetch_dags,
            "variable": self.fetch_variables,
            "connection": self.fetch_connections,
        }
        self.database.connection.create_function("changed", -1, lambda *change: self.changes.append(change))
        for table, columns in WATCHED.items():
            for verb, row in ("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old"):
                values = ", ".join(f'{row}."{column}"' for column in columns)
                self.database.run(f"CREATE TRIGGER {table}_{verb} AFTER {verb} ON {table} BEGIN SELECT changed('{table}', '{verb}', {values}); END")

    def own(self, instance: Json, xcoms: Json | None) -> None:
        """Makes a record the try's own instance. xcoms are all that it has, or None to leave them to Freshet."""
        self.run, self.instance, self.owns_xcoms = instance["run"], rows.key_of(instance), xcoms is not None
        self.ids[tuple(self.instance.values())] = instance["id"]
        self.database.put("dag_run", rows.run_row(self.run))
        self.put_instance(instance)
        for key, value in (xcoms or {}).items():
            self.database.put("xcom", rows.xcom_row(instance, key, value))

    def forget(self) -> None:
        self.expires = 0.0

    def before(self, sql: str, parameters: Sequence[Any]) -> None:
        scopes = [scope for scope in scopes_of(sql, parameters) if scope.table in self.database.tables]
        for scope in scopes:
            self.check(scope)
        wanted = [scope for scope in scopes if scope.fetched and scope.table in self.fetchers and not self.is_own(scope)]
        if wanted and time.monotonic() > self.expires:
            self.drop_fetched()
        for scope in wanted:
            if repr(scope) not in self.fetched:
                began = time.monotonic()
                self.fetchers[scope.table](scope)
                self.fetched.add(repr(scope))
                self.expires += (time.monotonic() - began) * 5  # a lazy list asks again for each item
        self.changes.clear()

    def check(self, scope: Scope) -> None:
        if scope.written and scope.table not in {*WATCHED, *NOTES, "task_map"}:
            refuse(f"change the table {scope.table}")
        if scope.table not in self.fetchers and not (scope.table in NOTES and (not scope.fetched or self.is_own(scope))):
            refuse(f"answer a query on the table {scope.table}")
        columns = self.database.encoders[scope.table].keys()
        # The ORM selects every column of an object, wanted or not. Those that Freshet does not know are then None.
        needed = scope.compared | (scope.selected if len(scope.selected) < len(columns) / 2 else set())
        if unknown := sorted(needed & columns - rows.KNOWN.get(scope.table, columns)):
            refuse(f"answer a query on {scope.table}.{unknown[0]}")
        if self.channel is None:
            refuse("answer a plugin while it loads")

    def is_own(self, scope: Scope) -> bool:
        if not self.instance:
            return False
        has = {name for name, value in self.instance.items() if scope.equal.get(name) == [value]}
        if scope.equal.get("id" if scope.table == "dag_run" else "dag_run_id") == [self.run["id"]]:
            has |= {"dag_id", "run_id"}
        if scope.table == "dag_run" and scope.selected == {"execution_date"} and scope.compared == {"run_id"}:
            has.add("dag_id")  # include_prior_dates looks up its own run's date, and forgets to name the DAG
        if scope.table in ("dag_run", "dag_run_note"):
            return has >= {"dag_id", "run_id"}
        if self.instance["map_index"] < 0:
            has.add("map_index")
        return has == set(KEY) and (self.owns_xcoms or scope.table not in ("xcom", "task_map"))

    def drop_fetched(self) -> None:
        own = " AND ".join(f"{name} = ?" for name in self.instance) or "0"
        for table in self.fetchers if self.fetched else ():
            if table == "dag_run":
                self.database.run("DELETE FROM dag_run WHERE id IS NOT ?", [self.run.get("id")])
            elif table in ("task_instance", "xcom", "task_map"):
                self.database.run(f"DELETE FROM {table} WHERE NOT ({own})", list(self.instance.values()))
            else:
                self.database.run(f"DELETE FROM {table}")
        self.fetched.clear()
        self.expires = time.monotonic() + FRESH_FOR

    def ask(self, of: str, filters: Json) -> list[Json]:
        """Stores the runs of the answer, and returns its instances."""
        found = history.ask(self.channel, of, **filters)
        for run in found["runs"]:
            if run["id"] != self.run.get("id"):
                self.database.put("dag_run", rows.run_row(run))
        return found["instances"]

    def fetch_runs(self, scope: Scope) -> None:
        self.ask("RUNS", rows.run_filters(scope))

    def fetch_instances(self, scope: Scope) -> None:
        for instance in self.ask("INSTANCES", rows.instance_filters(scope)):
            key = rows.key_of(instance)
            if key != self.instance:
                self.ids[tuple(key.values())] = instance["id"]
                self.put_instance(instance)

    def put_instance(self, instance: Json) -> None:
        task = self.tasks.get(instance["task"]) if instance["run"]["dag"] == self.run["dag"] else None
        self.database.put("task_instance", {**rows.instance_row(instance), "operator": task and task.task_type})

    def xcom_rows(self, filters: Json) -> list[Json]:
        instances = [each for each in self.ask("XCOMS", filters) if not self.owns_xcoms or rows.key_of(each) != self.instance]
        return [rows.xcom_row(each, xcom["key"], xcom["value"]) for each in instances for xcom in each.get("xcoms", [])]

    def fetch_xcoms(self, scope: Scope) -> None:
        for row in self.xcom_rows(rows.instance_filters(scope)):
            self.database.put("xcom", row)

    def fetch_lengths(self, scope: Scope) -> None:
        from airflow.models.xcom import XCom

        for row in self.xcom_rows({**rows.instance_filters(scope), "keys": ["return_value"]}):
            value = XCom.deserialize_value(SimpleNamespace(**row))
            if isinstance(value, (list, tuple, dict)):
                self.database.put("task_map", {**row, "length": len(value), "keys": list(value) if isinstance(value, dict) else None})

    def fetch_dags(self, scope: Scope) -> None:
        for dag in history.ask(self.channel, "DAGS", dags=rows.texts(scope.equal.get("dag_id")))["dags"]:
            self.database.put("dag", rows.dag_row(dag))

    def fetch_variables(self, scope: Scope) -> None:
        for name in scope.equal.get("key") or refuse("list variables, only read them by key"):
            self.database.run('DELETE FROM variable WHERE "key" = ?', [name])
            if (value := self.channel.variable(str(name))) is not None:
                self.database.put("variable", {"id": next(self.numbers), "key": name, "val": value, "is_encrypted": False})

    def fetch_connections(self, scope: Scope) -> None:
        for name in scope.equal.get("conn_id") or refuse("list connections, only read them by conn_id"):
            self.database.run("DELETE FROM connection WHERE conn_id = ?", [name])
            if found := self.channel.ask("connection", str(name)):
                self.database.put("connection", {**rows.connection_row(next(self.numbers), found), "conn_id": name})

    def after(self) -> None:
        changes, self.changes = self.changes, []
        for table, verb, *values in changes:
            row = dict(zip(WATCHED[table], values))
            own = {name: row.get(name) for name in KEY} == self.instance
            in_run = (row.get("dag_id"), row.get("run_id")) == (self.run.get("dag"), self.run.get("name"))
            if table == "xcom" and own:
                self.push(row["key"], None if verb == "DELETE" else rows.xcom_value(row["value"]))
            elif table == "task_instance" and verb == "UPDATE" and in_run and row["state"] == "skipped" and not own:
                self.skipped.add(row["task_id"])
            elif table == "task_instance" and verb == "UPDATE" and own:
                continue
            elif table == "dag_run" and verb == "UPDATE" and (row["id"], row["state"]) == (self.run["id"], history.RUN_STATES[self.run["state"]]):
                continue  # such as a conf that the task has changed in place
            else:
                self.forget()
                refuse({"xcom": "change another task's XComs", "dag_run": "change a run"}.get(table, "change another task, except to skip it"))
