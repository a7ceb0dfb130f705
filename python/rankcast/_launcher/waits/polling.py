"""Says what each thread is doing, and tells a loop that can end by itself from one that only waits."""

import ast
import functools
import itertools
import os
import re
import sys
import time
import weakref
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from types import CodeType, FrameType
from typing import Any

from rankcast._launcher import sources
from rankcast._launcher.events import Channel, Received, Sent, ThreadState
from rankcast._launcher.link import FollowedThread, link
from rankcast._launcher.patches import Function, wrap
from rankcast._launcher.waits import waiting
from rankcast._launcher.waits.waiting import Waiting, read_clock

LOOK_EVERY_NS = 50_000_000
BETWEEN_POLLS_NS = 100_000_000
YIELD_SECONDS = 0.002
_sleep = time.sleep
FRAMES_OF_A_LOOP = 4
CLOCKS = ("time", "monotonic", "perf_counter", "time_ns", "monotonic_ns", "perf_counter_ns")
SLEEP = re.compile(r"pass|continue|[\w.]*(sleep|sched_yield)\(.*\)")
SCALARS = (int, float, bool, str)
CONTAINERS = (list, dict, set)


class Threads:
    are_all_followed = True
    """Otherwise one that is not could end any wait."""


@dataclass
class Polls:
    """A thread's short waits since it last did anything that is recorded."""

    events: int = -1
    looks: dict[tuple[tuple[CodeType, int], ...], tuple[int, Hashable]] = field(default_factory=dict)
    """By their places: when the loop's variables were last looked at, and what they held."""
    channels: dict[Channel, str] = field(default_factory=dict)
    state: ThreadState | None = None
    first_moment: int = 0
    moment: int = 0
    clock_reads: int = 0
    turns: str = ""
    """On a core, as the kernel counts them."""


_polls: "weakref.WeakKeyDictionary[FollowedThread, Polls]" = weakref.WeakKeyDictionary()


def polls_of(thread: FollowedThread) -> Polls:
    polls = _polls.get(thread) or _polls.setdefault(thread, Polls())
    if polls.events != thread.events:
        polls.events, polls.looks, polls.channels, polls.state = thread.events, {}, {}, None
    return polls


def summary_of(value: Any, is_nested: bool = False) -> Hashable:
    if type(value) in SCALARS:
        return repr(value)
    if isinstance(value, CONTAINERS):
        first = list(itertools.islice(value.values() if isinstance(value, dict) else value, 16))
        return len(value), tuple(repr(item) for item in first if type(item) in SCALARS)
    if is_nested or isinstance(value, type | type(sys)):
        return None
    try:
        members = list(object.__getattribute__(value, "__dict__").values())
    except AttributeError:
        return None
    return tuple(summary_of(member, is_nested=True) for member in members)


@functools.cache
def loops_around(file: str, line: int) -> set[type]:
    loops = (node for node in ast.walk(sources.syntax_of(file)) if isinstance(node, ast.For | ast.While))
    return {type(node) for node in loops if node.lineno <= line <= (node.end_lineno or 0)}


def variables_of(frames: list[FrameType]) -> Hashable:
    # `datetime` reads its clock where no patch sees it.
    if any("now" in frame.f_code.co_names or "utcnow" in frame.f_code.co_names for frame in frames):
        return read_clock()
    loops = {kind for frame in frames for kind in loops_around(frame.f_code.co_filename, frame.f_lineno)}
    if loops == {ast.For}:  # it runs out of items, however alike they look
        return read_clock()
    try:
        return tuple(summary_of(value) for frame in frames for value in list(frame.f_locals.values()))
    except RuntimeError:  # another thread is changing them
        return read_clock()


def note_poll(thread: FollowedThread, innermost: FrameType, what: str, channels: tuple[Channel, ...]) -> None:
    polls = polls_of(thread)
    frames = list(itertools.islice(sources.script_frames(innermost), FRAMES_OF_A_LOOP))
    place = tuple((frame.f_code, frame.f_lineno) for frame in frames)
    polls.moment = read_clock()
    if not polls.looks:
        polls.first_moment = polls.moment
    polls.channels.update(dict.fromkeys(channels, what))
    looked, before = polls.looks.setdefault(place, (0, None))
    if before is None:
        polls.looks[place] = (0, ())
        polls.state = None
    elif polls.moment - looked > LOOK_EVERY_NS:
        variables = (polls.clock_reads, variables_of(frames))
        polls.looks[place] = (polls.moment, variables)
        at = sources.describe((frame, frame.f_lineno) for frame in frames)
        what = next(iter(polls.channels.values()), what)
        polls.state = ThreadState("stuck" if variables == before else "restless", what, at, tuple(polls.channels))


