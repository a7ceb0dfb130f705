"""Stands in for libnccl.so as `ctypes` loads it. Its functions, their arguments and their numbers are nccl.h's."""

import ctypes
import ctypes.util
import itertools
import os
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.distributed as dist

from rankcast._launcher import blind_spots, distributed, exchanges, sources
from rankcast._launcher.capture import capturing, paused
from rankcast._launcher.events import Bracket, Communicator, Gpu, Join
from rankcast._launcher.exchanges import Members
from rankcast._launcher.gpu import addresses, cuda
from rankcast._launcher.group import variant_of
from rankcast._launcher.link import link
from rankcast._launcher.patches import Function, returning, wrap
from rankcast._launcher.placement import Devices, Tensor
from rankcast._launcher.work import Exchange, Work

LIBRARY = re.compile(r"lib[nr]ccl\.so")
UNIQUE_ID_BYTES = 128
DTYPES = "int8 uint8 int32 uint32 int64 uint64 float16 float32 float64 bfloat16 float8_e4m3fn float8_e5m2"
REDUCTIONS = ("SUM", "PRODUCT", "MAX", "MIN", "AVG")
SUCCESS, INVALID_ARGUMENT, INVALID_USAGE = 0, 4, 5


@dataclass
class Handle:
    communicator: Communicator
    members: Members
    index: int
    """Of its GPU."""


class _OfThread(threading.local):
    def __init__(self) -> None:
        self.depth = 0
        self.calls: list[tuple[Handle, list[Exchange], str]] = []


_group = _OfThread()
_handles: dict[int, Handle] = {}
_numbers = itertools.count(1)


def number(argument: Any) -> int:
    argument = getattr(argument, "_as_parameter_", argument)
    return int(getattr(argument, "value", argument) or 0)


def address(argument: Any) -> int:
    """Where a function declares a pointer, `ctypes` also takes the thing itself."""
    if isinstance(argument, ctypes.Structure | ctypes.c_int | ctypes.c_void_p):
        return ctypes.addressof(argument)
    return ctypes.cast(argument, ctypes.c_void_p).value or 0


def write_number(pointer: Any, value: int) -> None:
    ctypes.c_int.from_address(address(pointer)).value = value


def get_unique_id(pointer: Any) -> None:
    text = f"{link.lineage} {next(_numbers)}".encode()
    ctypes.memmove(address(pointer), text.ljust(UNIQUE_ID_BYTES, b"\0"), UNIQUE_ID_BYTES)


def init_rank(pointer: Any, size: Any, unique_id: Any, rank: Any, _config: Any = None) -> int | None:
    size, rank = number(size), number(rank)
    if not 0 <= rank < size:
        return INVALID_ARGUMENT
    if _group.depth > 0:
        link.give_up("creates NCCL communicators in a group of calls", "give each GPU a process of its own")
    job = link.join(Join(bytes(unique_id)[:UNIQUE_ID_BYTES], rank, size, sources.here(), is_direct=True))
    communicator = Communicator(job, (), tuple(range(size)), False, f"ncclComm {len(_handles) + 1}", rank)
    handle = next(_numbers)
    _handles[handle] = Handle(communicator, Members(range(size), rank), cuda.current_device())
    distributed.meet(variant_of(communicator, "set-up", is_by_hosts=True), gpu_of(_handles[handle]))
    ctypes.c_void_p.from_address(address(pointer)).value = handle
    return None


def gpu_of(handle: Handle) -> Gpu:
    return Gpu(Devices.names[handle.index])


def buffer(pointer: Any, count: Any, dtype: Any, parts: int = 1) -> Tensor:
    return addresses.tensor_at(
        number(pointer), number(count) * parts, getattr(torch, DTYPES.split()[number(dtype)])
    )


def reduction(op: Any) -> Any:
    return dist.ReduceOp(getattr(dist.ReduceOp, REDUCTIONS[number(op)]))


def all_reduce(members: Members, source: Any, target: Any, count: Any, dtype: Any, op: Any) -> list[Exchange]:
    return [
        exchanges.all_reduce(members, buffer(target, count, dtype), buffer(source, count, dtype), reduction(op))
    ]


def all_gather(members: Members, source: Any, target: Any, count: Any, dtype: Any) -> list[Exchange]:
    return [
        exchanges.all_gather_flat(members, buffer(target, count, dtype, len(members)), buffer(source, count, dtype))
    ]


def reduce_scatter(members: Members, source: Any, target: Any, count: Any, dtype: Any, op: Any) -> list[Exchange]:
    whole = buffer(source, count, dtype, len(members))
    return [exchanges.reduce_scatter(members, buffer(target, count, dtype), whole, reduction(op))]


def reduce(
    members: Members, source: Any, target: Any, count: Any, dtype: Any, op: Any, root: Any
) -> list[Exchange]:
    output = buffer(target, count, dtype) if number(root) == members.own else None
    return [exchanges.reduce(members, output, buffer(source, count, dtype), members[number(root)], reduction(op))]


