"""Turns a timetable into the keys that say when a DAG runs. An import's cut-over is applied later, in Go."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, tzinfo
from typing import Any

import pendulum
from airflow.timetables.base import TimeRestriction
from dateutil.relativedelta import relativedelta

from . import datasets
from .channel import Json
from .installed import version
from .notes import Notes
from .settings import Settings, duration, given, unless

# Airflow's own timetables, by exact type: a subclass may keep any calendar.
CRON = {"CronTriggerTimetable": "trigger", "CronDataIntervalTimetable": "interval"}
DELTA = {"DeltaTriggerTimetable": "trigger", "DeltaDataIntervalTimetable": "interval"}
UNTIMED = "NullTimetable", "DatasetTriggeredTimetable", "AssetTriggeredTimetable"
MOST_LISTED = 5000


def kind_of(clock: Any) -> str | None:
    return type(clock).__name__ if type(clock).__module__.startswith("airflow.timetables.") else None


def schedule(dag: Any, settings: Settings, notes: Notes) -> Json:
    if getattr(dag, "parent_dag", None):
        return {}  # its SubDagOperator starts it
    clock = version.clock_of(dag)
    keys = given(timezone=unless("UTC", zone_name(getattr(clock, "_timezone", dag.timezone), notes)))
    start = dag.start_date or min((task.start_date for task in dag.tasks if task.start_date), default=None)
    if timing := when(dag, clock, start, settings, notes):
        keys |= given(**timing, start_date=moment(steady(start, clock)), end_date=moment(dag.end_date), catchup=dag.catchup or None)
    if (condition := version.condition_of(dag)) is not None:
        needed = datasets.condition(condition, notes)
        keys |= {"on_datasets": [needed] if isinstance(needed, str) else needed, "match": "batch"}
        if version.DATES_DATASET_RUNS:
            keys["dated_by_update"] = True
    return keys


def when(dag: Any, clock: Any, start: datetime | None, settings: Settings, notes: Notes) -> Json:
    kind = kind_of(clock)
    if kind in UNTIMED:
        return {}
    if kind == "OnceTimetable":
        return {"schedule": "@once"}
    if kind == "ContinuousTimetable":
        notes.fix("@continuous has no equivalent, so no clock starts this DAG: give it a short schedule and max_active_runs=1")
        return {}
    if kind in CRON and re.fullmatch(r"@\w+|\S+(\s+\S+){4}", clock._expression.strip()):
        text = clock._expression
    elif kind in DELTA and (length := fixed_length(clock._delta)):
        text = duration(length)
    else:
        return given(intervals=listed_intervals(dag, clock, start, settings, notes))
    if getattr(clock, "_interval", None):
        notes.differs("Freshet dates each run by its firing; the timetable's interval shifts only the dates that the Airflow tasks see")
    if getattr(clock, "_run_immediately", False):
        notes.differs("run_immediately was left out")
    return {"schedule": text, "schedule_mode": {**CRON, **DELTA}[kind]}


def listed_intervals(dag: Any, clock: Any, start: datetime | None, settings: Settings, notes: Notes) -> list[str]:
    """Asks any other timetable for its intervals. The list's bounds move seldom, since each move is a new version."""
    now = pendulum.now("UTC")
    quarter = now.first_of("quarter").start_of("day")
    horizon = quarter.add(months=18)

    def listing(earliest: datetime) -> list[Any]:
        restriction, found = TimeRestriction(pendulum.instance(earliest), dag.end_date and pendulum.instance(dag.end_date), catchup=True), []
        while len(found) < MOST_LISTED and (not found or found[-1].run_after < horizon):
            last = found[-1].data_interval if found else None
            info = clock.next_dagrun_info(last_automated_data_interval=last, restriction=restriction)
            if info is None or last and info.data_interval.start <= last.start:
                break
            found.append(info)
        return found

    found = listing(steady(start, clock) if moment(start) else quarter.subtract(years=1))
    for recent in quarter.subtract(months=1), now.start_of("day"), now.start_of("hour"):
        if len(found) == MOST_LISTED and found[-1].run_after < now.add(hours=12):
            found = listing(recent)
            if dag.catchup:
                notes.fix(f"its timetable has over {MOST_LISTED} intervals since its start_date, so the early ones are not caught up")
    if found and not settings.live:
        notes.differs(f"its timetable became a list of intervals that ends on {found[-1].run_after:%Y-%m-%d}: import again before then")
    parts = ((*info.data_interval, *[info.run_after] * (info.run_after > info.data_interval.end)) for info in found)
    return ["/".join(pendulum.instance(each).in_timezone("UTC").isoformat().replace("+00:00", "Z") for each in part) for part in parts]


def steady(start: datetime | None, clock: Any) -> datetime | None:
    """Rounds a start_date that was worked out from the present, or the DAG would get a new version each time that it is read."""
    if start is None or not start.microsecond:
        return start
    if kind_of(clock) in CRON:
        return clock._align_to_next(pendulum.instance(start))
    step = kind_of(clock) in DELTA and fixed_length(clock._delta) or timedelta(days=1)
    return pendulum.from_timestamp(start.timestamp() // step.total_seconds() * step.total_seconds())


def fixed_length(delta: timedelta | relativedelta) -> timedelta | None:
    if isinstance(delta, timedelta):
        return delta
    parts = {unit: getattr(delta, unit) for unit in ("days", "hours", "minutes", "seconds", "microseconds")}
    return timedelta(**parts) if delta == relativedelta(**parts) else None


def zone_name(zone: tzinfo, notes: Notes) -> str:
    name = getattr(zone, "key", None) or getattr(zone, "name", None)  # the second is pendulum 2's
    if name and name[0].isalpha():
        return name
    hours, rest = divmod(zone.utcoffset(None) or timedelta(), timedelta(hours=1))
    if rest:
        notes.fix(f"the fixed offset {zone.tzname(None)} is no named time zone, so the DAG is in UTC: give it a named one")
    return "UTC" if rest or not hours else f"Etc/GMT{-hours:+d}"  # these names have the sign reversed


def moment(value: datetime | None) -> str | None:
    """Leaves out the datetime.min and datetime.max that stand for no bound."""
    return value.isoformat() if value and 1900 <= value.year < 9000 else None
