"""The warm parent of python tasks: imports modules once, and gives each fork the start and the end of a new interpreter."""

from __future__ import annotations

import atexit
import gc
import importlib
import os
import stat
import sys
import threading
from collections.abc import Iterator
from signal import SIGKILL

from . import forkserver, freshet, keeper, shim

# None of these reads a variable that a try may set, or makes a value that two tries must not share, as it is imported.
# multiprocessing is left out because it does: its key. Python itself seeds random anew in each fork.
STANDARD = """
    asyncio base64 collections concurrent.futures contextlib csv dataclasses datetime decimal enum functools hashlib
    inspect json logging pathlib random re shutil subprocess tempfile traceback typing urllib.parse uuid zoneinfo
""".split()


def main(*requested: str) -> None:
    for name in STANDARD:
        try:
            importlib.import_module(name)
        except ImportError:
            pass  # this Python is older, or was built without it
    for name in requested:
        importlib.import_module(name)
    refuse_shared_state()
    sys.path_importer_cache.clear()  # it remembers which folders are missing, and what the others hold
    preloaded = set(sys.modules)

    answers, requests = forkserver.serve(SIGKILL, sources())

    if "numpy.random" in preloaded:
        sys.modules["numpy.random"].seed()
    try:
        shim.main(answers, requests, freshet)
        code = 0
    except SystemExit as ending:
        if not isinstance(ending.code, int):
            raise
        code = ending.code
    loaded = set(sys.modules) - preloaded
    if threading.active_count() == 1 and own_files() == {answers, requests} and not has_native_code(loaded):
        exit_early(code, loaded)
    sys.exit(code)


def refuse_shared_state() -> None:
    """Exits if an import left what forks would share or lack. The runner then starts a new interpreter for each try."""
    if threading.active_count() > 1:
        sys.exit("an import started a thread, which a fork would lack")
    if own_files():
        sys.exit("an import left a file or a connection open, which all tries would share")


def own_files() -> set[int]:
    """Returns the descriptors of the files, pipes and sockets that Python code has opened."""
    found = set()
    for descriptor in map(int, os.listdir("/dev/fd")):
        try:
            kind = stat.S_IFMT(os.fstat(descriptor).st_mode)
            if kind in (stat.S_IFREG, stat.S_IFIFO, stat.S_IFSOCK) and not os.get_inheritable(descriptor):
                found.add(descriptor)
        except OSError:
            pass  # that of the listing itself
    return found


def sources() -> Iterator[str]:
    """Yields the paths in which a change would make a new interpreter differ from this one.

    Installing or removing a package changes its folder on sys.path. The standard library changes only with its folder or
    the interpreter, so its own files are left out.
    """
    yield from (sys.executable, os.path.join(sys.prefix, "pyvenv.cfg"))
    user_site = getattr(sys.modules.get("site"), "USER_SITE", None)  # on sys.path only once it exists
    for folder in filter(None, [*sys.path, user_site]):
        yield folder
        if folder.endswith("-packages") and os.path.isdir(folder):
            yield from (os.path.join(folder, name) for name in os.listdir(folder) if name.endswith(".pth"))
    standard = os.path.dirname(os.__file__) + os.sep
    for module in list(sys.modules.values()):
        file = file_of(module)
        if os.path.isabs(file) and (not file.startswith(standard) or "-packages" in file):
            yield file


def file_of(module: object) -> str:
    """Returns a module's file, or "". Asking the module itself would make a lazy one load."""
    file = object.__getattribute__(module, "__dict__").get("__file__") if issubclass(type(module), type(sys)) else None
    return file if isinstance(file, str) else ""


def has_native_code(modules: set[str]) -> bool:
    """Reports whether any is an extension that did not come with Python, which may have work to do at exit."""
    files = (file_of(sys.modules[name]) for name in modules)
    return any(file.endswith(".so") and "lib-dynload" not in file for file in files)


def exit_early(code: int, loaded: set[str]) -> None:
    """Does what a task with no thread or open file can notice of the interpreter's shutdown.

    The real one would also take the preloaded modules apart, and so copy nearly all the parent's memory.
    """
    threading._shutdown()
    atexit._run_exitfuncs()
    for name in loaded:
        sys.modules.pop(name, None)
    gc.collect()
    for stream in sys.stdout, sys.stderr:
        try:
            stream.flush()
        except (AttributeError, OSError, ValueError):
            pass  # the task closed it, or set it to None
    keeper.LIBC.fflush(None)
    os._exit(code & 0xFF)
