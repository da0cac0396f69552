"""Asks Freshet about runs and task instances, and puts the answers in Airflow's words. The records are those of api.History."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from typing import Any

import pendulum

from .channel import Channel, Json

INSTANT = timedelta(microseconds=1)  # between one logical date and the nearest other
RUN_STATES = {"WAITING": "queued", "QUEUED": "queued", "RUNNING": "running", "SUCCESS": "success", "FAILED": "failed"}


def ask(channel: Channel, of: str, **filters: Any) -> Json:
    """A filter that is None or empty lets all pass. Each instance gets its run's record under "run"."""
    in_file, registered = channel.names
    filters["dags"] = [registered if name == in_file else name for name in filters.get("dags") or []]
    found = channel.ask("history", {"of": of, **{name: value for name, value in filters.items() if value}})
    found = {key: found.get(key, []) for key in ("dags", "runs", "instances", "updates")}
    for run in found["runs"]:
        run["dag"] = in_file if run["dag"] == registered else run["dag"]
    runs = {run["id"]: run for run in found["runs"]}
    for instance in found["instances"]:
        instance["run"] = runs[instance["runId"]]
    return found


def previous_run(channel: Channel, dag: str, before: datetime, state: str | None) -> Json | None:
    runs = ask(channel, "RUNS", dags=[dag], to=stamp(before - INSTANT), runStates=run_states([state] if state else []), latest=1)["runs"]
    return runs[0] if runs else None


def start_run(channel: Channel, dag: str, name: str, date: datetime, conf: Any, reset: bool) -> Json:
    return channel.ask("start", {"dag": dag, "name": name, "logicalDate": stamp(date), "conf": conf, "reset": reset})


def stamp(date: datetime) -> str:
    return (date if date.tzinfo else date.replace(tzinfo=timezone.utc)).isoformat()


def moment(text: str | None) -> Any:
    return pendulum.parse(text).in_timezone("UTC") if text else None


def word(value: Any) -> str:
    """Returns the text of an enum's member, or of its name given as text."""
    return str(getattr(value, "value", value))


def run_states(states: Iterable[Any]) -> list[str]:
    """Translates Airflow's states into a filter. One that no run can be in matches none."""
    words = [word(state) for state in states]
    return [ours for ours, theirs in RUN_STATES.items() if theirs in words] or [each.upper() for each in words]


def task_states(states: Iterable[Any]) -> list[str]:
    return ["NONE" if state in (None, "null") else word(state).upper() for state in states]


def task_state(instance: Json) -> str | None:
    return None if instance["state"] == "NONE" else instance["state"].lower()


def run_type(run: Json, by_dataset: str) -> str:
    return {"SCHEDULED": "scheduled", "BACKFILL": "backfill", "DATASET": by_dataset}.get(run["kind"], "manual")
