"""Forks the job's processes, and sees that nothing outlives the check."""

import contextlib
import ctypes
import fcntl
import os
import signal
import traceback
from collections.abc import Callable, Iterator

PR_SET_PDEATHSIG = 1
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_libc = ctypes.CDLL(None)
_kill_switches: set[int] = set()
"""The writing end of a pipe to each rank. Only the launcher keeps them, so they close when it dies."""


def interrupt(_number: int, _frame: object) -> None:
    # Ctrl-C also ends the parent, and that second signal must not cut the cleaning up short.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


def stop_with_parent() -> None:
    for number in STOP_SIGNALS:
        if number == signal.SIGTERM or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, interrupt)
    _libc.prctl(PR_SET_PDEATHSIG, int(signal.SIGTERM), 0, 0, 0)


@contextlib.contextmanager
def stop_signals(how: int) -> Iterator[None]:
    """`how` is SIG_BLOCK or SIG_UNBLOCK."""
    before = signal.pthread_sigmask(how, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def end_group_with_launcher(reading_end: int) -> None:
    """Has the kernel kill this process group when the pipe ends. PR_SET_PDEATHSIG would spare a rank's children."""
    fcntl.fcntl(reading_end, fcntl.F_SETOWN, -os.getpgrp())
    fcntl.fcntl(reading_end, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(reading_end, fcntl.F_SETFL, os.O_ASYNC)
    # Last, so that the signal also comes if the launcher has already died.
    while _kill_switches:
        os.close(_kill_switches.pop())


def open_files() -> set[int]:
    return {int(name) for name in os.listdir("/proc/self/fd") if os.path.lexists(f"/proc/self/fd/{name}")}


class GroupLeader:
    """A fork that leads a process group, so that what it starts can be ended with it."""

    def __init__(self, run: Callable[[], None], kept_files: set[int]) -> None:
        self.status: int | None = None
        self._has_group = True
        reading_end, self._kill_switch = os.pipe()
        _kill_switches.add(self._kill_switch)
        self.process_id = os.fork()
        if self.process_id != 0:
            os.close(reading_end)
            return
        try:
            os.setsid()
            end_group_with_launcher(reading_end)
            for descriptor in open_files() - kept_files - {reading_end}:
                os.close(descriptor)
            for number in STOP_SIGNALS:
                signal.signal(number, signal.default_int_handler if number == signal.SIGINT else signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
            run()
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(os.EX_SOFTWARE)

    def reap(self) -> int:
        """Returns the exit status, or minus the signal. What it has started goes on."""
        if self.status is None:
            with stop_signals(signal.SIG_BLOCK):
                os.kill(self.process_id, signal.SIGKILL)
                self.status = os.waitstatus_to_exitcode(os.waitpid(self.process_id, 0)[1])
                # The number of an empty group may be given to another.
                self._signal_group(0)
        return self.status

    def end(self) -> None:
        with stop_signals(signal.SIG_BLOCK):
            self.reap()
            self._signal_group(signal.SIGKILL)
            _kill_switches.remove(self._kill_switch)
            os.close(self._kill_switch)

    def _signal_group(self, number: int) -> None:
        try:
            if self._has_group:
                os.killpg(self.process_id, number)
        except ProcessLookupError:
            self._has_group = False
