"""Follows the processes that a script starts.

A fork is a real one. A spawn is forked by the hub, which has PyTorch imported and has run nothing of the script.
"""

import _thread
import io
import itertools
import multiprocessing.connection
import multiprocessing.context
import multiprocessing.popen_fork
import multiprocessing.process
import multiprocessing.reduction
import multiprocessing.resource_tracker
import multiprocessing.spawn
import multiprocessing.util
import os
import random
import signal
import threading
from collections.abc import Sequence
from typing import Any, NoReturn

from rankcast._launcher import endings, environment, sources
from rankcast._launcher.events import MAIN_THREAD, Channel, Ending, Kill, Lineage, NewProcess, Resource
from rankcast._launcher.line import close_all, line_ends
from rankcast._launcher.link import leave_process, link
from rankcast._launcher.patches import Function, wrap
from rankcast._launcher.placement import Devices
from rankcast._launcher.waits.waiting import Waiting

ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGKILL, signal.SIGQUIT, signal.SIGHUP)
sentinels: dict[Any, Lineage] = {}
"""The files that become readable when a process ends."""


class Family(threading.local):
    numbers = itertools.count()
    lock = _thread.allocate_lock()
    """Or a fork could inherit, and so hold open, the lines of a child that another thread is starting."""
    lineages: dict[int, Lineage] = {}  # noqa: RUF012
    """By process id."""
    inherited_files: Sequence[int] = ()
    ending: Ending | None = None
    forks_for_spawns = False
    """An engine is made to fork where it would spawn, since its imports take long."""
    starting: Any = None
    """The `Process` that this thread is starting."""


_family = Family()


def end_of(lineage: Lineage) -> Channel:
    return ("end", lineage, MAIN_THREAD)


def announce(hubs_ends: list[int], files: Sequence[int] = (), variables: dict[str, str] | None = None) -> Lineage:
    process = _family.starting
    lineage = (*link.lineage, next(Family.numbers))
    name, is_daemon = ("fork", False) if process is None else (process.name, process.daemon)
    with Waiting("a process's start", None) as starting:
        starting.send(("start", lineage))
        link.flush(NewProcess(lineage, name, is_daemon, variables), [*hubs_ends, *files])
    close_all(hubs_ends)
    return lineage


def begin_child(lineage: Lineage, ends: Sequence[int]) -> None:
    link.open(lineage, ends)
    Family.numbers, Family.lock, Family.ending = itertools.count(), _thread.allocate_lock(), None
    random.seed(repr(lineage))
    Waiting("its start", [("start", lineage)]).receive("latest")


def fork(original: Function) -> Any:
    if not link.is_open:
        return original()
    with Family.lock:
        hubs_ends, own_ends = line_ends()
        lineage = announce(hubs_ends)
        unused = environment.unused_rank_variables()
        process_id = original()
        if process_id != 0:
            close_all(own_ends)
    if process_id == 0:
        begin_child(lineage, own_ends)
        for name in unused:
            del os.environ[name]
        Devices.is_initialized &= not Family.forks_for_spawns
        if Family.forks_for_spawns:
            Devices.names_at_probe = None
        Devices.is_in_bad_fork = Devices.is_initialized
    Family.lineages[process_id] = lineage
    return process_id


class InheritedFile:
    def __init__(self, index: int) -> None:
        self.index = index

    def detach(self) -> int:
        return Family.inherited_files[self.index]


class Spawn(multiprocessing.popen_fork.Popen):
    method = "spawn"
    DupFd = InheritedFile

    def __init__(self, process: Any) -> None:
        self._files: list[int] = []
        super().__init__(process)

    def duplicate_for_child(self, fd: int) -> int:
        self._files.append(fd)
        return len(self._files) - 1

    def _launch(self, process: Any) -> None:
        pickled = io.BytesIO()
        preparation = multiprocessing.spawn.get_preparation_data(process.name)
        multiprocessing.context.set_spawning_popen(self)  # type: ignore[arg-type]
        try:
            for part in (preparation, process):
                multiprocessing.reduction.dump(part, pickled)
        finally:
            multiprocessing.context.set_spawning_popen(None)
        unused = environment.unused_rank_variables()
        variables = {name: value for name, value in environment.copy().items() if name not in unused}
        with Family.lock:
            hubs_ends, own_ends = line_ends()
            self.sentinel, status_end = os.pipe()
            data_end, writing_end = os.pipe()
            passed = [status_end, *own_ends, data_end]
            self.lineage = announce(hubs_ends, [*passed, 1, 2, *self._files], variables)
            close_all(passed)
        self.pid = link.thread.answers.get()
        self.finalizer = multiprocessing.util.Finalize(self, close_all, ([self.sentinel, writing_end],))
        with open(writing_end, "wb", closefd=False) as data:
            data.write(pickled.getbuffer())

    def poll(self, flag: int = os.WNOHANG) -> int | None:
        if self.returncode is None and multiprocessing.connection.wait([self.sentinel], 0 if flag else None):
            self.returncode = int(os.read(self.sentinel, 16) or -signal.SIGKILL)
            Waiting("the end of a process", [end_of(self.lineage)]).receive("latest")
        return self.returncode


