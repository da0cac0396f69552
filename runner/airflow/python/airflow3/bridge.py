"""Serves the second interpreter of a virtualenv or external Python task.

If that interpreter has Airflow, it expects the supervisor on its standard input, speaking msgpack frames.
"""

from __future__ import annotations

import os
import socket
import threading
from typing import Any

import msgspec
from airflow.sdk.execution_time import comms
from pydantic import TypeAdapter

from ..features import derives_from
from .supervisor import Supervisor


def open_for(task: Any, supervisor: Supervisor) -> None:
    if not derives_from(task, "_BasePythonVirtualenvOperator"):
        return
    ours, theirs = socket.socketpair()
    os.dup2(theirs.fileno(), 0)
    theirs.close()
    threading.Thread(target=serve, args=(ours, supervisor), daemon=True).start()


def serve(peer: socket.socket, supervisor: Supervisor) -> None:
    requests = TypeAdapter(comms.ToSupervisor)
    stream = peer.makefile("rb")
    while length := stream.read(4):
        frame = msgspec.msgpack.decode(stream.read(int.from_bytes(length, "big")), type=comms._RequestFrame)
        try:
            request = requests.validate_python(frame.body)
            if isinstance(request, comms.ResendLoggingFD):
                socket.send_fds(peer, [comms._ResponseFrame(frame.id, comms.SentFDs(fds=[1]).model_dump()).as_bytes()], [1])
                continue
            answer = supervisor.send(request)
            reply = comms._ResponseFrame(frame.id, answer and answer.model_dump(by_alias=True))
        except Exception as error:
            reply = comms._ResponseFrame(frame.id, error=comms.ErrorResponse(detail={"message": str(error)}).model_dump())
        peer.sendall(reply.as_bytes())
