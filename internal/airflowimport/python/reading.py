"""The converter's jobs: to find a folder's DAG files, and to turn one of them into documents. converter.go has the types."""

from __future__ import annotations

import faulthandler
import json
import os
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import Any, NoReturn

from airflow.configuration import conf

from . import secrets
from .channel import Channel, Json
from .document import document
from .inputs import Inputs
from .installed import version
from .notes import Notes
from .parent import STOP, TIMED_OUT
from .settings import Settings


def run(channel: Channel, work: Json) -> Json:
    settings = Settings(**work["request"])
    version.connect(channel)
    inputs = Inputs()
    if not work["file"]:
        return {"answer": discover(settings, inputs)}
    secrets.learn_environment(channel)
    faulthandler.register(STOP, chain=True)  # which says where a file had got to that would not end
    sys.path.append(settings.folder)  # as loading would, which is then no mark of the first file's
    origins, file = note_origins(), work["file"]
    while file:
        before = channel.asked, process_state()
        answer = convert(file, settings, origins)
        answer.update(inputs=inputs.paths(with_import_folders=bool(answer["errors"])), outside=inputs.outside)
        # A fork costs several times what a plain file does, so one that has left no mark hands its process on to the next.
        if answer["errors"] or not inputs.is_plain(file) or before != (channel.asked, process_state()) or not inputs.unload():
            return {"answer": answer}
        inputs.reset()
        file = channel.ask("next", answer)
    return {"answer": None}


def process_state() -> Any:
    return dict(os.environb), list(sys.path), len(sys.meta_path), os.getcwd(), threading.active_count()


def discover(settings: Settings, inputs: Inputs) -> Json:
    os.stat(settings.path)  # Airflow lists a missing folder as empty
    files = version.find_files(settings.path)

    def matters(path: str) -> bool:
        hidden = any(part.startswith(".") or part == "__pycache__" for part in Path(os.path.relpath(path, settings.folder)).parts)
        return path.endswith(".airflowignore") or not hidden and (path.endswith((".py", ".zip")) or os.path.isdir(path))

    return {
        "files": sorted(map(str, files)),
        "inputs": [settings.path, *inputs.settings, *filter(matters, inputs.opened)],
        "ignoreRegexp": (conf.get("core", "dag_ignore_file_syntax", fallback=None) or version.IGNORE_SYNTAX) == "regexp",
        "timeout": conf.getfloat("core", "dagbag_import_timeout"),
    }


def convert(file: str, settings: Settings, origins: dict[int, str]) -> Json:
    signal.signal(TIMED_OUT, time_out)
    try:
        check_reachable(file, settings.folder)
        found, errors = version.load(file, Path(settings.folder))
    except BaseException as error:  # Airflow lets an exit or its own timeout through
        found, errors = {}, [explain(error, file)]
    signal.signal(TIMED_OUT, time_out)
    dags, assets = [], {}
    for name, dag in sorted(found.items()):
        notes = Notes()
        try:
            assets.update({asset.name: asset.uri for asset in version.named_assets(dag)})
            edges = {task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks}
            converted = {"name": name, "document": document(dag, file, settings, notes), "edges": edges, "notes": notes.listed()}
            converted["origin"] = origins.get(id(dag))
            json.dumps(converted, allow_nan=False)
            dags.append(converted)
        except Exception as error:
            errors.append(f"DAG {name!r} could not be read: {explain(error, file)}")
    return {"dags": dags, "assets": assets, "errors": [secrets.hide(error.strip()) for error in errors]}


def check_reachable(file: str, folder: str) -> None:
    """To Airflow a file that it cannot reach has no DAGs, which is true only of one that has been deleted from the folder."""
    try:
        os.stat(file)
    except FileNotFoundError:
        os.stat(folder)


def note_origins() -> dict[int, str]:
    """Returns, by their id(), the module that was loading when each DAG was made. Airflow gives a file those of its imports too."""
    origins: dict[int, str] = {}

    def make(kind: type, *_: Any, **__: Any) -> Any:
        dag = object.__new__(kind)
        frames = (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe()))
        origins[id(dag)] = next((code.co_filename for code in frames if code.co_name == "<module>"), "")
        return dag

    version.DAG.__new__ = make  # and not __init__, which takes the DAG's folder from its caller
    return origins


def explain(error: BaseException, file: str) -> str:
    """Returns a traceback that starts in the DAG file, if it went through it."""
    start = error.__traceback__
    while start.tb_next and not start.tb_frame.f_code.co_filename.startswith(file):
        start = start.tb_next
    return "".join(traceback.format_exception(type(error), error, start))


def time_out(*_: Any) -> NoReturn:
    raise TimeoutError("the file took too long to load")
