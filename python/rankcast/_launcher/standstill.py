"""Decides, from surveys of its threads, when a job whose processes also wait outside calls has stopped for good."""

import math
import time
from collections.abc import Hashable, Iterable

from rankcast._launcher.events import SHARED_MEMORY, Channel, Launch, Received, Sent, ThreadState
from rankcast._launcher.records import Job, Thread
from rankcast._launcher.waits.waiting import LONG_WAIT_SECONDS

GRACE_SECONDS = 2.0
"""For a message that is on its way, for polls, and for ranks that have no bearing on the verdict to say more."""
BACKGROUND_SECONDS = 10.0
"""For a daemon that counts or reads a clock to do what the others wait for."""
RUNNING = ThreadState("running")


def state_of(thread: Thread) -> ThreadState:
    return ThreadState("stuck") if thread.need is not None else thread.state or RUNNING


def givers_on(channel: Channel, waiter: Thread, job: Job) -> list[Thread]:
    """The threads that have sent on it before, or else all that could."""
    channel = job.other_ends.get(channel, channel)
    if channel[0] == "end":
        process = job.processes.get(channel[1])
        ending = process and process.threads.get(channel[2])
        return [ending] if ending else []
    if earlier := [thread for thread in job.senders.get(channel, ()) if thread is not waiter]:
        return earlier
    own = [thread for thread in waiter.process.threads.values() if thread is not waiter]
    if str(channel[0]).endswith("threads"):
        return own or [waiter]
    others = [process for process in job.processes.values() if process is not waiter.process]
    if channel[0] in ("zmq", "queue", *SHARED_MEMORY):
        holders = [process.main for process in others if channel in process.channels]
        return holders or (own if channel in waiter.process.channels else [])
    return [process.main for process in others] or own or [waiter]


def givers_of(waiter: Thread, job: Job) -> list[Thread]:
    """Empty if what it waits for may come from outside the job."""
    channels = state_of(waiter).channels
    if channels:
        return list(dict.fromkeys(giver for channel in channels for giver in givers_on(channel, waiter, job)))
    return givers_on(SHARED_MEMORY, waiter, job) if SHARED_MEMORY in waiter.process.channels else []


def partners_of(caller: Thread, job: Job) -> list[Thread]:
    """The threads that could make the calls which it waits for."""
    groups = {op.communicator for op in caller.operations if isinstance(op, Launch)}
    members = {(group.job, rank) for group in groups for rank in group.ranks}
    joined = {(join.job, join.rank) for process in job.processes.values() for join in process.joins}
    return [
        thread
        for process in job.processes.values()
        if any((join.job, join.rank) in members for join in process.joins) or not members <= joined
        for thread in process.live_threads()
        if not thread.is_background
    ]


def behind(roots: Iterable[Thread], job: Job) -> list[Thread]:
    """These threads, and the live ones that they wait for, however indirectly."""
    reached = dict.fromkeys(roots)
    for thread in (queue := list(reached)):
        for other in partners_of(thread, job) if thread.need else givers_of(thread, job):
            if other not in reached and other.ending is None and not other.process.has_ended:
                reached[other] = None
                queue.append(other)
    return list(reached)


def patience_for(thread: Thread) -> float:
    """How long nothing must happen before it is known that this thread will not go on by itself."""
    state = state_of(thread)
    if state.kind == "stuck":
        return GRACE_SECONDS
    if state.kind in ("restless", "asleep") and thread.is_background:
        return BACKGROUND_SECONDS
    return LONG_WAIT_SECONDS if state.kind == "restless" and state.channels else math.inf


class Standstill:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._signature: Hashable = None
        self._since = time.monotonic()
        self.seconds = 0.0
        """For which no thread has done anything that matters."""
        self.patience = math.inf

    def observe(self, has_given_up: bool) -> None:
        """A run in which a thread has been given up cannot be `ok`, so little is worth waiting for."""
        live = self._job.live_threads()
        foreground = [thread for thread in live if not thread.is_background]
        is_busy = any(state_of(thread).kind in ("running", "pausing") for thread in foreground)
        involved = [] if is_busy else behind([one for one in live if one.need] or foreground, self._job)
        # A daemon of a process that is waited for may be about to act, but what it waits for itself is no matter.
        processes = {thread.process for thread in involved}
        daemons = [one for process in processes for one in process.live_threads() if one not in involved]
        is_busy |= any(state_of(thread).kind == "running" for thread in (*involved, *daemons))
        signature = [(thread, len(thread.operations)) for thread in involved if not thread.is_background]
        if is_busy or tuple(signature) != self._signature:
            self._signature, self._since = tuple(signature), time.monotonic()
        self.seconds = time.monotonic() - self._since if not is_busy else 0.0
        timers = [
            one for one in daemons if state_of(one).kind in ("pausing", "restless") and not state_of(one).channels
        ]
        self.patience = max(map(patience_for, (*involved, *timers)), default=GRACE_SECONDS)
        if has_given_up:
            self.patience = GRACE_SECONDS


def order_unseen_waits(senders: list[Thread], unseen: list[Thread]) -> None:
    """These threads wait on something that is not followed, and only a buffered send can now end that."""
    for sender in senders if unseen else []:
        channel = ("unseen", id(sender), len(sender.operations))
        sender.operations.append(Sent(channel, time.monotonic_ns()))
        for thread in unseen:
            state = state_of(thread)
            thread.operations.append(Received((channel,), "latest", time.monotonic_ns(), state.what, state.at))
