"""Translates between Airflow's dataset events and Freshet's dataset updates."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from airflow.models.dagrun import DagRun
from airflow.models.dataset import DatasetEvent, DatasetModel
from sqlalchemy.orm.attributes import set_committed_value

from .. import aliases, history
from ..channel import Channel, Json
from . import Alias, uri_of


def details(task: Any, outlet_events: Any) -> dict[str, Json]:
    """Returns the details of each outlet's update."""
    by_uri: dict[str, Json] = {}
    for outlet in task.outlets or []:
        if isinstance(outlet, Alias):
            accessor = outlet_events[outlet]
            for event in filter(None, getattr(accessor, "dataset_alias_events", None) or [getattr(accessor, "dataset_alias_event", None)]):
                uri = event["dest_dataset_uri"]
                aliases.add_to_alias(by_uri, outlet.name, {"name": uri, "uri": uri, "extra": event.get("extra", accessor.extra)})
        elif uri_of(outlet) and outlet_events[outlet].extra:
            by_uri[outlet.uri] = outlet_events[outlet].extra
    return by_uri


def events(updates: list[Json]) -> Iterator[Any]:
    """Yields Airflow's own objects, which belong to no session."""
    runs: dict[tuple[str, str], Any] = {}
    for dag in {update["dagName"] for update in updates} - {""}:
        names = sorted({update["runName"] for update in updates if update["dagName"] == dag})
        for start in range(0, len(names), 1000):
            runs.update({(dag, run.run_id): run for run in DagRun.find(dag_id=dag, run_id=names[start : start + 1000])})
    for update in updates:
        source = {f"source_{name}_id": update[f"{name}Name"] or None for name in ("dag", "run", "task")}
        for dataset, _ in aliases.events(update):
            event = DatasetEvent(extra=dataset["extra"], timestamp=history.moment(update["at"]), source_map_index=-1, **source)
            set_committed_value(event, "dataset", DatasetModel(uri=dataset["uri"]))
            set_committed_value(event, "source_dag_run", runs.get((update["dagName"], update["runName"])))
            yield event


def by_uri(channel: Channel, dag: Any, updates: list[Json]) -> dict[str, list[Any]]:
    condition = getattr(dag.timetable, "dataset_condition", None) or getattr(dag, "dataset_triggers", None) or []
    uris = [uri for uri, _ in condition.iter_datasets()] if hasattr(condition, "iter_datasets") else [dataset.uri for dataset in condition]
    grouped = defaultdict(list)
    for event in events(aliases.as_written(channel, updates, uris)):
        grouped[event.dataset.uri].append(event)
    return grouped


class InletEvents(Mapping):
    """All the events of each of a task's inlets, read when they are first asked for."""

    def __init__(self, channel: Channel, inlets: list[Any]) -> None:
        self.inlets = inlets
        self.read = functools.cache(lambda uri: list(events(history.ask(channel, "UPDATES", dataset=uri)["updates"])))

    def __getitem__(self, key: Any) -> list[Any]:
        inlet = self.inlets[key] if isinstance(key, int) else key
        return self.read(uri_of(inlet) or inlet)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.inlets)

    def __len__(self) -> int:
        return len(self.inlets)