def is_in_loop_of(file: str, line: int, is_idle: Callable[[ast.stmt], bool]) -> bool:
    return any(
        isinstance(node, ast.While)
        and node.lineno <= line <= (node.end_lineno or 0)
        and all(map(is_idle, node.body))
        for node in ast.walk(sources.syntax_of(file))
    )


@functools.cache
def is_busy_loop(file: str, line: int) -> bool:
    return is_in_loop_of(file, line, lambda statement: isinstance(statement, ast.Pass | ast.Continue))


@functools.cache
def is_flag_loop(file: str, line: int) -> bool:
    return is_in_loop_of(file, line, lambda statement: bool(SLEEP.fullmatch(ast.unparse(statement))))


def is_asleep(thread: FollowedThread, polls: Polls) -> bool:
    """A thread that waits for the interpreter's lock sleeps too, but not from one survey to the next."""
    try:
        with open(f"/proc/self/task/{thread.native_id}/status") as file:
            status = file.read()
    except OSError:
        return False
    before, polls.turns = polls.turns, status.partition("voluntary_ctxt_switches")[2]
    return before == polls.turns and "State:\tS" in status


def state_of(thread: FollowedThread, frame: FrameType) -> ThreadState:
    def place() -> str:
        return sources.describe((one, one.f_lineno or 0) for one in sources.frames_from(frame))

    wait, polls = thread.wait, polls_of(thread)
    if wait is not None and (wait.channels is None or not Threads.are_all_followed):
        return ThreadState("asleep", wait.what, place())
    if wait is not None and not wait.is_short:
        return ThreadState("stuck", wait.what, place(), wait.channels or ())
    inner = next(sources.script_frames(frame), None)
    if inner and sources.is_users(file := inner.f_code.co_filename) and is_busy_loop(file, inner.f_lineno or 0):
        note_poll(thread, inner, "a flag", ())
    if polls.state is not None and (wait is not None or read_clock() - polls.moment < BETWEEN_POLLS_NS):
        return polls.state
    if wait is not None:
        return ThreadState("pausing", wait.what, place())
    if is_asleep(thread, polls):
        return ThreadState("asleep", "a call that rankcast does not follow", place())
    return ThreadState("running")


def survey() -> dict[int, ThreadState]:
    try:
        # If another thread goes on while Python makes an object for its frame, that frame may be gone.
        with sources.without_collections():
            frames = sys._current_frames()
            threads = [thread for thread in list(link.threads.values()) if thread.ident in frames]
            return {thread.number: state_of(thread, frames[thread.ident]) for thread in threads}
    except Exception:  # the script's own objects are looked at, and the next survey may do better
        return {}


def follow_end_of_flag_loop() -> None:
    """Comes before a call or a sync. A thread that has just slept in a `while` loop waited for a variable."""
    thread = link.thread
    polls = _polls.get(thread)
    if polls is None or polls.events != thread.events or polls.channels:
        return
    loops = [place[0] for place in polls.looks if place and is_flag_loop(place[0][0].co_filename, place[0][1])]
    others = [other for other in link.threads_ever if other is not thread] if loops else []
    setters = {other for other in others if (other.still_since or polls.moment) >= polls.first_moment}
    if any(other.has_loose_calls and setters - {other} for other in others):
        link.doubt(
            "has slept until one of several threads set a variable, and makes a call",
            "wait with a threading.Event, so that the order of the threads' calls is known",
        )
    for other in others:
        channel = waiting.new_channel("threads")
        link.record(Sent(channel, read_clock()), other)
        link.record(Received((channel,), "latest", read_clock(), "a flag", sources.here()))


def sleep(original: Function, seconds: float = 0) -> None:
    with Waiting("a flag", (), seconds):
        original(seconds)


def give_way(_original: Function) -> None:
    """A real job has a core for each process that spins. Here they would starve the one that works."""
    with Waiting("a flag", (), 0):
        _sleep(YIELD_SECONDS)


def read_counted(original: Function) -> Any:
    thread = link.followed
    if thread is not None and thread in _polls and sources.is_scripts(sys._getframe(2).f_code.co_filename):
        _polls[thread].clock_reads += 1
    return original()


def install() -> None:
    link.survey = survey
    Waiting.on_short_wait = staticmethod(
        lambda thread, wait: note_poll(thread, sys._getframe(), wait.what, wait.channels or ())
    )
    wrap(time, "sleep", sleep)
    wrap(os, "sched_yield", give_way)
    for name in CLOCKS:
        wrap(time, name, read_counted)
