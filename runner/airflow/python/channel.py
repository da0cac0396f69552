"""A job's line to the runner: one JSON object a line, each request answered in turn."""

from __future__ import annotations

import contextlib
import itertools
import json
import os
import socket
import threading
from collections.abc import Iterator
from typing import Any

Json = dict[str, Any]
SHORTEST_SECRET = 3  # as in the runner's own masking


class Refused(Exception):
    """The runner could not do what was asked, and says why."""


class Channel:
    def __init__(self, descriptor: int) -> None:
        self.socket = socket.socket(fileno=descriptor)
        self.socket.setblocking(True)
        self.lines = self.socket.makefile("rb")
        self.lock = threading.RLock()  # on_kill may ask from a signal handler
        self.numbers = itertools.count()
        self.asked = 0
        self.names = "", ""  # of the try's DAG: in its file, and in Freshet, where a document may give it another
        self.secrets: set[str] = set()  # the values of the secret variables that it has read, and the strings in those that are JSON

    def read(self) -> Json:
        line = self.lines.readline()
        if not line:
            raise ConnectionError("the Freshet runner has gone")
        return json.loads(line)

    def ask(self, kind: str, argument: Any) -> Any:
        with self.lock:
            self.asked += 1
            number = f"{os.getpid()}.{next(self.numbers)}"
            self.socket.sendall(json.dumps({"id": number, kind: argument}, allow_nan=False).encode() + b"\n")
            while (reply := self.read())["id"] != number:
                pass  # the answer to a request that a timeout cut short
        if reply.get("error"):
            raise Refused(reply["error"])
        return reply["value"]

    def variable(self, name: str) -> str | None:
        answer = self.ask("variable", name)
        if answer["secret"] and answer.get("value"):
            self.secrets.add(answer["value"])
            with contextlib.suppress(ValueError):  # nothing says which part of a structure is the secret
                self.secrets.update(strings_in(json.loads(answer["value"])))
        return answer.get("value") if answer["found"] else None

    def write_variable(self, name: str, value: str | None, description: str | None = None) -> bool:
        """Deletes the variable if value is None, and reports whether anything changed."""
        return self.ask("write", {"name": name, "value": value, "description": description})


def strings_in(value: Any) -> Iterator[str]:
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings_in(item)
    elif isinstance(value, str) and len(value) >= SHORTEST_SECRET:
        yield value
