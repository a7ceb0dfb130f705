"""A process's line to the hub, and what it knows of its own threads."""

import _thread
import collections
import contextlib
import itertools
import os
import sys
import threading
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, NoReturn

from rankcast._launcher import sources
from rankcast._launcher.events import (
    MAIN_THREAD,
    Ending,
    Event,
    Excuse,
    Identity,
    Join,
    Lineage,
    Need,
    NewThread,
    Note,
    Sync,
    ThreadEnding,
    ThreadState,
    Waiter,
)
from rankcast._launcher.line import Line

if TYPE_CHECKING:
    from rankcast._launcher.waits.waiting import Waiting

MOST_EVENTS_AHEAD = 1000
leave_process = os._exit


@dataclass(eq=False)
class FollowedThread:
    number: int
    ident: int = 0
    native_id: int = 0
    answers: "SimpleQueue[Any]" = field(default_factory=SimpleQueue)
    wait: "Waiting | None" = None
    interruption: BaseException | None = None
    held_locks: int = 0
    """Those that processes share."""
    has_loose_calls: bool = False
    """It has made calls since it last signalled, and no thread has seen it end."""
    still_since: int | None = None
    """When it began its present wait, or ended."""
    events: int = 0
    events_ahead: int | None = None
    """Set once it has gone past a call without its result, as a host does. Nothing that it computes then counts."""


class _Own(threading.local):
    thread: FollowedThread | None = None


