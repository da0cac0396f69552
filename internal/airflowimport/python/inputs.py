"""Notes what a job reads, so that it can be done again when any of that changes."""

from __future__ import annotations

import dis
import os
import re
import sys
from importlib.util import source_from_cache
from types import CodeType
from typing import Any

from .parent import is_library, settings_files

LISTINGS = {"os.listdir", "os.scandir"}
OUTSIDE = {"socket.connect", "subprocess.Popen", "os.system", "sqlite3.connect"}
BYTECODE = re.compile(r"/__pycache__/[^./]+\.[^./]+\.pyc$")
RESTLESS = "/proc/", "/sys/", "/dev/"
# The ways in which code may change Airflow, or Python, for the files that load after it.
STORES = {dis.opmap["STORE_ATTR"], dis.opmap["DELETE_ATTR"]}
MEDDLING = {"setattr", "delattr", "vars", "__dict__", "exec", "eval", "sys", "patch", "conf", "settings", "DagContext", "__enter__", "locale"}


class Inputs:
    def __init__(self) -> None:
        self.settings = settings_files()
        self.reset()
        sys.addaudithook(self.hear)

    def reset(self) -> None:
        self.opened: set[str] = set()  # files and folders, whether or not they exist
        self.written: set[str] = set()
        self.searched: set[str] = set()  # the folders in which imports were looked for
        self.outside = False  # it has read something that cannot be watched
        self.modules: dict[str, CodeType] = {}  # that were run, by file
        for folder in list(sys.path_importer_cache):  # or an import would not list the folders that the parent has
            if not is_library(os.path.join(folder, "")):
                del sys.path_importer_cache[folder]

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in OUTSIDE:
            self.outside = True
        elif event == "exec":
            self.modules[arguments[0].co_filename] = arguments[0]
        elif (event == "open" or event in LISTINGS) and isinstance(arguments[0], (str, bytes, os.PathLike)):
            path = os.path.abspath(os.fsdecode(arguments[0]))
            if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR):
                self.written.add(path)
            elif event in LISTINGS and sys._getframe(1).f_code.co_filename.startswith("<frozen importlib"):
                self.searched.add(path)
            else:
                self.opened.add(path)

    def paths(self, with_import_folders: bool) -> list[str]:
        """Any new file changes a folder that imports search, so those count only for a file that may be waiting for one."""
        seen = self.opened - self.written | (self.searched if with_import_folders else set())
        files = (source_from_cache(path) if BYTECODE.search(path) else path for path in seen)  # an import tries the bytecode first
        own = {path for path in files if not is_library(path) and not path.startswith(RESTLESS)}
        return sorted({*own, *self.settings})

    def is_alone(self, file: str) -> bool:
        """Reports whether a file has read nothing but itself and libraries, and has no code that could change those."""
        reads_more = self.outside or self.written or set(self.paths(with_import_folders=False)) - {file, *self.settings}
        return not reads_more and file in self.modules and not meddles(self.modules[file])


def meddles(code: CodeType) -> bool:
    if not STORES.isdisjoint(code.co_code[::2]) or not MEDDLING.isdisjoint(code.co_names):
        return True
    return any(meddles(inner) for inner in code.co_consts if isinstance(inner, CodeType))
