"""Translates between Airflow's asset events and Freshet's dataset updates."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Iterator
from typing import Any

from airflow.sdk import Asset

from .. import aliases
from ..channel import Channel, Json
from . import named_assets


def find(dag: Any, name: str | None = None, uri: str | None = None) -> Json:
    """Describes an asset. Freshet keeps no names, so one that the DAG neither defines nor names is named by its URI."""
    named = (Asset(name=key, uri=value) for key, value in json.loads(os.environ.get(aliases.ASSET_URIS, "{}")).items())
    known = itertools.chain(named_assets(dag) if dag else (), named)
    found = next((asset for asset in known if (aliases.same(asset.uri, uri) if uri else asset.name == name)), None)
    asset = Asset(name=name or uri, uri=uri or name) if found is None else found
    return {"name": asset.name, "uri": asset.uri, "group": asset.group, "extra": asset.extra}


def details(outlet_events: list[Json]) -> dict[str, Json]:
    """Returns the details of each outlet's update."""
    by_uri: dict[str, Json] = {}
    for event in outlet_events:
        key = event["dest_asset_key"]
        if alias := event.get("source_alias_name"):
            aliases.add_to_alias(by_uri, alias, {**key, "extra": event["extra"]})
        elif event["extra"]:
            by_uri[key["uri"]] = event["extra"]
    return by_uri


def events(dag: Any, updates: list[Json]) -> Iterator[tuple[Json, Json, str | None]]:
    """Yields the fields of each event, its asset, and the alias that it came through."""
    for update in updates:
        source = {
            "timestamp": update["at"],
            "source_dag_id": update["dagName"] or None,
            "source_run_id": update["runName"] or None,
            "source_task_id": update["taskName"] or None,
            "source_map_index": -1,
        }
        for asset, alias in aliases.events(update):
            yield {**source, "extra": asset["extra"]}, find(dag, asset["name"], asset["uri"]), alias


def consumed(channel: Channel, dag: Any, updates: list[Json]) -> Iterator[Json]:
    for event, asset, alias in events(dag, aliases.as_written(channel, updates, [asset.uri for asset in named_assets(dag)])):
        del asset["group"]
        yield {**event, "asset": asset, "source_aliases": [{"name": alias}] if alias else []}


def history(dag: Any, updates: list[Json]) -> Iterator[Json]:
    for number, (event, asset, _) in enumerate(events(dag, updates), start=1):
        yield {**event, "id": number, "asset": asset, "created_dagruns": []}