def run_spawned(lineage: Lineage, files: Sequence[int]) -> int:
    """`files` are those that `Spawn` passed, but for the one that the hub keeps."""
    *own_ends, data_end, output, errors = files[:5]
    Family.inherited_files = files[5:]
    os.dup2(output, 1)
    os.dup2(errors, 2)
    close_all([output, errors])
    begin_child(lineage, own_ends)
    parents_sentinel = os.dup(data_end)
    sentinels[parents_sentinel] = lineage[:-1]
    return int(vars(multiprocessing.spawn)["_main"](data_end, parents_sentinel))


def start(original: Function, process: Any) -> None:
    _family.starting = process
    try:
        original(process)
    finally:
        _family.starting = None
    if lineage := getattr(process._popen, "lineage", None) or Family.lineages.get(process.pid):
        sentinels[process.sentinel] = lineage


def bootstrap(original: Function, process: Any, *arguments: Any, **keywords: Any) -> Any:
    def run_followed(run: Function) -> None:
        try:
            run()
        except BaseException as error:
            Family.ending = endings.ending_after(error)
            # An exit with a status may be the answer to a parent's signal, for which that parent waits.
            is_asked_for = isinstance(error, KeyboardInterrupt | SystemExit) and not Family.ending.traceback
            if Family.ending.kind == "cut" or (Family.ending.kind == "failed" and not is_asked_for):
                link.stop(Family.ending)
            raise

    wrap(process, "run", run_followed)
    return original(process, *arguments, **keywords)


def wait_for_child(original: Function, process_id: int, options: int) -> Any:
    if process_id not in Family.lineages:
        return original(process_id, options)
    with Waiting(
        "the end of a process", [end_of(Family.lineages[process_id])], 0 if options & os.WNOHANG else None
    ) as wait:
        result = original(process_id, options)
    if result[0] != 0:
        wait.receive("latest")
    return result


def kill(original: Function, process_id: int, number: int) -> None:
    if number in ENDING_SIGNALS and process_id != os.getpid():
        link.tell(Kill(process_id))
    original(process_id, number)


def lead_group(original: Function) -> None:
    """What the hub has forked leads one already, and the kernel would refuse."""
    if os.getsid(0) != os.getpid():
        original()


def leave(status: int) -> NoReturn:
    if not link.is_open:
        leave_process(status)
    plain = Ending("failed", f"left with status {status} at {sources.here()}") if status else Ending("ended", "")
    link.end_process(Family.ending or plain, status)


def track(name: str, kind: str, is_held: bool) -> None:
    """The tracker's own process would be killed with the rest, before it had removed anything."""
    link.tell(Resource(("sem." if kind == "semaphore" else "") + name.lstrip("/"), is_held))


def install() -> None:
    os.register_at_fork(after_in_child=link.forget)
    wrap(os, "fork", fork)
    wrap(os, "waitpid", wait_for_child)
    wrap(os, "kill", kill)
    wrap(os, "killpg", kill)
    for name in ("setsid", "setpgrp"):
        wrap(os, name, lead_group)
    wrap(os, "_exit", lambda _, status: leave(status))
    wrap(multiprocessing.process.BaseProcess, "start", start)
    wrap(multiprocessing.process.BaseProcess, "_bootstrap", bootstrap)
    for kind in (multiprocessing.context.SpawnProcess, multiprocessing.context.ForkServerProcess):
        setattr(kind, "_Popen", staticmethod(Spawn))  # noqa: B010
    wrap(multiprocessing.resource_tracker, "register", lambda _, name, rtype: track(name, rtype, True))
    wrap(multiprocessing.resource_tracker, "unregister", lambda _, name, rtype: track(name, rtype, False))