def broadcast(members: Members, source: Any, target: Any, count: Any, dtype: Any, root: Any) -> list[Exchange]:
    is_copied = number(root) == members.own and number(source) != number(target)
    given = buffer(source, count, dtype) if is_copied else None
    return [exchanges.broadcast(members, buffer(target, count, dtype), members[number(root)], given)]


def all_to_all(members: Members, source: Any, target: Any, count: Any, dtype: Any) -> list[Exchange]:
    outputs, inputs = (
        buffer(one, count, dtype, len(members)).view(len(members), -1).unbind() for one in (target, source)
    )
    return exchanges.all_to_all(members, outputs, inputs)


def transfer(make: Callable[[Tensor, int], Exchange]) -> Callable[..., list[Exchange]]:
    return lambda members, pointer, count, dtype, peer: [make(buffer(pointer, count, dtype), members[number(peer)])]


def communicating(parts_of: Callable[..., list[Exchange]]) -> Function:
    """Each such function ends with a communicator and a stream."""

    def call(*arguments: Any) -> int | None:
        *own, communicator, stream = arguments
        if (handle := _handles.get(number(communicator))) is None:
            return INVALID_ARGUMENT
        with torch._C.DisableTorchFunction(), paused():
            parts = parts_of(handle.members, *own)
        _group.calls.append((handle, parts, str(number(stream))))
        if _group.depth == 0:
            launch_group()
        return None

    return call


def launch_group() -> None:
    calls, _group.calls = _group.calls, []
    record = link.record if capturing.recording is None else capturing.recording.operations.append
    if len(calls) > 1:
        record(Bracket("group_start"))
    works = [Work(handle.communicator, parts).launch(stream) for handle, parts, stream in calls]
    if len(calls) > 1:
        record(Bracket("group_end"))
    for work, (_, _, stream) in zip(works, calls, strict=True):
        work.finish_on(stream)


def group_start() -> None:
    _group.depth += 1


def group_end() -> int | None:
    if _group.depth == 0:
        return INVALID_USAGE
    _group.depth -= 1
    if _group.depth == 0:
        launch_group()
    return None


MAJOR, MINOR, PATCH = cuda.NCCL_VERSION
FUNCTIONS: dict[str, Function] = {
    "ncclGetVersion": lambda pointer: write_number(pointer, MAJOR * 10000 + MINOR * 100 + PATCH),
    "ncclGetErrorString": lambda code: (
        b"invalid argument" if number(code) == INVALID_ARGUMENT else b"invalid usage"
    ),
    "ncclGetLastError": returning(b""),
    "ncclGetUniqueId": get_unique_id,
    "ncclCommInitRank": init_rank,
    "ncclCommInitRankConfig": init_rank,
    "ncclCommCount": lambda handle, pointer: write_number(pointer, len(_handles[number(handle)].members)),
    "ncclCommUserRank": lambda handle, pointer: write_number(pointer, _handles[number(handle)].members.own),
    "ncclCommCuDevice": lambda handle, pointer: write_number(pointer, _handles[number(handle)].index),
    "ncclCommGetAsyncError": lambda handle, pointer: write_number(pointer, SUCCESS),
    **dict.fromkeys(("ncclCommDestroy", "ncclCommAbort", "ncclCommFinalize"), returning(None)),
    "ncclGroupStart": group_start,
    "ncclGroupEnd": group_end,
    "ncclAllReduce": communicating(all_reduce),
    "ncclAllGather": communicating(all_gather),
    "ncclReduceScatter": communicating(reduce_scatter),
    "ncclReduce": communicating(reduce),
    "ncclBroadcast": communicating(broadcast),
    "ncclBcast": communicating(lambda members, pointer, *rest: broadcast(members, pointer, pointer, *rest)),
    "ncclAlltoAll": communicating(all_to_all),
    "ncclSend": communicating(transfer(exchanges.send)),
    "ncclRecv": communicating(transfer(exchanges.recv)),
}


class Symbol:
    """It takes the `restype` and `argtypes` that a script gives it, and needs neither."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *arguments: Any) -> Any:
        if self.__name__ not in FUNCTIONS:
            link.give_up(f"calls {self.__name__}, which has no stand-in,", blind_spots.LIBRARY_FIX)
        result = FUNCTIONS[self.__name__](*arguments)
        return SUCCESS if result is None else result


class Library(ctypes.CDLL):
    def __getitem__(self, name: Any) -> Any:
        if not name.startswith("nccl"):
            raise AttributeError(name)
        return Symbol(name)


def load(original: Function, library: Any, name: Any, *arguments: Any, **keywords: Any) -> None:
    if not (LIBRARY.match(os.path.basename(str(name))) and sources.script_is_calling()):
        original(library, name, *arguments, **keywords)
        return
    original(library, None)
    library.__class__, library._name = Library, name


def install() -> None:
    wrap(ctypes.CDLL, "__init__", load)
    wrap(ctypes.util, "find_library", lambda original, name: "libnccl.so.2" if name == "nccl" else original(name))
