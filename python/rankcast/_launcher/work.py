"""Launches calls, and fills their results in when they are waited for."""

import _thread
import collections
import ctypes
import dataclasses
import datetime
import os
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.distributed as dist

from rankcast._launcher import blind_spots, opaque, sources, streams
from rankcast._launcher.capture import capturing, paused
from rankcast._launcher.events import Call, Communicator, Gpu, Launch, OpaquePayload, Post, Wait, Waiter
from rankcast._launcher.link import link
from rankcast._launcher.placement import Tensor, storage_of
from rankcast._launcher.waits import polling
from rankcast._launcher.waits.waiting import Waiting

MOST_DEFERRED = 64
PASS_RESULTS_ON = tuple(
    sources.TORCH_FOLDER + name
    for name in ("distributed/distributed_c10d.py", "distributed/c10d_logger.py", "overrides.py")
)


@dataclass
class Exchange:
    """One rank's part in one call. A rank that gives None sends only word of its arrival."""

    call: Call
    given: Sequence[tuple[Sequence[int], Tensor | None]] = ()
    """Each tensor, with the ranks that take it."""
    sources: Sequence[int] = ()
    outputs: Sequence[Tensor] = ()
    fill: Callable[[list[bytes]], None] = lambda _: None
    """Takes the sources' values, in their order."""
    receipts: Sequence[int] = ()
    """The ranks whose arrival ends a broadcast on its root, which needs nothing of theirs."""
    keys: list[Hashable] = field(default_factory=list)
    receipt_keys: list[Hashable] = field(default_factory=list)


def payload_of(tensor: Tensor | None) -> bytes:
    if tensor is None or tensor.numel() == 0:
        return b""
    dense = torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor.detach())
    payload = ctypes.string_at(dense.data_ptr(), dense.nbytes)
    if kernel := opaque.kernel_behind([tensor]):
        payload = OpaquePayload(payload)
        payload.kernel = kernel
    return payload


def memory_of(tensor: Tensor) -> range:
    return range(tensor.data_ptr(), tensor.data_ptr() + tensor.nbytes)


_calls_made: collections.Counter[Hashable] = collections.Counter()
_unfinished: dict[Communicator, list["Work"]] = collections.defaultdict(list)
_unsettled: dict["Work", None] = {}
deferred: list["Work"] = []
"""Calls whose results no rank could give yet, and that a host has gone past as it would on a GPU."""
_lock = _thread.RLock()


def posts_for(communicator: Communicator, exchange: Exchange) -> list[Post]:
    """Also sets the exchange's keys. A key holds all that must agree, so no values reach an unlike call."""
    call, own = exchange.call, communicator.own_rank
    series = (communicator, call.op, call.peer) if call.is_transfer else (communicator,)
    _calls_made[series] += 1
    likeness = (call.count_values, call.dtype) if call.is_transfer else tuple(call)
    stem = (
        communicator.job,
        communicator.identity,
        communicator.ranks,
        communicator.is_by_hosts,
        _calls_made[series],
        likeness,
    )
    # Values that each taker gets for itself alone are addressed to it, and it answers with a receipt.
    is_addressed = call.is_transfer or call.op in ("scatter", "gather", "reduce")
    exchange.keys = [(stem, source, own if is_addressed else None) for source in exchange.sources]
    exchange.receipt_keys = [(stem, rank, None) for rank in exchange.receipts]
    posts = [Post((key, "taken"), b"", 1) for key in exchange.keys if is_addressed]
    for takers, tensor in exchange.given:
        payload = payload_of(tensor)
        if is_addressed:
            posts += [Post((stem, own, taker), payload, 1) for taker in takers]
            exchange.receipt_keys += [((stem, own, taker), "taken") for taker in takers]
        else:
            posts.append(Post((stem, own, None), payload, len(takers)))
    return posts


def can_defer() -> bool:
    """Whether every use of the results will be seen. PyTorch's own code also uses them from C++."""
    if len(deferred) >= MOST_DEFERRED or torch._C._current_graph_task_id() != -1:
        return False
    for frame in sources.frames_from(sys._getframe(1)):
        file = frame.f_code.co_filename
        if sources.is_scripts(file):
            return True
        if (
            file.startswith(sources.TORCH_FOLDER)
            and file not in PASS_RESULTS_ON
            or frame.f_code.co_name == "replay"
        ):
            return False
    return False


