"""Translates between Airflow's asset events and Freshet's dataset updates."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Iterator
from typing import Any

from airflow.sdk import DAG, Asset

from .conventions import ASSET_URIS, alias_uri, assets_of

Json = dict[str, Any]


def same(uri: str, other: str) -> bool:
    return uri.rstrip("/") == other.rstrip("/")  # Airflow gives a URI with no path a final slash


def find(dag: DAG | None, name: str | None = None, uri: str | None = None) -> Json:
    """Describes an asset. Freshet keeps no names, so one that the DAG neither defines nor names is named by its URI."""
    named = (Asset(name=key, uri=value) for key, value in json.loads(os.environ.get(ASSET_URIS, "{}")).items())
    known = itertools.chain(assets_of(dag) if dag else (), named)
    found = next((asset for asset in known if (same(asset.uri, uri) if uri else asset.name == name)), None)
    asset = Asset(name=name or uri, uri=uri or name) if found is None else found
    return {"name": asset.name, "uri": asset.uri, "group": asset.group, "extra": asset.extra}


def details(outlet_events: list[Json]) -> dict[str, Json]:
    """Returns the details of each outlet's update. An alias's list the assets that were added to it."""
    by_uri: dict[str, Json] = {}
    for event in outlet_events:
        key = event["dest_asset_key"]
        if alias := event.get("source_alias_name"):
            by_uri.setdefault(alias_uri(alias), {"assets": []})["assets"].append({**key, "extra": event["extra"]})
        elif event["extra"]:
            by_uri[key["uri"]] = event["extra"]
    return by_uri


def events(dag: DAG | None, updates: list[Json]) -> Iterator[tuple[Json, Json, list[str]]]:
    """Yields the fields of each event, its asset, and the aliases that it came through."""
    for update in updates:
        extra = update.get("details") or {}
        source = {
            "timestamp": update["at"],
            "source_dag_id": update["dagName"] or None,
            "source_run_id": update["runName"] or None,
            "source_task_id": update["taskName"] or None,
            "source_map_index": -1,
        }
        alias = update["uri"].removeprefix(alias_uri(""))
        if alias == update["uri"]:
            yield {**source, "extra": extra}, find(dag, uri=update["uri"]), []
            continue
        for added in extra.get("assets", []):
            yield {**source, "extra": added["extra"]}, find(dag, added["name"], added["uri"]), [alias]


def consumed(dag: DAG, updates: list[Json]) -> Iterator[Json]:
    for event, asset, aliases in events(dag, updates):
        del asset["group"]
        yield {**event, "asset": asset, "source_aliases": [{"name": name} for name in aliases]}


def history(dag: DAG | None, updates: list[Json]) -> Iterator[Json]:
    for number, (event, asset, _) in enumerate(events(dag, updates), start=1):
        yield {**event, "id": number, "asset": asset, "created_dagruns": []}
