"""Lets torch.distributed.rpc really run, since it needs no GPU and makes no NCCL call."""

import os
from typing import Any

from rankcast._launcher import sources, tensors
from rankcast._launcher.events import Join, Note
from rankcast._launcher.link import link
from rankcast._launcher.patches import Function, after_import, wrap
from rankcast._launcher.waits import polling


def start(
    original: Function,
    name: str,
    backend: Any = None,
    rank: int = -1,
    world_size: int | None = None,
    *rest: Any,
    **keywords: Any,
) -> None:
    size = world_size or int(os.environ.get("WORLD_SIZE", 0))
    own = rank if rank >= 0 else int(os.environ.get("RANK", -1))
    if not 0 <= own < size:
        link.give_up("joins an RPC group of no fixed size", "give init_rpc its rank and world_size")
    link.join(Join("rpc", own, size, sources.here()))
    what = "uses torch.distributed.rpc, whose own calls are run in one timing and not checked in others"
    link.tell(Note("rpc-run-once", what, "none is needed for the collectives, which are checked", is_doubt=False))
    polling.Threads.are_all_followed = False
    os.environ.setdefault("TP_SOCKET_IFNAME", "lo")
    original(name, backend, rank, world_size, *rest, **keywords)


def patch(rpc: Any) -> None:
    if rpc.is_available():
        wrap(rpc, "init_rpc", start)
        # Its threads are started in C++.
        rpc.internal._run_function = tensors.under_mode(rpc.internal._run_function)


def install() -> None:
    after_import("torch.distributed.rpc", patch)
