"""Calls one function for a try, on Python 3.8 or later with the standard library alone.

The runner speaks lines of JSON: this process writes a request to one pipe and reads the answer from another.
The first answer, sent unasked, is the call to make. It runs as a new interpreter's script, or in a fork of parent.py.
"""

from __future__ import annotations

import _thread
import importlib.util
import json
import os
import signal
import sys
from types import FunctionType, ModuleType

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from typing import Any, Callable

SKIP, FAIL = 99, 100
DATES = ("logical_date", "data_interval_start", "data_interval_end", "execution_date")


def plain(value: Any) -> Any:
    """Returns what stands in JSON for a value that JSON has no type for."""
    kinds = {kind.__name__ for kind in type(value).__mro__}
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if "Enum" in kinds:
        return value.value
    if kinds & {"Decimal", "UUID", "PurePath"}:
        return str(value)
    if kinds & {"set", "frozenset", "range", "generator", "dict_keys", "dict_values"}:
        return list(value)
    if hasattr(value, "__dataclass_fields__"):
        return {name: getattr(value, name) for name in value.__dataclass_fields__}
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers
        return value.tolist()
    raise TypeError(f"an XCom must be JSON, and a {type(value).__name__} is not: store it elsewhere and return where")


class Runner:
    def connect(self, answers: int, requests: int) -> None:
        os.set_inheritable(answers, False)
        os.set_inheritable(requests, False)
        self.answers, self.requests = open(answers, "rb"), open(requests, "wb")
        self.lock = _thread.allocate_lock()
        self.pid = os.getpid()

    def ask(self, op: str, **fields: Any) -> Any:
        if os.getpid() != self.pid:
            raise RuntimeError("only the task's own process can use XComs, variables and connections")
        line = json.dumps({"op": op, **fields}, default=plain, allow_nan=False, ensure_ascii=False, separators=(",", ":"))
        with self.lock:
            self.requests.write(line.encode(errors="replace") + b"\n")
            self.requests.flush()
            answer = json.loads(self.answers.readline())
        if answer.get("error"):
            raise RuntimeError(answer["error"])
        return answer["value"]


class OutletEvents(dict):
    def __missing__(self, uri: str) -> Any:
        from types import SimpleNamespace

        return self.setdefault(uri, SimpleNamespace(extra={}))


runner = Runner()
outlet_events = OutletEvents()
freshet: Any = None  # the module of freshet.py, once main has it


def build_context(call: dict[str, Any]) -> dict[str, Any]:
    from datetime import datetime

    try:
        from zoneinfo import ZoneInfo

        zone = ZoneInfo(call["timezone"])
    except (ImportError, KeyError, ValueError):  # no zone database: the dates keep their offsets
        zone = None

    def with_dates(values: dict[str, Any]) -> Any:
        fields = freshet.Fields(values)
        for name in DATES:
            if isinstance(fields.get(name), str):
                moment = datetime.fromisoformat(fields[name].replace("Z", "+00:00"))
                fields[name] = moment.astimezone(zone) if zone else moment
        return fields

    context = dict(with_dates(call["context"]))
    for name in ("dag_run", "dag", "task"):
        context[name] = with_dates(context.get(name) or {})
    for name in ("params", "item"):
        if isinstance(context.get(name), dict):
            context[name] = freshet.Fields(context[name])
    context["ti"] = context["task_instance"] = freshet.TaskInstance(with_dates(context.get("ti") or {}))
    return {**context, "var": freshet.var, "conn": freshet.conn, "outlet_events": outlet_events}


