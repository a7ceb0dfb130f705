"""Follows ZMQ's sockets, PyTorch's stores, and waits on several files at once."""

import datetime
import multiprocessing.connection
import selectors
import zlib
from typing import Any

import torch.distributed as dist

from rankcast._launcher import children
from rankcast._launcher.events import Channel, Holds
from rankcast._launcher.link import link
from rankcast._launcher.patches import Function, after_import, wrap
from rankcast._launcher.waits import processes, waiting
from rankcast._launcher.waits.waiting import Waiting

OWN_THREADS: Channel = ("threads",)
_ends: dict[int, list[Channel]] = {}
"""The addresses of each ZMQ socket, by its file. An asyncio socket and the one that it works through share that."""


def opposite(ends: list[Channel]) -> list[Channel]:
    return [(kind, address, not is_bound) for kind, address, is_bound in ends]


def follow_zmq(zmq: Any) -> None:
    def ends_of(socket: Any) -> list[Channel]:
        return [] if socket.closed else _ends.get(socket.getsockopt(zmq.FD), [])

    def note_address(socket: Any, address: str, is_bound: bool) -> None:
        # A host has many names, and each context has its own addresses in the process.
        name = address.rpartition(":")[2] if address.startswith("tcp") else address
        end = ("zmq", (link.lineage, name) if address.startswith("inproc") else name, is_bound)
        _ends.setdefault(socket.getsockopt(zmq.FD), []).append(end)
        link.tell(Holds(end))

    def bind(original: Function, socket: Any, addr: str) -> Any:
        result = original(socket, addr)
        note_address(socket, socket.getsockopt(zmq.LAST_ENDPOINT).decode(), is_bound=True)
        return result

    def connect(original: Function, socket: Any, addr: str) -> Any:
        result = original(socket, addr)
        note_address(socket, addr, is_bound=False)
        return result

    def close(original: Function, socket: Any, *arguments: Any, **keywords: Any) -> None:
        ends_of(socket).clear()
        original(socket, *arguments, **keywords)

    def timeout_of(socket: Any, flags: int, option: int) -> float | None:
        milliseconds = 0 if flags & zmq.DONTWAIT else socket.getsockopt(option)
        return None if milliseconds < 0 else milliseconds / 1000

    def digest_of(frame: Any) -> int:
        view = memoryview(frame)
        return zlib.crc32(view if view.c_contiguous else view.tobytes())

    def send(original: Function, socket: Any, data: Any, flags: int = 0, *rest: Any, **keywords: Any) -> Any:
        ends = ends_of(socket)
        with Waiting(
            "a ZMQ socket with no room", opposite(ends) or None, timeout_of(socket, flags, zmq.SNDTIMEO)
        ) as wait:
            for end in ends if not flags & zmq.SNDMORE and not isinstance(data, str) else []:
                wait.send(end, digest_of(data))
            return original(socket, data, flags, *rest, **keywords)

    def receive(original: Function, socket: Any, flags: int = 0, *rest: Any, **keywords: Any) -> Any:
        with Waiting(
            "a ZMQ socket", opposite(ends_of(socket)) or None, timeout_of(socket, flags, zmq.RCVTIMEO)
        ) as wait:
            frame = original(socket, flags, *rest, **keywords)
        if not socket.getsockopt(zmq.RCVMORE):
            is_subscriber = socket.getsockopt(zmq.TYPE) in (zmq.SUB, zmq.XSUB)
            wait.receive(
                "message",
                digest=digest_of(frame),
                reader=(link.lineage, socket.underlying) if is_subscriber else None,
            )
        return frame

    def poll(original: Function, poller: Any, timeout: float | None = None) -> Any:
        sources = [
            opposite(ends_of(one)) if isinstance(one, zmq.Socket) else channels_of_file(one)
            for one, _ in poller.sockets
        ]
        channels = [channel for source in sources for channel in source] if all(sources) else None
        with Waiting("a ZMQ socket", channels, None if timeout is None or timeout < 0 else timeout / 1000):
            return original(poller, timeout)

    wrap(zmq.Socket, "bind", bind)
    wrap(zmq.Socket, "connect", connect)
    wrap(zmq.Socket, "close", close)
    wrap(zmq.Socket, "send", send)
    wrap(zmq.Socket, "recv", receive)
    wrap(zmq.Poller, "poll", poll)


def channels_of_file(file: Any) -> list[Channel]:
    """Empty for one that is not followed."""
    if isinstance(file, multiprocessing.connection.Connection):
        return [processes.channel_of_pipe(file)]
    if file in children.sentinels:
        return [children.end_of(children.sentinels[file])]
    return opposite(_ends.get(file, []))


def select(original: Function, selector: Any, timeout: float | None = None) -> Any:
    if link.followed is None or link.followed.wait is not None:
        return original(selector, timeout)
    keys = list((selector.get_map() or {}).values())
    # An event loop has a socket by which other threads wake it.
    own = [key for key in keys if isinstance(key.data, tuple) and "_read_from_self" in repr(key.data[0])]
    sources = [[OWN_THREADS] if key in own else channels_of_file(key.fileobj) for key in keys]
    channels = [channel for source in sources for channel in source] if all(sources) else None
    is_of_children = bool(channels) and all(channel[0] == "end" for channel in channels or [])
    what = "its event loop" if own else "the end of a process" if is_of_children else "a pipe"
    # What a loop's timers are for cannot be told, so it is only known to be stuck when it has none soon.
    if own and timeout is not None and timeout < waiting.LONG_WAIT_SECONDS:
        channels = None
    with Waiting(what, channels, timeout):
        return original(selector, timeout)


def follow_stores() -> None:
    def put(original: Function, store: Any, key: str, *values: Any, **keywords: Any) -> Any:
        waiting.send(("store", key))
        return original(store, key, *values, **keywords)

    def wait(original: Function, store: Any, keys: Any, timeout: datetime.timedelta | None = None) -> Any:
        channels = [("store", key) for key in ([keys] if isinstance(keys, str | bytes) else keys)]
        with Waiting(f"{keys!r} in a store", channels, (timeout or store.timeout).total_seconds()) as blocked:
            result = original(store, keys) if timeout is None else original(store, keys, timeout)
        for channel in channels:
            blocked.receive("latest", [channel])
        return result

    for name in ("set", "add", "compare_set"):
        wrap(dist.Store, name, put)
    wrap(dist.Store, "wait", wait)
    wrap(dist.Store, "get", lambda original, store, key: wait(original, store, key))


def install() -> None:
    after_import("zmq", follow_zmq)
    for owner in (selectors.PollSelector, selectors.EpollSelector):
        wrap(owner, "select", select)
    follow_stores()
