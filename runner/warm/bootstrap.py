"""Runs the package whose sources arrive on standard input. It imports little, since every start waits for it."""

from __future__ import annotations

import sys

sys.path[:] = filter(None, sys.path)  # -c lets files in the working folder hide real modules

import importlib.util
import json
from importlib.machinery import ModuleSpec, SourceFileLoader

PACKAGE, ENTRY, SOURCES = json.load(sys.stdin)
FILES = {f"{PACKAGE}/{name}.py": text for name, text in {"__init__": "", **SOURCES}.items()}


class Loader(SourceFileLoader):
    def get_data(self, path: str) -> bytes:
        return FILES[path].encode()

    def path_stats(self, path: str) -> dict[str, int]:
        raise OSError  # so that no bytecode is looked for or written


class Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        is_package = f"{stem}/__init__.py" in FILES
        file = f"{stem}/__init__.py" if is_package else f"{stem}.py"
        if file not in FILES:
            return None
        spec = ModuleSpec(name, Loader(name, file), origin=file, is_package=is_package)
        spec.has_location = True
        return spec


sys.meta_path.append(Finder())
importlib.import_module(f"{PACKAGE}.{ENTRY}").main(*sys.argv[1:])
