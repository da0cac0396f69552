"""The job of the airflow action."""

from __future__ import annotations

import importlib
import traceback

from airflow.exceptions import AirflowTaskTimeout

from .attempt import failure
from .channel import Channel, Json
from .installed import version

Attempt = importlib.import_module(".attempt", version.__name__).VersionAttempt


def run(channel: Channel, work: Json) -> Json:
    try:
        return Attempt(channel, work).run()
    except (Exception, AirflowTaskTimeout) as error:
        traceback.print_exc()
        return failure(error)
