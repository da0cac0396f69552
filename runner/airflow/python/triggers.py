"""Does the triggerer's job for one deferred task. A deferral and an event are plain JSON, so that they can leave the process."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import traceback
from datetime import datetime, timedelta
from typing import Any

import pendulum

from .channel import Json
from .history import moment, word
from .installed import version

CLOCK_TRIGGER = "triggers.temporal.DateTimeTrigger"
FAIL = "__fail__"  # the method name and the error that BaseOperator.resume_execution knows
TIMEOUT = "Trigger timeout"


def describe(trigger: str, arguments: Json, method: str, kwargs: Json | None, timeout: timedelta | None, ti: Any) -> Json:
    limits = [pendulum.now("UTC") + timeout] if timeout is not None else []
    if ti.task.execution_timeout:
        limits.append(ti.start_date + ti.task.execution_timeout)
    return {
        "trigger": trigger,
        "trigger_kwargs": version.serialize(arguments or {}),
        "method": method,
        "kwargs": version.serialize(kwargs or {}),
        "deadline": min(limits).isoformat() if limits else None,
    }


def watches_clock(deferral: Json) -> bool:
    return deferral["trigger"].startswith("airflow.") and deferral["trigger"].endswith(CLOCK_TRIGGER)


def wake_time(deferral: Json) -> datetime | None:
    """Returns when to go on, for a trigger that only watches the clock and has long enough left to give up the slot."""
    if not watches_clock(deferral):
        return None
    wake = version.deserialize(deferral["trigger_kwargs"])["moment"]
    if deferral["deadline"]:
        wake = min(wake, moment(deferral["deadline"]))
    return wake if wake > pendulum.now("UTC") + timedelta(seconds=1) else None


def wait(deferral: Json, ti: Any) -> Json:
    """Returns either the method and kwargs to resume the task with, or the state and xcoms that the trigger ended it with."""
    try:
        module, _, name = deferral["trigger"].rpartition(".")
        trigger = getattr(importlib.import_module(module), name)(**version.deserialize(deferral["trigger_kwargs"]))
        trigger.task_instance = ti
        event = asyncio.run(first_event(trigger, deferral["deadline"]))
    except Exception:
        traceback.print_exc()
        return failed("Trigger failure", traceback=traceback.format_exc().splitlines())
    if event is None:
        return failed(TIMEOUT)
    if state := getattr(event, "task_instance_state", None):
        return {"state": word(state), "xcoms": version.serialize(event.xcoms or {})}
    return {"method": deferral["method"], "kwargs": version.serialize({**version.deserialize(deferral["kwargs"]), "event": event.payload})}


def failed(error: str, **more: Any) -> Json:
    return {"method": FAIL, "kwargs": version.serialize({"error": error, **more})}


async def first_event(trigger: Any, deadline: str | None) -> Any:
    """Returns None if the deadline comes first."""

    async def run() -> Any:
        await version.prepare_trigger()
        async for event in trigger.run():
            return event
        raise RuntimeError("the trigger ended without an event")

    running = asyncio.ensure_future(run())
    try:
        seconds = (moment(deadline) - pendulum.now("UTC")).total_seconds() if deadline else None
        done, _ = await asyncio.wait([running], timeout=seconds)
        return running.result() if done else None
    finally:
        running.cancel()
        await asyncio.wait([running])
        with contextlib.suppress(Exception):
            await trigger.cleanup()
