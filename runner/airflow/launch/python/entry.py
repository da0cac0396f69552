"""Checks Airflow's version, then runs the package's main module."""

from __future__ import annotations

import importlib.metadata
import os
import sys
from typing import NoReturn

TESTED = "3.1.8"
OVERRIDE = "AIRFLOW__FRESHET__ALLOW_UNTESTED_VERSION"


def refuse(reason: str) -> NoReturn:
    print(reason, file=sys.stderr)
    sys.exit(os.EX_CONFIG)


def check_version() -> None:
    for distribution in "apache-airflow-core", "apache-airflow":  # Airflow 2 has only the second
        try:
            found = importlib.metadata.version(distribution)
        except importlib.metadata.PackageNotFoundError:
            continue
        if found.partition("+")[0] != TESTED and os.environ.get(OVERRIDE, "").lower() not in ("true", "1"):
            refuse(
                f"{sys.executable} has Airflow {found}, and Freshet is tested only with {TESTED}, whose internals it uses: "
                f"install apache-airflow=={TESTED}, or set {OVERRIDE}=True to try this one"
            )
        return
    refuse(f"{sys.executable} has no Airflow: give the path of a python that has apache-airflow=={TESTED} installed")


def main(*arguments: str) -> None:
    check_version()
    os.environ.setdefault("AIRFLOW__LOGGING__COLORED_CONSOLE_LOG", "False")
    importlib.import_module(".main", __package__).main(*arguments)
