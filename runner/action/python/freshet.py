"""What a Python task can ask of Freshet. It needs Python 3.8 or later, and nothing but the standard library.

A task gets this module from its runner. For editors, type checkers and unit tests, `freshet module > freshet.py` writes a copy,
and `fake` stands in for the runner.
"""

from __future__ import annotations

import json

TYPE_CHECKING = False  # typing is slow to import
if TYPE_CHECKING:
    from datetime import datetime
    from typing import Any, Callable, Mapping, Sequence

__all__ = ["Connection", "Fail", "Skip", "TaskInstance", "add_details", "conn", "connection", "fake", "var", "variable"]

_REQUIRED: Any = object()


class Skip(Exception):
    """Raise it to end the task as skipped."""

    __module__ = "freshet"


class Fail(Exception):
    """Raise it to fail the task with no retry."""

    __module__ = "freshet"


def _no_runner(op: str, **fields: Any) -> Any:
    raise RuntimeError("no Freshet task is running: in a unit test, call this inside `with freshet.fake(...)`")


_ask: Callable[..., Any] = _no_runner  # the runner's end, or a fake's


class Fields(dict):  # type: ignore[type-arg]  # Python 3.8 cannot subscript it
    """A mapping whose keys are also attributes, as in templates."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Connection(Fields):
    """How to reach an outside system, under Airflow's names."""

    conn_id: str
    conn_type: str
    host: str
    port: int | None
    login: str
    password: str
    schema: str
    extra: str
    extra_dejson: dict[str, Any]

    def get_uri(self) -> str:
        return str(self["uri"])


class TaskInstance(Fields):
    """What a function gets as its parameter `ti`."""

    dag_id: str
    task_id: str
    run_id: str
    logical_date: datetime
    try_number: int
    map_index: int

    def xcom_push(self, key: str, value: Any) -> None:
        _ask("push", name=key, value=value)

    def xcom_pull(
        self,
        task_ids: str | Sequence[str] | None = None,
        dag_id: str | None = None,
        key: str = "return_value",
        include_prior_dates: bool = False,
        *,
        map_indexes: int | Sequence[int] | None = None,
        default: Any = None,
        run_id: str | None = None,
    ) -> Any:
        def pull(task: str | None, index: int | None) -> Any:
            query = {"dag": dag_id, "run": run_id, "task": task, "key": key, "mapIndex": index, "prior": include_prior_dates}
            answer = _ask("pull", query=query)
            return answer.get("value") if answer["found"] else default

        tasks: Sequence[str | None] = [task_ids] if task_ids is None or isinstance(task_ids, str) else task_ids
        indexes: Sequence[int | None] = [map_indexes] if map_indexes is None or isinstance(map_indexes, int) else map_indexes
        values = [pull(task, index) for task in tasks for index in indexes]
        return values if tasks is task_ids or indexes is map_indexes else values[0]


class Lookup:
    """Variables or connections, read when they are asked for."""

    def __init__(self, kind: str, convert: Callable[[Any], Any]) -> None:
        self._kind, self._convert = kind, convert

    def get(self, name: str, default: Any = _REQUIRED) -> Any:
        value = _ask(self._kind, name=name)
        if value is not None:
            return self._convert(value)
        if default is _REQUIRED:
            raise KeyError(f"there is no {self._kind} named {name!r}")
        return default

    def __getitem__(self, name: str) -> Any:
        return self.get(name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self.get(name)


var = Fields(value=Lookup("variable", str), json=Lookup("variable", json.loads))
conn = Lookup("connection", Connection)


def connection(name: str) -> Connection:
    """Returns a connection, or raises KeyError. Its secrets are masked in the task's log from then on."""
    found: Connection = conn.get(name)
    return found


def variable(name: str, default: str = _REQUIRED) -> str:
    """Returns a variable's text. If there is none, it returns the default or raises KeyError."""
    found: str = var.value.get(name, default)
    return found


def add_details(outlet: str | None = None, /, **details: Any) -> None:
    """Adds details, such as rows=120, to the update of one of the task's outlets, or by default of each."""
    _ask("detail", name=outlet or "", value=details)


class fake:
    """Stands in for the runner in a unit test, inside a `with` block, and records what the function left.

    A connection is a URI or a mapping of Connection's fields. xcoms holds the return values of other tasks by their names,
    and any other XCom by (task, key).
    """

    def __init__(
        self,
        *,
        connections: Mapping[str, str | Mapping[str, Any]] | None = None,
        variables: Mapping[str, Any] | None = None,
        xcoms: Mapping[Any, Any] | None = None,
    ) -> None:
        self._connections, self._variables, self._xcoms = connections or {}, variables or {}, xcoms or {}
        self.ti = TaskInstance(dag_id="test", task_id="test", run_id="test", try_number=1, map_index=-1)
        self.pushed: dict[str, Any] = {}  # XComs, by key
        self.details: dict[str, Any] = {}  # those for every outlet
        self.outlet_details: dict[str, dict[str, Any]] = {}  # those for one, by its URI

    def __enter__(self) -> fake:
        global _ask
        self._outer, _ask = _ask, self._answer
        return self

    def __exit__(self, *_: object) -> None:
        global _ask
        _ask = self._outer

    def _answer(self, op: str, name: str = "", value: Any = None, query: Any = None) -> Any:
        if op == "connection" and name in self._connections:
            return _fake_connection(name, self._connections[name])
        if op == "variable" and name in self._variables:
            value = self._variables[name]
            return value if isinstance(value, str) else json.dumps(value)
        if op == "pull":
            return self._pull(query["task"], query["key"], query["mapIndex"])
        if op == "push":
            self.pushed[name] = value
        if op == "detail":
            (self.outlet_details.setdefault(name, {}) if name else self.details).update(value)
        return None

    def _pull(self, task: str | None, key: str, index: int | None) -> dict[str, Any]:
        source: Mapping[Any, Any] = self._xcoms if task else self.pushed
        names = [(task, key), task if key == "return_value" else None] if task else [key]
        for name in names:
            if name in source:
                return {"found": True, "value": source[name] if index is None else source[name][index]}
        return {"found": False}


def _fake_connection(name: str, given: str | Mapping[str, Any]) -> dict[str, Any]:
    from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

    fields: dict[str, Any] = {"conn_id": name, "conn_type": "", "host": "", "port": None, "login": "", "password": "", "schema": "", "extra": {}}
    if isinstance(given, str):
        uri = urlsplit(given)
        fields.update(conn_type=uri.scheme.replace("-", "_"), host=unquote(uri.hostname or ""), port=uri.port, login=unquote(uri.username or ""))
        fields.update(password=unquote(uri.password or ""), schema=unquote(uri.path[1:]), extra=dict(parse_qsl(uri.query)), uri=given)
    else:
        fields.update(given)
    extra = json.loads(fields["extra"]) if isinstance(fields["extra"], str) else fields["extra"]
    user = ":".join(quote(fields[part], safe="") for part in ("login", "password")).rstrip(":")
    address = f"{user}@" * bool(user) + fields["host"] + f":{fields['port']}" * bool(fields["port"])
    made = f"{fields['conn_type'].replace('_', '-')}://{address}/{quote(fields['schema'])}".rstrip("/") + f"?{urlencode(extra)}" * bool(extra)
    return {"uri": made, **fields, "extra": json.dumps(extra), "extra_dejson": extra}
