"""Turns datasets and assets into Freshet's datasets."""

from __future__ import annotations

from typing import Any

from .aliases import alias_uri
from .installed import version
from .notes import Notes


def uri(asset: Any, notes: Notes, task: Any = None) -> str | None:
    found = version.uri_of(asset)
    if getattr(asset, "watchers", None):
        notes.fix(f"the watchers of asset {asset.name!r} do not run: report its updates to Freshet's API, or add a DAG with a sensor")
    if found is None:
        notes.differs(f"an inlet or outlet of type {type(asset).__name__} is no dataset, and was left out", task)
    elif found.startswith(alias_uri("")):
        notes.differs(
            f"alias {asset.name!r} became the dataset {found}, which every success of a producer updates; "
            "what is added to it is not updated unless you list it in outlets",
            task,
        )
    return found


def uris(assets: list[Any], notes: Notes, task: Any) -> list[str]:
    return list(dict.fromkeys(filter(None, (uri(asset, notes, task) for asset in assets or []))))


def condition(node: Any, notes: Notes) -> Any:
    if not isinstance(node, list) and version.uri_of(node):
        return uri(node, notes)
    parts = [condition(part, notes) for part in (node if isinstance(node, list) else node.objects)]
    return parts[0] if len(parts) == 1 else {"any" if isinstance(node, version.AnyOf) else "all": parts}
