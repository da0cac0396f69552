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
        self.loaded = set(sys.modules)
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

    def is_plain(self, file: str) -> bool:
        """Reports whether a file has read nothing but libraries and modules, and neither it nor those modules could change a library."""
        read = {file, *self.paths(with_import_folders=False)} - set(self.settings)
        return not self.outside and not self.written and all(path in self.modules and not meddles(self.modules[path]) for path in read)

    def unload(self) -> bool:
        """Forgets the user's modules that a file has imported, so that the next runs them anew. It cannot if a plugin's package holds one."""
        own = {name for name in sys.modules.keys() - self.loaded if is_own(sys.modules[name])}
        if any(name.partition(".")[0] not in own for name in own):
            return False
        for name in own:
            del sys.modules[name]
        return True


def is_own(module: Any) -> bool:
    spec = getattr(module, "__dict__", {}).get("__spec__")  # as a lazy module would answer getattr by importing
    places = spec and ([spec.origin] if spec.has_location else spec.submodule_search_locations)
    return any(not is_library(place) for place in places or ())


def meddles(code: CodeType) -> bool:
    if not STORES.isdisjoint(code.co_code[::2]) or not MEDDLING.isdisjoint(code.co_names):
        return True
    return any(meddles(inner) for inner in code.co_consts if isinstance(inner, CodeType))
