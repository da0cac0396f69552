"""Checks that the interpreter will do, and loads Airflow once. Then it forks for each job that the runner sends."""

from __future__ import annotations

import importlib.metadata
import os
import sys
from typing import NoReturn

MAJOR_VERSIONS = 2, 3


def refuse(reason: str) -> NoReturn:
    print(reason, file=sys.stderr)
    sys.exit(os.EX_CONFIG)


def installed_version() -> str:
    for distribution in "apache-airflow-core", "apache-airflow":  # Airflow 2 has only the second
        try:
            return importlib.metadata.version(distribution)
        except importlib.metadata.PackageNotFoundError:
            continue
    refuse(f"{sys.executable} has no Airflow: give the path of a python that has Airflow 2 or 3 installed")


def major_version() -> int:
    return int(installed_version().partition(".")[0])


def main(job: str) -> None:
    """job names the module whose run() does each job."""
    if sys.version_info < (3, 9):
        refuse(f"{sys.executable} is Python {sys.version.split()[0]}, and Freshet needs 3.9 or later")
    if major_version() not in MAJOR_VERSIONS:
        refuse(f"{sys.executable} has Airflow {installed_version()}, and Freshet runs Airflow 2 and 3")
    # Airflow's commands run in an activated environment, so its tasks find the programs that are installed beside it.
    programs, path = os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)
    if programs not in path.split(os.pathsep) or sys.prefix != sys.base_prefix:
        os.environ["PATH"] = programs + os.pathsep + path
    os.environ.setdefault("AIRFLOW__LOGGING__COLORED_CONSOLE_LOG", "False")
    try:
        parent = importlib.import_module(".parent", __package__)
        run = importlib.import_module(f".{job}", __package__).run
    except ImportError as error:
        refuse(f"Airflow {installed_version()} at {sys.executable} lacks something that Freshet needs: {error}")
    parent.serve(run)
