"""Watches over the process of one try: stops it on order, ends whatever it leaves, and says how it exited.

A process group would not do, since a task may start its commands in a new session. The keeper adopts orphans instead,
so everything that the try started is a descendant of its keeper, and nothing else is.
"""

from __future__ import annotations

import ctypes
import os
import select
import signal
import sys
import time

GRACE_WITHOUT_RUNNER = 1.0  # seconds
LINGER = 0.25  # seconds for what a task left running to finish its output
SET_PDEATHSIG, SET_DUMPABLE, SET_CHILD_SUBREAPER = 1, 4, 36
LIBC = ctypes.CDLL(None)
PRCTL = LIBC.prctl if sys.platform == "linux" else None


def prctl(option: int, value: int) -> None:
    if PRCTL:
        PRCTL(option, value, 0, 0, 0)


def fork_task(control: int, stdout: int, stderr: int, others: list[int], abandoned: int) -> None:
    """Returns in the task's process. This one becomes its keeper, and never returns."""
    try:
        for descriptor in others:
            os.set_inheritable(descriptor, False)
        for stream, descriptor in (1, stdout), (2, stderr):
            os.dup2(descriptor, stream)
            os.close(descriptor)
        os.setsid()
        prctl(SET_CHILD_SUBREAPER, 1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        pid = os.fork()
        if pid == 0:
            os.close(control)
            os.setpgid(0, 0)
            prctl(SET_DUMPABLE, 1)
            prctl(SET_PDEATHSIG, int(signal.SIGKILL))
            return
        for descriptor in others:
            os.close(descriptor)
        Keeper(pid, control, abandoned).keep()
    except BaseException:
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    os._exit(0)


class Keeper:
    def __init__(self, pid: int, control: int, abandoned: int) -> None:
        self.pid, self.control, self.abandoned = pid, control, abandoned
        self.status: int | None = None
        self.stopped = False  # the task was signalled before it had exited
        self.deadline: float | None = None

    def keep(self) -> None:
        self.wait()
        self.kill_all()
        status = int(signal.SIGKILL) if self.status is None else self.status
        try:
            os.write(self.control, b"%d %d\n" % (status, self.stopped))
        except OSError:
            pass  # the runner has gone
        for descriptor in 1, 2, self.control:  # now, since unmapping this process takes milliseconds
            os.close(descriptor)

    def wait(self) -> None:
        """Returns when no process is left, or their time is up."""
        woken, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        watched = [woken, self.control]
        while self.reap():
            if self.status is not None and self.deadline is None:
                self.deadline = time.monotonic() + LINGER
            timeout = None if self.deadline is None else self.deadline - time.monotonic()
            if timeout is not None and timeout <= 0:
                return
            ready, _, _ = select.select(watched, [], [], timeout)
            if woken in ready:  # first, so that a task that has exited is not taken for one that was stopped
                os.read(woken, 4096)
            elif ready:
                order = os.read(self.control, 3)
                if not order:
                    watched.remove(self.control)
                self.obey(order)

    def obey(self, order: bytes) -> None:
        """An order is a signal, the grace in tenths of a second, and whether the whole tree gets the signal."""
        number, tenths, whole_tree = order or (self.abandoned, GRACE_WITHOUT_RUNNER * 10, self.abandoned == signal.SIGKILL)
        if self.status is not None:
            return
        self.deadline = time.monotonic() + tenths / 10
        if not self.stopped:
            self.stopped = True
            for pid in descendants() if whole_tree else [self.pid]:
                send(pid, number)
                send(pid, signal.SIGCONT)  # a suspended process could not act on it

    def reap(self) -> bool:
        """Collects the children that have exited, and reports whether any is left."""
        try:
            while True:
                pid, status = os.waitpid(-1, os.WNOHANG)
                if not pid:
                    return True
                if pid == self.pid:
                    self.status = status
        except ChildProcessError:
            return False

    def kill_all(self) -> None:
        for _ in range(100):  # bounded, since a process of another user cannot be killed
            if not self.reap():
                break
            for pid in descendants():
                send(pid, signal.SIGKILL)
            time.sleep(0.005)
        if not PRCTL:  # no orphan was adopted, so only the task's group is known
            send(-self.pid, signal.SIGKILL)


def send(pid: int, number: int) -> None:
    try:
        os.kill(pid, number)
    except OSError:
        pass  # it has gone, or it is another user's


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for pid, parent in parents():
        children.setdefault(parent, []).append(pid)
    found = children.pop(os.getpid(), [])
    for pid in found:
        found += children.pop(pid, [])
    return found


def parents() -> list[tuple[int, int]]:
    """Returns the ID of each process, and that of its parent."""
    if sys.platform != "linux":
        with os.popen("/bin/ps -A -o pid= -o ppid=") as listing:
            return [(int(pid), int(parent)) for pid, parent in map(str.split, listing)]
    pairs = []
    for name in filter(str.isdigit, os.listdir("/proc")):
        try:
            with open(f"/proc/{name}/stat", "rb", buffering=0) as stat:
                pairs.append((int(name), int(stat.read().rpartition(b")")[2].split()[1])))
        except (OSError, IndexError):
            pass  # it has just gone
    return pairs
