"""Where a tensor would be on a GPU machine.

Memory that is known to be the host's carries a mark. All other memory, gradients included, counts as the GPU's.
"""

import os
import threading
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from rankcast._launcher import sources
from rankcast._launcher.events import Gpu
from rankcast._launcher.link import link

Tensor = Any


class _Host(str):
    """The CPU, where PyTorch's own code would ask for it on a GPU machine too."""


HOST = _Host("cpu")
PASSES_DEVICES_ON = sources.TORCH_FOLDER + "nn/modules/"
MARK = "_rankcast_is_on_host"
GPU_MARK = "_rankcast_gpu"
MOST_INDICES = 8
"""A tuple this short may be an index or a shape, with a tensor in any place."""


class _OfThread(threading.local):
    index = 0
    default: object = None


of_thread = _OfThread()
"""Its current GPU, and the device that it makes tensors on."""


def visible_gpus() -> list[str]:
    """Their names among the node's, by the script's index."""
    if Devices.names_at_probe is not None:
        return Devices.names_at_probe
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    if listed is None:
        return [str(index) for index in range(link.gpus_on_node)]
    return [name.strip() for name in listed.split(",") if name.strip() not in ("", "-1")]


class Devices:
    is_initialized = False
    is_in_bad_fork = False
    names: list[str] = []  # noqa: RUF012
    """CUDA reads its list of GPUs once."""
    names_at_probe: list[str] | None = None
    """`is_available` starts the driver, which reads that list too."""
    last_index: int | None = None
    """Of the GPU that the script last picked or put a tensor on. Tensors with no mark are taken to be there."""
    with_tensors: set[int] = set()  # noqa: RUF012

    @classmethod
    def initialize(cls) -> None:
        if cls.is_in_bad_fork:
            raise RuntimeError(
                "CUDA cannot be used in a fork of a process that has used it: use the 'spawn' start method"
            )
        if not cls.is_initialized:
            cls.names, cls.is_initialized = visible_gpus(), True

    @classmethod
    def index_of(cls, gpu: Any) -> int:
        cls.initialize()
        named = gpu if type(gpu) is int else None if gpu is None else torch.device(gpu).index
        index: int = of_thread.index if named is None else named
        if index >= len(cls.names):
            raise ValueError(f"invalid device ordinal {index}: this process sees {len(cls.names)} devices")
        return index

    @classmethod
    def note_use(cls, gpu: Any) -> int:
        cls.last_index = cls.index_of(gpu)
        cls.with_tensors.add(cls.last_index)
        return cls.last_index


def index_of_tensor(tensor: Tensor) -> int:
    return int(
        getattr(storage_of(tensor), GPU_MARK, of_thread.index if Devices.last_index is None else Devices.last_index)
    )


def gpu_of(tensor: Tensor) -> Gpu | None:
    """Without a tensor, the GPU that the script last named. None if it has named none."""
    if Devices.last_index is None:
        return None
    is_certain = hasattr(storage_of(tensor), GPU_MARK) or Devices.with_tensors <= {Devices.last_index}
    return Gpu(Devices.names[index_of_tensor(tensor)], is_certain)


def placed(result: Any, index: int | None) -> Any:
    for tensor in tensors_in([result]) if index is not None else ():
        if (storage := storage_of(tensor)) is not None and not hasattr(storage, GPU_MARK):
            setattr(storage, GPU_MARK, index)
    return result


def marked_index(tensors: Iterable[Tensor]) -> int | None:
    marks = (getattr(storage_of(tensor), GPU_MARK, None) for tensor in tensors)
    return next((mark for mark in marks if mark is not None), None)


def storage_of(tensor: Tensor) -> Any:
    try:
        with torch._C.DisableTorchFunction():
            if tensor is None:
                return None
            if type(tensor).__torch_dispatch__ is torch.Tensor.__torch_dispatch__:
                return tensor.untyped_storage()
            return storage_of(tensor._local_tensor) if hasattr(tensor, "_local_tensor") else None
    except RuntimeError:  # it is sparse, or inside a transform such as vmap
        return None


def is_on_host(tensor: Tensor) -> bool:
    return hasattr(storage_of(tensor), MARK)


def may_hold_tensors(value: Any) -> bool:
    if type(value) is tuple and len(value) <= MOST_INDICES:
        return True
    return isinstance(value, list | tuple) and bool(value) and isinstance(value[0], torch.Tensor)


def tensors_in(values: Iterable[Any]) -> Iterator[Tensor]:
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif may_hold_tensors(value):
            yield from tensors_in(value)
        elif type(value) is slice:
            yield from tensors_in((value.start, value.stop, value.step))


def mark_storage(storage: Any, _saved_on: str = "") -> Any:
    setattr(storage, MARK, True)
    return storage


def marked(result: Any) -> Any:
    for tensor in tensors_in([result]):
        if (storage := storage_of(tensor)) is not None:
            mark_storage(storage)
    return result


def names_gpu(device: object) -> bool:
    if isinstance(device, str):
        return device.startswith("cuda")
    return type(device) is int or (isinstance(device, torch.device) and device.type == "cuda")


def asks_for_host(device: object) -> bool:
    """When PyTorch's own code names the CPU, it has most often read that from a tensor which stands for a GPU's."""
    if device is HOST or not str(device).startswith("cpu"):
        return device is HOST
    return sources.script_is_calling() or sources.calling_file().startswith(PASSES_DEVICES_ON)


def seems_on_gpu(tensor: Tensor) -> bool:
    return sources.script_is_calling() and tensor.is_cpu and not is_on_host(tensor)
