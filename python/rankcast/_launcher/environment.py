"""The variables that a script sees: torchrun's, and its own list of GPUs while the real ones stay hidden."""

import os
import sys
from collections.abc import Mapping
from typing import Any, Literal

from rankcast._launcher.patches import Function, wrap
from rankcast._launcher.request import Request

GPU_LISTS = ("CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES")
OF_ONE_RANK = ("RANK", "LOCAL_RANK", "ROLE_RANK")


class Place:
    use: Literal["none", "read", "replaced"] = "replaced"
    """What the script has done with its rank. With `none`, the processes that it starts may be the ranks."""

    @classmethod
    def note_read(cls, name: object) -> None:
        if name in OF_ONE_RANK and cls.use == "none":
            cls.use = "read"


def user_is_reading() -> bool:
    """Libraries look at RANK whether or not the script goes by it."""
    from rankcast._launcher import sources

    files = (frame.f_code.co_filename for frame in sources.frames_from(sys._getframe(1)))
    reader = next(
        (file for file in files if sources.is_scripts(file) or file.startswith(sources.TORCH_FOLDER)),
        "site-packages",
    )
    return sources.is_users(reader)


def hide_real_gpus(given: Mapping[str, str]) -> None:
    """Libraries in C see no GPU, whatever `os.environ` says. Only `given` names count as the script's."""

    def unless_of_gpus(original: Function, name: Any, *value: Any) -> None:
        if os.fsdecode(name) in OF_ONE_RANK:
            Place.use = "replaced"
        if os.fsdecode(name) not in GPU_LISTS:
            original(name, *value)

    os.environ.update(dict.fromkeys(GPU_LISTS, ""))
    wrap(os, "putenv", unless_of_gpus)
    wrap(os, "unsetenv", unless_of_gpus)
    for name in GPU_LISTS:
        del os.environ[name]
    os.environ.update(given)

    def read(original: Function, variables: Any, name: Any) -> Any:
        if Place.use == "none" and name in OF_ONE_RANK and user_is_reading():
            Place.note_read(name)
        return original(variables, name)

    wrap(type(os.environ), "__getitem__", read)


def copy() -> dict[str, str]:
    use, variables = Place.use, dict(os.environ)
    Place.use = use
    return variables


def unused_rank_variables() -> tuple[str, ...]:
    return OF_ONE_RANK if Place.use == "none" else ()


def take_place(rank: int, request: Request, port: int) -> None:
    node, local_rank = divmod(rank, request.ranks_on_node)
    variables = {
        "RANK": rank,
        "WORLD_SIZE": request.world,
        "LOCAL_RANK": local_rank,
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
    Place.use = "none"
