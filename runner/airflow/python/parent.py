"""The warm parent, and the frame around each job that is forked from it."""

from __future__ import annotations

import atexit
import contextlib
import functools
import importlib
import os
import re
import signal
import site
import sys
import sysconfig
import traceback
from collections.abc import Callable
from typing import NoReturn

from . import forkserver
from .channel import Channel, Json
from .installed import version

# Airflow takes SIGTERM for itself, and may let the task carry on after it. stopFor in fork.go sends these.
STOP = signal.SIGUSR1
TIMED_OUT = signal.SIGALRM

AIRFLOW_IMPORT = re.compile(r"^(?:from|import) +(airflow\.[\w.]+)", re.MULTILINE)
LIBRARIES = tuple({os.path.join(path, "") for path in (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))})


def is_library(path: str) -> bool:
    """Reports whether a file belongs to Python or to an installed package, and so changes only with an install."""
    return path.startswith(LIBRARIES)


def own_modules() -> list[str]:
    """Lists the files of the loaded modules that are the user's."""
    files = (getattr(module, "__dict__", {}).get("__file__") for module in list(sys.modules.values()))
    return [file for file in files if isinstance(file, str) and os.path.isabs(file) and not is_library(file)]


@functools.cache
def settings_files() -> list[str]:
    """Lists what a parent has loaded that a user may change: Airflow's settings, plugins, and the set of installed packages."""
    from airflow import configuration, settings

    plugins = [os.path.join(folder, name) for folder, _, names in os.walk(settings.PLUGINS_FOLDER) for name in names if name.endswith(".py")]
    local = os.path.join(settings.AIRFLOW_HOME, "config", "airflow_local_settings.py")
    return sorted({configuration.AIRFLOW_CONFIG, settings.PLUGINS_FOLDER, local, *site.getsitepackages(), *plugins, *own_modules()})


def preload(file: str) -> None:
    """Imports the providers that a DAG file names. The user's own modules load afresh in each job, so edits take effect."""
    with contextlib.suppress(OSError), open(file, errors="replace") as source:
        for module in AIRFLOW_IMPORT.findall(source.read()):
            if not module.startswith("airflow.example_dags"):
                with contextlib.suppress(Exception):  # the job meets the same error, and has a log for it
                    importlib.import_module(module)


def serve(run: Callable[[Channel, Json], Json]) -> NoReturn:
    # Bytecode counts as current if its source has the same size and second, which two quick edits may well have.
    # Writing it would also change the folders that are watched.
    sys.dont_write_bytecode = True
    version.load_plugins()
    sys.dont_write_bytecode = False
    version.warm_up()
    (descriptor,) = forkserver.serve(STOP, watched=settings_files(), prepare=preload)
    sys.dont_write_bytecode = True
    code = 1
    try:
        atexit._clear()  # the parent's
        pid = os.getpid()
        channel = Channel(descriptor)
        work = channel.read()
        os.environ.update(entry.split("=", 1) for entry in work["env"] or [])
        os.chdir(work["dir"])
        ending = run(channel, work)
        if os.getpid() == pid:  # not a fork that the job let return
            atexit._run_exitfuncs()
            sys.stdout.flush()
            channel.ask("end", ending)
            code = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)