def finish_deferred(tensors: Iterable[Tensor] | None) -> None:
    """Those that write any of `tensors`, or else all."""
    storages = None if tensors is None else {id(storage_of(tensor)) for tensor in tensors}
    for work in list(deferred):
        if storages is None or any(id(storage_of(output)) in storages for output in work.result()):
            work.finish("stream")


class Work(dist.Work):
    """Calls that go as one kernel."""

    __hash__ = object.__hash__

    def __init__(self, communicator: Communicator, exchanges: Iterable[Exchange] = ()) -> None:
        super().__init__()
        self.communicator = communicator
        self.exchanges = list(exchanges)
        self.gpu: Gpu | None = None
        self.is_settled = False
        """It has its results, and its own values have been taken."""
        self._number = next(streams.numbers)
        self._is_finished = False
        self._was_polled = False
        self._finishing = _thread.allocate_lock()
        self._replayed: Work | None = None
        """Of a captured call: itself, as the graph's latest replay makes it."""
        self._is_captured = False

    def launch(self, direct_stream: str | None = None) -> "Work":
        """With `direct_stream` it runs on that stream, and not on its group's own."""
        if not self.exchanges:
            self._is_finished = self.is_settled = True
            return self
        polling.follow_end_of_flag_loop()
        link.thread.has_loose_calls = True
        calls = [exchange.call for exchange in self.exchanges]
        entry = sources.torch_entry()
        is_telling = entry and entry.removeprefix("i") != calls[0].op
        at = f"{sources.here()}, in {entry}" if is_telling else sources.here()
        blind_spots.doubt_loops_over_sets(at)
        stream = direct_stream or streams.current_name()
        launch = Launch(self._number, self.communicator, calls, stream, at, self.gpu, direct_stream is not None)
        if capturing.recording is not None and not self.communicator.is_by_hosts:
            self._is_captured = True
            capturing.recording.operations.append(launch)
            capturing.recording.steps.append(self._post_again)
        else:
            self._post(launch)
        return self

    def _post_again(self) -> None:
        self._replayed = Work(self.communicator, map(dataclasses.replace, self.exchanges))
        self._replayed._post(None)
        streams.note_work_on(streams.current_name(), [self._replayed])

    def _post(self, launch: Launch | None) -> None:
        with torch._C.DisableTorchFunction(), paused():
            self._finish_what_it_reads()
            with _lock:
                posts = [post for exchange in self.exchanges for post in posts_for(self.communicator, exchange)]
                _unfinished[self.communicator].append(self)
                _unsettled[self] = None
        if launch is not None:
            link.record(launch)
        for post in posts if not link.is_ahead else []:
            link.record(post)
        link.flush()

    def _finish_what_it_reads(self) -> None:
        """A communicator keeps its kernels in order, so one may read another's result with no wait between them."""
        given = [tensor for one in self.exchanges for _, tensor in one.given if tensor is not None]
        if deferred:
            finish_deferred([*given, *self.result()])
        if self.communicator.is_by_hosts or not _unfinished[self.communicator]:
            return
        read = [memory_of(tensor) for tensor in given]
        for earlier in reversed(list(_unfinished[self.communicator])):
            written = [memory_of(tensor) for tensor in earlier.result()]
            if any(first.start < second.stop and second.start < first.stop for first in read for second in written):
                earlier.finish("stream")
                return

    def finish(self, waiter: Waiter) -> bool:
        """Fills in its results, and those of the calls that it follows."""
        with _lock:
            if self._is_finished:
                return True
            queue = _unfinished[self.communicator]
            end = next(place for place, work in enumerate(queue) if work is self) + 1
            needed = [work for work in queue[:end] if work is self or self._follows(work)]
            works = [work for work in needed if work._finishing.acquire(blocking=False)]
        try:
            if not fill(works, waiter):
                return False
        finally:
            for work in works:
                work._finishing.release()
            link.raise_interruption()
        for work in (work for work in needed if not work._is_finished):
            if waiter == "poll":
                return False
            with Waiting("a call of another thread", [("threads",)]), work._finishing:
                pass
        return self.finish(waiter)

    def mark_finished(self) -> None:
        with _lock:
            self._is_finished = True
            _unfinished[self.communicator][:] = [
                work for work in _unfinished[self.communicator] if work is not self
            ]
            deferred[:] = [work for work in deferred if work is not self]
            if not any(exchange.receipt_keys for exchange in self.exchanges):
                self._mark_settled()

    def _mark_settled(self) -> bool:
        with _lock:
            was_settled, self.is_settled = self.is_settled, True
            _unsettled.pop(self, None)
        return not was_settled

    def settle(self) -> None:
        """The host waits for it. Sends are not buffered at first, so that it shows if anything depends on that."""
        if self.finish("host") and self._mark_settled():
            link.receive([key for exchange in self.exchanges for key in exchange.receipt_keys], "buffer")
            link.raise_interruption()

    def _follows(self, earlier: "Work") -> bool:
        """Gloo's transfers keep no order with other calls."""
        has_transfer = self.exchanges[0].call.is_transfer or earlier.exchanges[0].call.is_transfer
        return not (self.communicator.is_by_hosts and has_transfer)

    def finish_on(self, stream: str) -> None:
        if self._is_captured:
            if capturing.recording is not None:
                capturing.recording.steps.append(self._finish_again)
            return
        if not can_defer():
            self.finish("stream")
        elif not self.finish("deferrable") and not link.is_ahead:
            deferred.append(self)
        streams.note_work_on(stream, [self])

    def _finish_again(self) -> None:
        if self._replayed is not None:
            self._replayed.finish("stream")

    def wait(self, timeout: datetime.timedelta | None = None) -> bool:
        by_host = (
            self.communicator.is_by_hosts
            or bool(timeout)
            or any(exchange.call.op == "barrier" for exchange in self.exchanges)
            or "1" in (os.environ.get("TORCH_NCCL_BLOCKING_WAIT"), os.environ.get("NCCL_BLOCKING_WAIT"))
        )
        stream = streams.current_name()
        if not self._is_captured:
            link.record(Wait(self._number, None if by_host else stream))
        elif by_host:
            streams.sync(stream)
        if by_host and not self._is_captured:
            streams.doubt_wait_under_lock()
            self.settle()
        else:
            self.finish_on(stream)
        return True

    def synchronize(self) -> None:
        self.wait()

    block_current_stream = synchronize

    def is_completed(self) -> bool:
        # A script that looks once and goes on must not be taken to have waited.
        if self._is_captured or (not self._is_finished and not self._was_polled):
            self._was_polled = True
            return False
        if not self.finish("poll"):
            return False
        link.record(Wait(self._number, None))
        return True

    def is_success(self) -> bool:
        return True

    def result(self) -> list[Tensor]:
        return [tensor for exchange in self.exchanges for tensor in exchange.outputs]

    def get_future(self) -> Any:
        """PyTorch waits for futures where nothing can step in, so the result is fetched now."""
        if sources.script_is_calling() and not self._is_captured:
            self.finish("future")
        self.wait()
        future = torch.futures.Future()
        future.set_result(self.result())
        return future


def fill(works: list[Work], waiter: Waiter) -> bool:
    exchanges = [exchange for work in works for exchange in work.exchanges]
    keys = [key for exchange in exchanges for key in exchange.keys]
    payloads = link.receive(keys, waiter) if keys or link.is_ahead else []
    if payloads is None:
        return False
    arrived = iter(payloads)
    with torch._C.DisableTorchFunction(), torch.inference_mode(), paused():
        for exchange in exchanges:
            values = [next(arrived) for _ in exchange.keys]
            exchange.fill(values)
            opaque.mark(
                exchange.outputs, next((one.kernel for one in values if isinstance(one, OpaquePayload)), None)
            )
    for work in works:
        work.mark_finished()
    return True


def synchronize_device(device: object = None) -> None:
    pending = [work for work in list(_unsettled) if not work.communicator.is_by_hosts]
    if pending and capturing.recording is None:
        streams.note_work_on(streams.current_name(), pending)
    streams.sync(None)
