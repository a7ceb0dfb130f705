"""Stand-ins for CUDA's streams and events. They run nothing, and record the order that they would impose."""

import contextlib
import itertools
import threading
import time
from collections.abc import Iterable
from typing import Any, Protocol

import torch

from rankcast._launcher import sources
from rankcast._launcher.capture import capturing
from rankcast._launcher.events import Mark, Sync, Wait, Waiter
from rankcast._launcher.link import link
from rankcast._launcher.placement import Devices, of_thread
from rankcast._launcher.waits import polling

numbers = itertools.count(1)


class Outstanding(Protocol):
    """A call that a host has gone past, and that is not known to be over."""

    is_settled: bool

    def settle(self) -> None: ...

    def finish(self, waiter: Waiter) -> bool: ...


_last_work: dict[str, int] = {}
"""Of each stream that has had a call, a number that changes with each."""
_outstanding: dict[str, dict[Outstanding, None]] = {}


def note_work_on(stream: str, calls: Iterable[Outstanding] = ()) -> None:
    _last_work[stream] = next(numbers)
    _outstanding.setdefault(stream, {}).update((call, None) for call in calls if not call.is_settled)


def outstanding_on(stream: str) -> list[Outstanding]:
    calls = _outstanding.get(stream, {})
    for call in [call for call in list(calls) if call.is_settled]:
        calls.pop(call, None)
    return list(calls)


def doubt_wait_under_lock() -> None:
    """The trace has only the order in which the processes happened to take the lock."""
    if link.thread.held_locks > 0:
        link.doubt(
            "waits for a call while it holds a lock, which another rank may need before that call,",
            "read the result first, and take the lock afterwards",
        )


def hold_host(calls: Iterable[Outstanding]) -> None:
    doubt_wait_under_lock()
    if link.is_ahead:
        link.stop_ahead(is_held=True)
    for call in calls:
        call.settle()


def sync(stream: str | None) -> None:
    if capturing.recording is not None:
        capturing.recording.operations.append(Sync(stream, sources.here()))
        return
    streams = list(_last_work) if stream is None else [stream]
    # A wait for a stream with no new call is not worth a record, unless another thread may add one.
    unseen = None if len(link.threads) == 1 else 0
    latest = {name: _last_work.get(name, unseen) for name in streams}
    if any(number is not None and _current.synced.get(name) != number for name, number in latest.items()):
        _current.synced.update(latest)
        polling.follow_end_of_flag_loop()
        link.record(Sync(stream))
        hold_host(call for name in streams for call in outstanding_on(name))


class StandIn:
    """What the real class has and this lacks is never the script's fault."""

    real: Any = object

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("__") and hasattr(self.real, name):
            link.give_up(
                f"uses {self.real.__name__}.{name}, which has no stand-in,", "leave that out for the check"
            )
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


class Event(StandIn):
    real = torch.cuda.Event

    def __init__(self, *_arguments: object, **_options: object) -> None:
        self._number: int | None = None
        self._calls: list[Outstanding] = []
        self._seconds = 0.0
        self.cuda_event = self.event_id = next(numbers)
        self.device: Any = None

    def record(self, stream: "Stream | None" = None) -> None:
        stream = stream or current_stream()
        self._seconds, self.device = time.perf_counter(), stream.device
        is_busy = stream.name in _last_work and _current.synced.get(stream.name) != _last_work[stream.name]
        self._number = next(numbers) if is_busy and capturing.recording is None else None
        if self._number is not None:
            self._calls = outstanding_on(stream.name)
            link.record(Mark(self._number, stream.name))

    def wait(self, stream: "Stream | None" = None) -> None:
        if self._number is not None and capturing.recording is None:
            name = (stream or current_stream()).name
            link.record(Wait(self._number, name))
            note_work_on(name, self._calls)

    def synchronize(self) -> None:
        if self._number is not None:
            link.record(Wait(self._number, None))
            hold_host(self._calls)

    def query(self) -> bool:
        if is_over := all(call.finish("poll") for call in self._calls):
            self.synchronize()
        return is_over

    def __reduce__(self) -> Any:
        link.doubt("gives a CUDA event to another process", "synchronize it here, and send a plain message")
        return Event, ()

    def elapsed_time(self, end_event: "Event") -> float:
        return (end_event._seconds - self._seconds) * 1000


class Stream(StandIn):
    real = torch.cuda.Stream
    _made = itertools.count(1)
    device_type = 1

    def __init__(
        self, device: object = None, priority: int = 0, stream_id: int | None = None, **_options: object
    ) -> None:
        self.device_index = Devices.index_of(device)
        self.stream_id = next(self._made) if stream_id is None else stream_id
        self.cuda_stream = self.native_handle = self._as_parameter_ = self.stream_id
        self.name = str(self.stream_id)
        self.priority = priority

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def device(self) -> Any:
        return torch.device("cuda", self.device_index)

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -1

    def is_capturing(self) -> bool:
        return capturing.recording is not None and self == current_stream()

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        event.wait(self)

    def wait_stream(self, stream: "Stream") -> None:
        self.wait_event(stream.record_event())

    def synchronize(self) -> None:
        sync(self.name)

    def query(self) -> bool:
        if is_over := all(call.finish("poll") for call in outstanding_on(self.name)):
            self.synchronize()
        return is_over

    def __enter__(self) -> "Stream":
        _current.outer.append((_current.stream, of_thread.index))
        set_stream(self)
        return self

    def __exit__(self, *_exception: object) -> None:
        _current.stream, of_thread.index = _current.outer.pop()


class ExternalStream(Stream):
    def __init__(self, stream_ptr: int, device: object = None, **_options: object) -> None:
        super().__init__(device, stream_id=stream_ptr)


class _Current(threading.local):
    def __init__(self) -> None:
        self.stream: Stream | None = None
        self.outer: list[tuple[Stream | None, int]] = []
        self.synced: dict[str, int | None] = {}


_current = _Current()


def current_name() -> str:
    return "0" if _current.stream is None else _current.stream.name


def current_stream(device: object = None) -> Stream:
    return _current.stream or default_stream(device)


def default_stream(device: object = None) -> Stream:
    return Stream(of_thread.index if device is None else device, stream_id=0)


def set_stream(stream: Stream | None) -> None:
    if stream is not None:
        _current.stream, of_thread.index = stream, stream.device_index


class StreamContext:
    """It can be entered again and again, as PyTorch's can."""

    def __init__(self, stream: Stream | None) -> None:
        self.stream = stream
        self._context: Any = stream or contextlib.nullcontext()

    def __enter__(self) -> None:
        self._context.__enter__()

    def __exit__(self, *exception: object) -> None:
        self._context.__exit__(*exception)
