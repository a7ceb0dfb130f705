"""Wraps a library's blocking calls, and those that release them."""

import itertools
import sys
import time
from collections.abc import Callable, Hashable, Iterable
from typing import Any, Literal

from rankcast._launcher import sources
from rankcast._launcher.events import Channel, Received, Sent
from rankcast._launcher.link import FollowedThread, link
from rankcast._launcher.patches import Function, wrap

Which = Literal["message", "latest", "each", "all"]
Naming = Callable[[Any], Channel]
LONG_WAIT_SECONDS = 60
"""A timeout of this or more is there to catch a hang, so the wait counts as having none."""
read_clock = time.monotonic_ns
_numbers = itertools.count()


def new_channel(kind: str) -> Channel:
    return (kind, link.lineage, next(_numbers))


def own_channel(shared: Any) -> Channel:
    """Of an object that only this process's threads share."""
    channel: Channel | None = vars(shared).get("_rankcast_channel")
    if channel is None:
        channel = vars(shared).setdefault("_rankcast_channel", new_channel("threads"))
    return channel


class Waiting:
    """The thread is in a call that may block. Waits within it are the library's own, and are not recorded."""

    on_short_wait: Callable[[FollowedThread, "Waiting"], None]

    def __init__(self, what: str, channels: Iterable[Channel] | None = (), timeout: float | None = None) -> None:
        """A sleep has no channels, and a wait on something that is not followed has None."""
        self.what = what
        self.channels = None if channels is None else tuple(channels)
        self.is_short = timeout is not None and (timeout < LONG_WAIT_SECONDS or self.channels == ())
        self._timeout = timeout
        thread = link.followed
        self.thread = thread if thread is not None and thread.wait is None else None

    def __enter__(self) -> "Waiting":
        if self.thread is not None:
            self.thread.wait, self.thread.still_since = self, read_clock()
            if self.is_short and self.channels is not None:
                Waiting.on_short_wait(self.thread, self)
            if self._timeout != 0:
                link.flush()
        return self

    def __exit__(self, *_exception: object) -> None:
        if self.thread is not None:
            self.thread.wait = self.thread.still_since = None

    def send(self, channel: Channel, digest: int = 0) -> None:
        """It comes before the real send, so that no receipt is earlier."""
        if self.thread is not None:
            self.thread.has_loose_calls &= channel[0] == "end"
            link.record(Sent(channel, read_clock(), digest))
            link.flush()

    def receive(
        self, which: Which, channels: Iterable[Channel] = (), digest: int = 0, reader: Hashable = None
    ) -> None:
        if self.thread is not None and self.thread is link.followed:
            heard = tuple(channels) or self.channels or ()
            link.record(Received(heard, which, read_clock(), self.what, sources.here(), digest, reader))


def send(channel: Channel) -> None:
    Waiting("").send(channel)


def at_once(*_arguments: Any, **_keywords: Any) -> float:
    return 0


def no_timeout(*_arguments: Any, **_keywords: Any) -> None:
    return None


def with_timeout(timeout: float | None = None, *_rest: Any, **_keywords: Any) -> float | None:
    return timeout


def with_switch(block: bool = True, timeout: float | None = None, blocking: bool = True) -> float | None:
    """The arguments of a queue's `get` or of a semaphore's `acquire`."""
    return timeout if block and blocking else 0


def always(_result: object) -> bool:
    return True


def follow_waits(
    owner: Any,
    name: str,
    what: str,
    channel_of: Naming,
    which: Which | None,
    timeout_of: Callable[..., float | None] = with_timeout,
    is_over: Callable[[Any], bool] = bool,
) -> None:
    """`timeout_of` takes the call's arguments, and `is_over` its result. Without `which`, it makes no order."""

    def wait(original: Function, shared: Any, *arguments: Any, **keywords: Any) -> Any:
        if link.followed is None or link.followed.wait is not None:
            return original(shared, *arguments, **keywords)
        with Waiting(what, [channel_of(shared)], timeout_of(*arguments, **keywords)) as waiting:
            if which == "each":
                waiting.send(channel_of(shared))
            result = original(shared, *arguments, **keywords)
        if which is not None and is_over(result):
            waiting.receive(which, reader=(link.lineage, link.thread.number) if which == "each" else None)
        return result

    wrap(owner, name, wait)


def follow_sends(
    owner: Any, name: str, what: str, channel_of: Naming, timeout_of: Callable[..., float | None] = no_timeout
) -> None:
    """`what` is what the call is blocked on if it does not return."""

    def release(original: Function, shared: Any, *arguments: Any, **keywords: Any) -> Any:
        if link.followed is None or link.followed.wait is not None:
            return original(shared, *arguments, **keywords)
        channel = channel_of(shared)
        with Waiting(what, [(*channel, "room")], timeout_of(*arguments, **keywords)) as waiting:
            waiting.send(channel)
            return original(shared, *arguments, **keywords)

    wrap(owner, name, release)


def follow_queue(owner: Any, channel_of: Naming) -> None:
    def of_put(
        item: object = None, block: bool = True, timeout: float | None = None, obj: object = None
    ) -> float | None:
        return with_switch(block, timeout)

    follow_sends(owner, "put", "a full queue", channel_of, of_put)
    follow_waits(owner, "get", "a queue", channel_of, "message", with_switch, always)
    follow_waits(owner, "empty", "a queue", channel_of, None, at_once)


def follow_tasks(owner: Any, channel_of: Naming) -> None:
    def of_tasks(queue: Any) -> Channel:
        return (*channel_of(queue), "tasks")

    follow_sends(owner, "task_done", "a queue", of_tasks)
    follow_waits(owner, "join", "a queue's tasks", of_tasks, "all", no_timeout, always)


def follow_primitives(module: Any, channel_of: Naming) -> None:
    """`threading` and `multiprocessing.synchronize` have the same."""
    follow_sends(module.Event, "set", "an event", channel_of)
    follow_waits(module.Event, "wait", "an event", channel_of, "latest")
    follow_waits(module.Event, "is_set", "an event", channel_of, "latest", at_once)
    follow_sends(module.Condition, "notify", "a condition", channel_of)
    follow_waits(module.Condition, "wait", "a condition", channel_of, "latest")

    def enter(original: Function, condition: Any) -> Any:
        """A thread that finds its condition true never waits."""
        entered = original(condition)
        if sources.is_scripts(sys._getframe(2).f_code.co_filename):
            Waiting("a condition", [channel_of(condition)]).receive("latest")
        return entered

    wrap(module.Condition, "__enter__", enter)