def context_arguments(function: Callable[..., Any], call: dict[str, Any]) -> dict[str, Any]:
    """Returns the context names that the signature asks for and the task's own arguments do not fill."""
    if isinstance(function, FunctionType) and not function.__dict__:
        # Most functions can be read without inspect, which is slow to import.
        code = function.__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        taken = set(names[: max(min(len(call["args"]), code.co_argcount), code.co_posonlyargcount)])
        wants_all = bool(code.co_flags & 0x08)  # CO_VARKEYWORDS
    else:
        import inspect

        try:
            parameters = list(inspect.signature(function).parameters.values())
        except ValueError:  # a built-in with no signature
            return {}
        names = tuple(p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
        taken = {p.name for p in parameters[: len(call["args"])] if p.kind is not p.KEYWORD_ONLY}
        wants_all = any(p.kind is p.VAR_KEYWORD for p in parameters)
    taken |= set(call["kwargs"])
    wanted = set(names) - taken
    if not wanted and not wants_all:
        return {}
    context = build_context(call)
    if "context" in wanted:
        context["context"] = dict(context)
    return {name: value for name, value in context.items() if name in wanted or wants_all and name not in taken}


def load(call: dict[str, Any]) -> Callable[..., Any]:
    source = call["source"]
    if source.endswith(".py"):
        name = os.path.basename(source)[: -len(".py")]
        spec = importlib.util.spec_from_file_location(name + "_task" if name in sys.modules else name, source)
        assert spec and spec.loader
        target: Any = importlib.util.module_from_spec(spec)
        sys.modules[spec.name] = target
        spec.loader.exec_module(target)
    else:
        target = importlib.import_module(source)
    for attribute in call["function"].split("."):
        target = getattr(target, attribute)
    return target


def run(call: dict[str, Any]) -> None:
    function = load(call)
    result = function(*call["args"], **call["kwargs"], **context_arguments(function, call))
    if type(result).__name__ == "coroutine":
        import asyncio

        result = asyncio.run(result)
    met = True
    if call["sensor"]:
        met = bool(result)
        result = getattr(result, "xcom_value", result)  # Airflow's PokeReturnValue
    if met and result is not None:
        if call["multipleOutputs"]:
            if not hasattr(result, "items") or not all(isinstance(key, str) for key in result):
                raise TypeError(f"multiple_outputs needs a mapping with text keys, and the function returned a {type(result).__name__}")
            result = dict(result)
            for key, value in result.items():
                runner.ask("push", name=key, value=value)
        runner.ask("push", name="return_value", value=result)
    for uri, event in outlet_events.items():
        runner.ask("detail", name=uri, value=event.extra)
    runner.ask("returned", value=met)


def report(error: Exception) -> int:
    """Tells the log and the runner what was raised, and returns the exit code."""
    kinds = {kind.__name__ for kind in type(error).__mro__}
    if isinstance(error, freshet.Skip) or "AirflowSkipException" in kinds:
        runner.ask("raised", name=str(error))
        return SKIP
    import traceback

    frames = error.__traceback__
    while frames and (frames.tb_frame.f_globals is globals() or "importlib" in frames.tb_frame.f_code.co_filename):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)
    runner.ask("raised", name=f"{type(error).__name__}: {error}"[:100_000])
    return FAIL if isinstance(error, freshet.Fail) or "AirflowFailException" in kinds else 1


def show_logging() -> None:
    """Sends INFO and above to the log, as Airflow does, without importing logging for tasks that never use it."""

    def configure(logging: Any) -> None:
        logging.root.setLevel(logging.INFO)
        logging.lastResort.setLevel(logging.INFO)

    class Finder:
        def find_spec(self, name: str, *_: Any) -> Any:
            if name != "logging":
                return None
            sys.meta_path.remove(self)
            spec: Any = importlib.util.find_spec(name)
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                configure(module)

            spec.loader.exec_module = exec_module
            return spec

    if "logging" in sys.modules:
        configure(sys.modules["logging"])
    else:
        sys.meta_path.insert(0, Finder())


def main(answers: int, requests: int, module: ModuleType) -> None:
    global freshet
    runner.connect(answers, requests)
    call = json.loads(runner.answers.readline())
    if "dir" in call:
        os.chdir(call["dir"])
        os.environ.update(pair.split("=", 1) for pair in call["env"])
    # The task's folders come after the standard library, which a neighbour named token.py must not replace.
    sys.path[:] = [entry for entry in sys.path if entry]
    installed = next((i for i, entry in enumerate(sys.path) if entry.endswith("-packages")), len(sys.path))
    sys.path[installed:installed] = call["folders"]
    sys.argv = [call["source"]]
    sys.modules["freshet"] = freshet = module
    freshet._ask = runner.ask
    show_logging()
    # A stopped try gets to run its finally blocks.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    os.register_at_fork(after_in_child=lambda: signal.signal(signal.SIGTERM, signal.SIG_DFL))
    try:
        run(call)
    except Exception as error:
        sys.exit(report(error))


if __name__ == "__main__":
    given = ModuleType("freshet")  # whose source is the one argument
    exec(compile(sys.argv[1], "<freshet>", "exec"), vars(given))
    main(3, 4, given)
