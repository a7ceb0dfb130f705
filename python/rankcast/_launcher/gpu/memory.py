"""Stands in for CUDA's allocator, which always seems empty."""

import collections
import itertools
from typing import Any

import torch

from rankcast._launcher.blind_spots import Allocator
from rankcast._launcher.gpu import cuda
from rankcast._launcher.patches import returning

pool_numbers = itertools.count(1)


class MemPool:
    def __init__(self, *_arguments: object, **_options: object) -> None:
        self.id = (0, next(pool_numbers))

    use_count = staticmethod(returning(1))
    snapshot = staticmethod(returning([]))


def statistics(*_arguments: object, **_options: object) -> dict[str, int]:
    Allocator.was_asked = True
    return collections.defaultdict(int)


def amount(*_arguments: object, **_options: object) -> int:
    Allocator.was_asked = True
    return 0


def free_and_total(*_arguments: object, **_options: object) -> tuple[int, int]:
    return cuda.MEMORY_BYTES - amount(), cuda.MEMORY_BYTES


ACTIONS = """empty_cache empty_host_cache ipc_collect set_per_process_memory_fraction caching_allocator_enable
    reset_peak_memory_stats reset_accumulated_memory_stats reset_max_memory_allocated reset_max_memory_cached
    reset_peak_host_memory_stats reset_accumulated_host_memory_stats _set_allocator_settings _record_memory_history
    _accelerator_setAllocatorSettings _host_emptyCache"""
AMOUNTS = """memory_allocated max_memory_allocated memory_reserved max_memory_reserved memory_cached
    max_memory_cached memory_usage device_memory_used"""
STAND_INS: dict[str, Any] = {
    **dict.fromkeys(ACTIONS.split(), returning(None)),
    **dict.fromkeys(AMOUNTS.split(), amount),
    **dict.fromkeys(("memory_stats", "host_memory_stats"), statistics),
    **dict.fromkeys(("mem_get_info", "get_memory_info"), free_and_total),
    **dict.fromkeys(("memory_summary", "list_gpu_processes"), returning("")),
    **dict.fromkeys(("use_mem_pool", "caching_allocator_disabled"), cuda.nothing_around),
    "memory_snapshot": lambda *_, **_options: [],
    "get_allocator_backend": returning("native"),
    "get_per_process_memory_fraction": returning(1.0),
    "graph_pool_handle": lambda: MemPool().id,
    "MemPool": MemPool,
}


def install() -> None:
    modules = (torch.cuda, torch.cuda.memory, torch.cuda.graphs, torch.accelerator, torch._C)
    cuda.replace((*modules, getattr(torch.accelerator, "memory", None)), STAND_INS)
