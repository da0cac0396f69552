"""Notes what a job reads, so that it can be done again when any of that changes."""

from __future__ import annotations

import os
import re
import sys
from importlib.util import source_from_cache
from typing import Any

from .parent import is_library, settings_files

LISTINGS = {"os.listdir", "os.scandir"}
OUTSIDE = {"socket.connect", "subprocess.Popen", "os.system", "sqlite3.connect"}
BYTECODE = re.compile(r"/__pycache__/[^./]+\.[^./]+\.pyc$")
RESTLESS = "/proc/", "/sys/", "/dev/"


class Inputs:
    def __init__(self) -> None:
        self.settings = settings_files()
        self.opened: set[str] = set()  # files and folders, whether or not they exist
        self.written: set[str] = set()
        self.searched: set[str] = set()  # the folders in which imports were looked for
        self.outside = False  # it has read something that cannot be watched
        sys.addaudithook(self.hear)
        for folder in list(sys.path_importer_cache):  # or an import would not list the folders that the parent has
            if not is_library(os.path.join(folder, "")):
                del sys.path_importer_cache[folder]

    def hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event in OUTSIDE:
            self.outside = True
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
