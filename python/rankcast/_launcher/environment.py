"""The variables that a script sees: torchrun's, and its own list of GPUs while the real ones stay hidden."""

import os
from collections.abc import Mapping
from typing import Any

from rankcast._launcher.patches import Function, wrap
from rankcast._launcher.request import Request

GPU_LISTS = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")
OF_ONE_RANK = ("RANK", "LOCAL_RANK", "ROLE_RANK")


class Place:
    local_rank = 0
    is_unused = False
    """The script has shown no sign of knowing its rank, so the processes that it starts may be the ranks."""


def hide_real_gpus(given: Mapping[str, str]) -> None:
    """Libraries in C see no GPU, whatever `os.environ` says. Only `given` names count as the script's."""

    def unless_of_gpus(original: Function, name: Any, *value: Any) -> None:
        if os.fsdecode(name) in OF_ONE_RANK:
            Place.is_unused = False
        if os.fsdecode(name) not in GPU_LISTS:
            original(name, *value)

    os.environ.update(dict.fromkeys(GPU_LISTS, ""))
    wrap(os, "putenv", unless_of_gpus)
    wrap(os, "unsetenv", unless_of_gpus)
    for name in GPU_LISTS:
        del os.environ[name]
    os.environ.update(given)

    def read(original: Function, variables: Any, name: Any) -> Any:
        Place.is_unused &= name not in OF_ONE_RANK
        return original(variables, name)

    wrap(type(os.environ), "__getitem__", read)


def copy() -> dict[str, str]:
    is_unused, variables = Place.is_unused, dict(os.environ)
    Place.is_unused = is_unused
    return variables


def unused_rank_variables() -> tuple[str, ...]:
    return OF_ONE_RANK if Place.is_unused else ()


def take_place(rank: int, request: Request, port: int) -> None:
    node, Place.local_rank = divmod(rank, request.ranks_on_node)
    variables = {
        "RANK": rank,
        "WORLD_SIZE": request.world,
        "LOCAL_RANK": Place.local_rank,
        "LOCAL_WORLD_SIZE": request.ranks_on_node,
        "GROUP_RANK": node,
        "GROUP_WORLD_SIZE": request.nodes,
        "ROLE_RANK": rank,
        "ROLE_WORLD_SIZE": request.world,
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": port,
        "TORCHELASTIC_RUN_ID": "rankcast",
    }
    os.environ.update({name: str(value) for name, value in variables.items()})
    Place.is_unused = True
