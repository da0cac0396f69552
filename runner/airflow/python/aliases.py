"""How datasets that have no URI of their own stand in documents and in updates."""

from __future__ import annotations

from collections.abc import Iterator

from .channel import Channel, Json

# The variable that holds, as a JSON object, the URIs of the assets that a DAG refers to only by name. draft.go fills it.
ASSET_URIS = "AIRFLOW_ASSET_URIS"
# Starts a name that stands for a URI until every file has been read.
BY_NAME = "\0"


def alias_uri(name: str) -> str:
    """Names the dataset that stands for an alias."""
    return f"airflow-alias://{name}"


def add_to_alias(details: dict[str, Json], alias: str, asset: Json) -> None:
    """Records, among the details of a task's updates, an asset that it added to an alias: its name, uri and extra."""
    details.setdefault(alias_uri(alias), {"assets": []})["assets"].append(asset)


def events(update: Json) -> Iterator[tuple[Json, str | None]]:
    """Yields each asset that an update is about, as add_to_alias takes it, and the alias that it came through."""
    extra, alias = update.get("details") or {}, update["uri"].removeprefix(alias_uri(""))
    if alias == update["uri"]:
        yield {"name": None, "uri": update["uri"], "extra": extra}, None
    else:
        yield from ((asset, alias) for asset in extra.get("assets", []))


def as_written(channel: Channel, updates: list[Json], uris: list[str]) -> list[Json]:
    """Gives updates the URIs that a DAG has for their datasets, where Freshet folds their case or drops a port."""
    written = dict(zip(channel.ask("spell", uris), uris)) if updates and uris else {}
    return [{**update, "uri": written.get(update["uri"], update["uri"])} for update in updates]


def same(uri: str, other: str) -> bool:
    return uri.rstrip("/") == other.rstrip("/")  # Airflow gives a URI with no path a final slash
