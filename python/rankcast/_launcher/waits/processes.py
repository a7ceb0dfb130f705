"""Follows what `multiprocessing` gives processes to share."""

import multiprocessing.connection
import multiprocessing.heap
import multiprocessing.queues
import multiprocessing.reduction
import multiprocessing.shared_memory
import multiprocessing.synchronize
import os
import threading
from typing import Any

import torch

from rankcast._launcher import opaque, sources
from rankcast._launcher.events import SHARED_MEMORY, Channel, Holds, PipeEnds
from rankcast._launcher.link import link
from rankcast._launcher.patches import Function, wrap
from rankcast._launcher.placement import Devices, is_on_host, marked, marked_index, placed
from rankcast._launcher.waits import waiting
from rankcast._launcher.waits.waiting import Waiting, always, follow_sends, follow_waits, no_timeout

LOCKS = (multiprocessing.synchronize.Lock, multiprocessing.synchronize.RLock)


def channel_of(shared: Any) -> Channel:
    """Each is built on a semaphore, which has one name in all processes."""
    for part in ("_rlock", "_flag", "_wait_semaphore", "_cond"):
        if part in vars(shared) and not isinstance(vars(shared)[part], bool | threading.Condition):
            return channel_of(vars(shared)[part])
    return waiting.own_channel(shared)


def name_semaphore(original: Function, lock: Any) -> None:
    original(lock)
    name = lock._semlock.name
    lock._rankcast_channel = ("processes", name) if name else waiting.new_channel("processes")
    acquire, release = lock.acquire, lock.release
    channel = lock._rankcast_channel
    # A lock, or a semaphore that has permits to start with, may be taken in any order.
    is_signal = issubclass(type(lock), multiprocessing.synchronize.Semaphore) and lock._semlock._get_value() == 0

    def acquire_followed(block: bool = True, timeout: float | None = None) -> Any:
        with Waiting("a semaphore or a lock", [channel], timeout if block else 0) as wait:
            is_acquired = acquire(block, timeout)
        if is_acquired and is_signal:
            wait.receive("message")
        count_held_locks(is_acquired and isinstance(lock, LOCKS))
        return is_acquired

    def release_followed() -> None:
        if is_signal:
            waiting.send(channel)
        count_held_locks(-isinstance(lock, LOCKS))
        release()

    lock.acquire, lock.release = acquire_followed, release_followed


def channel_of_pipe(end: Any) -> Channel:
    """The ends of a one-way pipe have one inode. The hub is told of the others."""
    return ("pipe", None if end.closed else os.fstat(end.fileno()).st_ino)


def make_pipe(original: Function, duplex: bool = True) -> Any:
    ends = original(duplex)
    if duplex:
        link.tell(PipeEnds(*map(channel_of_pipe, ends)))
    return ends


def note_shared_memory(original: Function, *arguments: Any, **keywords: Any) -> Any:
    link.tell(Holds(SHARED_MEMORY))
    return original(*arguments, **keywords)


def rebuilt(
    rebuild: Function, arguments: tuple[Any, ...], is_hosts: bool, gpu: int | None, kernel: str | None
) -> Any:
    tensor = rebuild(*arguments)
    opaque.mark([tensor], kernel)
    return marked(tensor) if is_hosts else placed(tensor, None if gpu is None else Devices.index_of(gpu))


def reduce_tensor(tensor: Any) -> Any:
    """In the other process it lies where it did, and still lacks what a kernel would have written."""
    marks = is_on_host(tensor), marked_index([tensor]), opaque.kernel_behind([tensor])
    return rebuilt, (*torch.multiprocessing.reductions.reduce_tensor(tensor), *marks)


def count_held_locks(change: int) -> None:
    """Only the script's own. A pool that ends keeps its queue's for good."""
    if change != 0 and link.followed is not None and sources.script_is_calling():
        link.followed.held_locks += change


def follow_holders() -> None:
    def enter(original: Function, lock: Any) -> Any:
        entered = original(lock)
        count_held_locks(isinstance(lock, LOCKS))
        return entered

    def leave(original: Function, lock: Any, *exception: object) -> Any:
        count_held_locks(-isinstance(lock, LOCKS))
        return original(lock, *exception)

    wrap(multiprocessing.synchronize.SemLock, "__enter__", enter)
    wrap(multiprocessing.synchronize.SemLock, "__exit__", leave)


def install() -> None:
    synchronize, queues, connection = (
        multiprocessing.synchronize,
        multiprocessing.queues,
        multiprocessing.connection,
    )
    wrap(synchronize.SemLock, "_make_methods", name_semaphore)
    follow_waits(synchronize.SemLock, "__enter__", "a semaphore or a lock", channel_of, None, no_timeout)
    follow_holders()
    waiting.follow_primitives(synchronize, channel_of)
    # That of `multiprocessing` inherits its waiting.
    follow_waits(threading.Barrier, "wait", "a barrier", channel_of, "each", is_over=always)
    for owner in (queues.Queue, queues.SimpleQueue):
        waiting.follow_queue(owner, channel_of)
    follow_sends(queues.JoinableQueue, "put", "a full queue", channel_of)
    waiting.follow_tasks(queues.JoinableQueue, channel_of)
    wrap(connection, "Pipe", make_pipe)
    follow_sends(connection.Connection, "_send_bytes", "a full pipe", channel_of_pipe)
    follow_waits(connection.Connection, "_recv_bytes", "a pipe", channel_of_pipe, "message", no_timeout, always)
    wrap(multiprocessing.shared_memory.SharedMemory, "__init__", note_shared_memory)
    wrap(multiprocessing.heap.Arena, "__init__", note_shared_memory)
    for name in ("_share_fd_cpu_", "_share_filename_cpu_"):
        wrap(torch.UntypedStorage, name, note_shared_memory)
    for kind in (torch.Tensor, torch.nn.Parameter):
        multiprocessing.reduction.register(kind, reduce_tensor)
    wrap(torch.multiprocessing.reductions, "storage_from_cache", note_shared_memory)
