"""The loop of a warm parent, which forks for each try whose descriptors arrive on descriptor 3.

Nothing of a try is in the parent but those descriptors and its hint, so no later try can find it there.
"""

from __future__ import annotations

import array
import gc
import json
import os
import signal
import socket
from collections.abc import Callable, Iterable

from . import keeper

MAX_DESCRIPTORS = 8


def serve(abandoned: int, watched: Iterable[str] = (), prepare: Callable[[str], None] | None = None) -> list[int]:
    """Returns only in the process of a try, with the descriptors that the runner sent it.

    That process gets the signal abandoned if the runner dies. The runner replaces this parent when one of the watched
    paths changes. prepare is called in the parent, once for each hint.
    """
    runner = socket.socket(fileno=3)
    runner.set_inheritable(False)
    null = os.open(os.devnull, os.O_RDWR)
    for stream in 0, 1, 2:
        os.dup2(null, stream)
    os.close(null)
    keeper.prctl(keeper.SET_DUMPABLE, 0)  # its environment may hold a secret, and it outlasts the tries that had it
    runner.sendall(json.dumps(list(watched)).encode())

    seen: set[bytes] = set()
    while True:
        hint, descriptors = receive(runner)
        if hint not in seen:
            seen.add(hint)
            if prepare:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # an import may run a program and need its status
                prepare(os.fsdecode(hint))
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # keepers report to the runner, and are reaped by the kernel
            gc.freeze()  # a collection in a child would otherwise copy every page
        if os.fork() == 0:
            runner.close()
            control, stdout, stderr, *others = descriptors
            keeper.fork_task(control, stdout, stderr, others, abandoned)
            return others
        for descriptor in descriptors:
            os.close(descriptor)


def receive(runner: socket.socket) -> tuple[bytes, list[int]]:
    """Returns the next request. It exits once the runner has closed the socket and none is left."""
    descriptors = array.array("i")
    length, attached, _, _ = runner.recvmsg(4, socket.CMSG_SPACE(MAX_DESCRIPTORS * descriptors.itemsize))
    if not length:
        os._exit(0)
    for _, _, data in attached:
        descriptors.frombytes(data)
    size = int.from_bytes(length, "big")
    return runner.recv(size, socket.MSG_WAITALL) if size else b"", list(descriptors)
