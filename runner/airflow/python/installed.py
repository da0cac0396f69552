"""The one way to what differs between Airflow's major versions. The packages airflow2 and airflow3 offer the same names."""

from __future__ import annotations

import importlib
from typing import Any

from .entry import major_version

version: Any = importlib.import_module(f".airflow{major_version()}", __package__)
