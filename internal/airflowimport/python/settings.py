"""What the command line chose, and the small conversions that every part of a document needs."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from .channel import Json


@dataclass(frozen=True)
class Settings:
    """The request type in converter.go."""

    path: str  # the folder, or the one file, in which to find DAG files
    folder: str  # that they import from
    interpreter: str
    env: dict[str, str]  # for every task
    cwd: str
    live: bool  # the document is made again whenever the file changes
    track_only: bool
    start_paused: bool  # every new DAG does, even where Airflow's would not


def duration(value: timedelta | float | None) -> str | None:
    if value is None:
        return None
    left = round((value.total_seconds() if isinstance(value, timedelta) else value) * 1000)
    sign, left, text = "-" * (left < 0), abs(left), ""
    for unit, length in ("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1):
        count, left = divmod(left, length)
        text += f"{count}{unit}" if count else ""
    return sign + (text or "0s")


def unless(default: Any, value: Any) -> Any:
    return None if value == default else value


def in_order(axes: Json) -> list[Json]:
    """Writes expand as a list, whose order no reader of JSON can lose."""
    return [{"name": name, **(axis if isinstance(axis, dict) else {"values": axis})} for name, axis in axes.items()]


def given(**fields: Any) -> Json:
    """Leaves out what is None or empty."""
    return {key: value for key, value in fields.items() if value is not None and value not in ("", [], {})}