class Link:
    def __init__(self) -> None:
        self.lineage: Lineage = ()
        self.gpus_on_node = 1
        self.threads: dict[int, FollowedThread] = {}
        self.threads_ever: list[FollowedThread] = []
        self.survey: Callable[[], dict[int, ThreadState]] = dict
        self._excused: Lineage | None = None
        self._own = _Own()
        self._lines: list[Line] = []

    def open(self, lineage: Lineage, ends: Sequence[int]) -> None:
        """Also in a fork, whose only thread becomes its main one."""
        self.forget()
        self.lineage = lineage
        self._lines = [Line(end) for end in ends]
        self._events: collections.deque[tuple[int, Event]] = collections.deque()
        self._lock = _thread.allocate_lock()
        self._sender = 0
        self._numbers = itertools.count(MAIN_THREAD + 1)
        self.threads = {MAIN_THREAD: FollowedThread(MAIN_THREAD)}
        self.threads_ever = [self.follow(self.threads[MAIN_THREAD])]
        self.tell(Identity(os.getpid()))
        # Not one of `threading`'s, so that the script does not count it.
        _thread.start_new_thread(self._listen, (self._lines[1],))

    def forget(self) -> None:
        """A fork must not speak for its parent, nor keep its lines open when it dies."""
        while self._lines:
            self._lines.pop().close()
        self._own.thread = None

    def _listen(self, line: Line) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                (number, answer), _ = line.receive()
                if number is None:
                    line.send(self.survey())
                elif thread := self.threads.get(number):
                    thread.answers.put(answer)
        # The run is over, also for a fork that has left its process group.
        leave_process(os.EX_SOFTWARE)

    @property
    def is_open(self) -> bool:
        return bool(self._lines)

    @property
    def followed(self) -> FollowedThread | None:
        return self._own.thread

    @property
    def thread(self) -> FollowedThread:
        if self._own.thread is None:
            self.follow(self.announce_thread("unnamed", is_daemon=False))
            # Nothing says what its calls come after, so any order that was tried might be one that cannot happen.
            self.give_up(
                "makes a call from a thread that was started outside Python", "make it from a threading.Thread"
            )
        return self._own.thread

    @property
    def is_ahead(self) -> bool:
        return self._own.thread is not None and self._own.thread.events_ahead is not None

    def announce_thread(self, name: str, is_daemon: bool) -> FollowedThread:
        if not self.is_open:
            raise NotImplementedError("rankcast cannot follow a process that was not forked through os.fork")
        thread = FollowedThread(next(self._numbers))
        self.threads[thread.number] = thread
        self.threads_ever.append(thread)
        self.tell(NewThread(thread.number, name, is_daemon))
        return thread

    def follow(self, thread: FollowedThread) -> FollowedThread:
        thread.ident, thread.native_id = _thread.get_ident(), _thread.get_native_id()
        self._own.thread = thread
        return thread

    def record(self, event: Event, thread: FollowedThread | None = None) -> None:
        """The hub learns of it with the next flush."""
        thread = thread or self.thread
        self._events.append((thread.number, event))
        thread.events += 1
        if thread.events_ahead is not None and thread is self.followed:
            thread.events_ahead += 1
            if thread.events_ahead == MOST_EVENTS_AHEAD:
                self.stop_ahead()

    def tell(self, event: Event) -> None:
        """For what concerns the whole process."""
        if self.is_open:
            self._events.append((MAIN_THREAD, event))
            self.flush()

    def flush(self, last: Event | None = None, files: Sequence[int] = ()) -> None:
        # A signal's handler or a finalizer has cut into this thread's own flush, which will take its events too.
        if self._sender == _thread.get_ident():
            return
        with self._lock:
            self._sender = _thread.get_ident()
            try:
                while self._events:
                    self._lines[0].send([self._events.popleft() for _ in range(len(self._events))])
                if last is not None:
                    self._lines[0].send([(self.thread.number, last)], files)
            finally:
                self._sender = 0

    def receive(self, keys: list[Hashable], waiter: Waiter) -> list[bytes] | None:
        """None if a poll has failed, or if the thread is to go on without the values."""
        thread = self.thread
        if self.is_ahead:
            if waiter not in ("stream", "deferrable"):
                self.stop_ahead(is_held=waiter in ("host", "buffer"))
            return None
        error = sys.exc_info()[1]
        is_fault = isinstance(error, Exception) and not isinstance(error, ImportError)
        handled = sources.failure_by(error) if error is not None and is_fault else None
        self._events.append((thread.number, Need(keys, waiter, sources.here(), handled)))
        self.flush()
        payloads: list[bytes] | None = self._answer_for(thread)
        if payloads is None and waiter == "stream":
            thread.events_ahead = 0
            silence_output()
        return payloads

    def join(self, join: Join) -> Hashable:
        """`join.job` is an address, which may serve one job after another. Returns the name of this one."""
        self.flush(join)
        return join.job, self._answer_for(self.thread)

    def _answer_for(self, thread: FollowedThread) -> Any:
        """A real call waits in C++, so what a signal's handler raises comes only after it."""
        while True:
            try:
                return thread.answers.get()
            except BaseException as error:
                thread.interruption = error

    def raise_interruption(self) -> None:
        error, self.thread.interruption = self.thread.interruption, None
        if error is not None:
            raise error

    def excuse_crashes(self, fix: str) -> None:
        if self._excused != self.lineage:
            self._excused = self.lineage
            self.tell(Excuse(fix))

    def doubt(self, what: str, fix: str) -> None:
        self.tell(Note("unseen-call", f"{what} at {sources.here()}", fix))

    def give_up(self, what: str, fix: str) -> NoReturn:
        self.doubt(what, fix)
        self.stop(Ending("cut", f"{what} at {sources.here()}"))

    def stop_ahead(self, is_held: bool = False) -> NoReturn:
        """Unless a wait of the host is on record, it is taken to need its results here."""
        if not is_held:
            self._events.append((self.thread.number, Sync(None)))
        self.stop(Ending("cut", f"waiting at {sources.here()}"))

    def end_thread(self, ending: Ending) -> None:
        self.flush(ThreadEnding(ending))
        self.thread.still_since = time.monotonic_ns()
        self.threads.pop(self.thread.number, None)
        self._own.thread = None

    def stop(self, ending: Ending) -> NoReturn:
        """The thread stands still until the run is over, so that nothing reacts to an end that is ours."""
        flush_output()
        self.end_thread(ending)
        never: SimpleQueue[None] = SimpleQueue()
        while True:
            with contextlib.suppress(BaseException):
                never.get()

    def end_process(self, ending: Ending, status: int) -> NoReturn:
        flush_output()
        with contextlib.suppress(OSError):
            self.tell(ending)
        leave_process(status)


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            stream.flush()


def silence_output() -> None:
    flush_output()
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)


link = Link()
