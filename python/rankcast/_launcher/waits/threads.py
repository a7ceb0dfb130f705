"""Follows a process's threads, and what they share."""

import asyncio
import concurrent.futures
import queue
import threading
from typing import Any

from rankcast._launcher import endings, tensors
from rankcast._launcher.events import PERMITS, Channel, Ending
from rankcast._launcher.link import link
from rankcast._launcher.patches import Function, wrap
from rankcast._launcher.waits import waiting
from rankcast._launcher.waits.waiting import Waiting, always, at_once, follow_sends, follow_waits, own_channel

LIBRARIES_OWN = ("tqdm", "multiprocessing.queues", "multiprocessing.resource_sharer")
"""Their threads only draw a progress bar, or pass on what a followed call has been given."""


def end_of(thread: Any) -> Channel:
    return ("end", link.lineage, vars(thread).get("_rankcast_number"))


def start(original: Function, thread: Any) -> None:
    module = getattr(getattr(thread, "_target", None), "__module__", None) or type(thread).__module__
    if not link.is_open or thread.ident is not None or module.startswith(LIBRARIES_OWN):
        with Waiting("a thread's start", None):
            original(thread)
        return
    followed = link.announce_thread(thread.name, thread.daemon)
    thread._rankcast_number = followed.number
    begun, run = waiting.new_channel("threads"), thread.run

    def run_followed() -> None:
        link.follow(followed)
        Waiting("its start", [begun]).receive("latest")
        ending = Ending("ended", "")
        try:
            with tensors.OnCpu():
                run()
        except SystemExit:
            pass
        except BaseException as error:
            ending = endings.ending_after(error)
            if ending.kind == "cut":
                link.stop(ending)
            raise
        finally:
            vars(thread).pop("run", None)
            waiting.send(end_of(thread))
            link.end_thread(ending)

    vars(thread)["run"] = run_followed
    with Waiting("a thread's start", None) as starting:
        starting.send(begun)
        original(thread)


def join(original: Function, thread: Any, timeout: float | None = None) -> None:
    is_followed = "_rankcast_number" in vars(thread)
    with Waiting(f"the end of thread {thread.name!r}", [end_of(thread)] if is_followed else None, timeout) as wait:
        original(thread, timeout)
        is_over = is_followed and not thread.is_alive()
    if is_over:
        wait.receive("latest")
        for followed in link.threads_ever:
            followed.has_loose_calls &= followed.number != thread._rankcast_number


def shut_down(original: Function) -> None:
    ends = [end_of(one) for one in threading.enumerate() if not one.daemon and "_rankcast_number" in vars(one)]
    with Waiting("the end of its threads", ends or None) as wait:
        original()
    for end in ends:
        wait.receive("latest", [end])


def follow_semaphores() -> None:
    def create(original: Function, semaphore: Any, value: int = 1) -> None:
        original(semaphore, value)
        channel = waiting.new_channel(PERMITS if value > 0 else "threads")
        semaphore._rankcast_channel = (*channel, value)

    wrap(threading.Semaphore, "__init__", create)
    follow_sends(threading.Semaphore, "release", "a semaphore", own_channel)
    for name in ("acquire", "__enter__"):
        follow_waits(threading.Semaphore, name, "a semaphore", own_channel, "message", waiting.with_switch)


def follow_futures() -> None:
    future = concurrent.futures.Future

    def settle(original: Function, one: Any, *values: Any, **keywords: Any) -> None:
        """It is no wait, since it runs the future's callbacks."""
        waiting.send(own_channel(one))
        original(one, *values, **keywords)

    for name in ("set_result", "set_exception"):
        wrap(future, name, settle)
    for name in ("result", "exception"):
        follow_waits(future, name, "a future", own_channel, "latest", is_over=always)
    follow_waits(future, "done", "a future", own_channel, "latest", at_once)

    def wait_for_some(original: Function, *arguments: Any, **keywords: Any) -> Any:
        result = original(*arguments, **keywords)
        for one in result.done:
            one.done()
        return result

    def call_from_thread(original: Function, loop: Any, callback: Function, *values: Any, **keywords: Any) -> Any:
        channel = waiting.new_channel("threads")

        def call() -> None:
            Waiting("another thread", [channel]).receive("latest")
            callback(*values)

        waiting.send(channel)
        return original(loop, call, **keywords)

    wrap(concurrent.futures, "wait", wait_for_some)
    wrap(asyncio.BaseEventLoop, "call_soon_threadsafe", call_from_thread)


class SimpleQueue(queue.SimpleQueue[Any]):
    """The original is written in C, and takes no patch."""

    def put_nowait(self, item: Any) -> None:
        self.put(item)

    def get_nowait(self) -> Any:
        return self.get(False)


def install() -> None:
    wrap(threading.Thread, "start", start)
    wrap(threading.Thread, "join", join)
    follow_waits(
        threading.Thread, "is_alive", "a thread's end", end_of, "latest", at_once, lambda is_alive: not is_alive
    )
    wrap(threading, "_shutdown", shut_down)
    waiting.follow_primitives(threading, own_channel)
    for owner in (queue.Queue, SimpleQueue):
        waiting.follow_queue(owner, own_channel)
    waiting.follow_tasks(queue.Queue, own_channel)
    setattr(queue, "SimpleQueue", SimpleQueue)  # noqa: B010
    follow_semaphores()
    follow_futures()
