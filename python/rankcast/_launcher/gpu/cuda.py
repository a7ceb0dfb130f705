"""Stands in for torch.cuda and torch.accelerator: each rank's node seems to have a GPU for each of its ranks."""

import contextlib
import functools
import inspect
import os
import types
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import torch

from rankcast._launcher import sources, streams, work
from rankcast._launcher.capture import capturing
from rankcast._launcher.link import link
from rankcast._launcher.numerics import Draws
from rankcast._launcher.patches import returning, wrap
from rankcast._launcher.placement import (
    Devices,
    asks_for_host,
    index_of_tensor,
    is_on_host,
    mark_storage,
    marked,
    names_gpu,
    of_thread,
    placed,
    visible_gpus,
)

MEMORY_BYTES = 80 << 30
CAPABILITY = (9, 0)
CUDA_VERSION = "13.0"
NCCL_VERSION = (2, 27, 0)
NAME = "rankcast stand-in"


def is_no_gpu(device: Any) -> bool:
    return device is None or (type(device) is int and device < 0) or not names_gpu(device)


def set_device(device: Any) -> None:
    if not is_no_gpu(device):
        of_thread.index = Devices.last_index = Devices.index_of(device)


def current_device() -> int:
    return Devices.index_of(None)


class OnDevice:
    def __init__(self, device: Any) -> None:
        self.device = device

    def __enter__(self) -> None:
        self.outer_index = of_thread.index
        if not is_no_gpu(self.device):
            of_thread.index = Devices.index_of(self.device)

    def __exit__(self, *_exception: object) -> None:
        of_thread.index = self.outer_index


class OnDeviceOf(OnDevice):
    def __init__(self, obj: Any) -> None:
        super().__init__(index_of_tensor(obj) if torch.is_tensor(obj) and not is_on_host(obj) else None)


class Properties(streams.StandIn):
    real = getattr(torch._C, "_CudaDeviceProperties", object)
    name = gcnArchName = NAME
    total_memory = MEMORY_BYTES
    major, minor = CAPABILITY
    multi_processor_count = 132
    warp_size = 32
    is_integrated = is_multi_gpu_board = pci_domain_id = pci_device_id = 0

    def __init__(self, device: Any = None) -> None:
        self.pci_bus_id = index = Devices.index_of(device)
        self.uuid = uuid.uuid5(uuid.NAMESPACE_OID, f"{link.lineage[0] // link.gpus_on_node} {Devices.names[index]}")


def device_count() -> int:
    return len(Devices.names if Devices.is_initialized else visible_gpus())


def is_available() -> bool:
    if os.environ.get("PYTORCH_NVML_BASED_CUDA_CHECK") != "1":
        Devices.names_at_probe = visible_gpus()
    return device_count() > 0


class VersionWithCuda(types.ModuleType):
    """Of a build for CPUs, which names none."""

    @property
    def cuda(self) -> str | None:
        return CUDA_VERSION if sources.is_users(sources.calling_file()) else None


@contextlib.contextmanager
def nothing_around(*_arguments: Any, **_keywords: Any) -> Iterator[None]:
    yield


SHARED: dict[str, Any] = {
    "is_available": is_available,
    "device_count": device_count,
    "synchronize": work.synchronize_device,
    "current_stream": streams.current_stream,
    "set_stream": streams.set_stream,
}
CUDA: dict[str, Any] = SHARED | {
    "init": Devices.initialize,
    "is_initialized": lambda: Devices.is_initialized and not Devices.is_in_bad_fork,
    "_is_in_bad_fork": lambda: Devices.is_in_bad_fork,
    "_device_count_nvml": lambda: len(visible_gpus()),
    "set_device": set_device,
    "current_device": current_device,
    "device": OnDevice,
    "device_of": OnDeviceOf,
    "default_stream": streams.default_stream,
    "stream": streams.StreamContext,
    "StreamContext": streams.StreamContext,
    "Stream": streams.Stream,
    "ExternalStream": streams.ExternalStream,
    "get_stream_from_external": lambda data_ptr, device=None: streams.ExternalStream(data_ptr, device),
    "Event": streams.Event,
    "get_device_name": returning(NAME),
    "get_device_capability": returning(CAPABILITY),
    "get_device_properties": lambda device=None: Properties(device),
    "get_arch_list": lambda: ["sm_{}{}".format(*CAPABILITY)],
    "is_bf16_supported": returning(True),
    "is_tf32_supported": returning(True),
    "is_current_stream_capturing": lambda: capturing.recording is not None,
    "can_device_access_peer": returning(True),
    "set_sync_debug_mode": returning(None),
    "get_sync_debug_mode": returning(0),
    "seed": returning(None),
    "seed_all": returning(None),
    "manual_seed": Draws.seed,
    "manual_seed_all": Draws.seed,
    "initial_seed": lambda: Draws.generator().initial_seed(),
    "get_rng_state": lambda device=None: Draws.generator().get_state(),
    "set_rng_state": lambda new_state, device=None: Draws.generator().set_state(new_state),
    "get_rng_state_all": lambda: [Draws.generator().get_state()],
    "set_rng_state_all": lambda new_states: Draws.generator().set_state(next(iter(new_states))),
    **dict.fromkeys(
        ("utilization", "temperature", "power_draw", "clock_rate", "current_blas_handle"), returning(0)
    ),
}
ACCELERATOR: dict[str, Any] = SHARED | {
    "current_accelerator": returning(torch.device("cuda")),
    "set_device_index": set_device,
    "set_device_idx": set_device,
    "current_device_index": current_device,
    "current_device_idx": current_device,
    "device_index": OnDevice,
}
BELOW_BOTH: dict[str, Any] = {
    "_get_accelerator": returning(torch.device("cuda")),
    "_accelerator_getAccelerator": returning(torch.device("cuda")),
    "_cuda_getDeviceCount": device_count,
    "_cuda_getDevice": current_device,
    "_cuda_getCurrentRawStream": lambda index: streams.current_stream().cuda_stream,
}
FOR_SCRIPT_ALONE = (
    "is_available",
    "is_initialized",
    "device_count",
    "current_accelerator",
    "_device_count_nvml",
    *BELOW_BOTH,
)
"""PyTorch calls these unasked. It calls the others only for a device that the script gave it."""


def standing_in(stand_in: Callable[..., Any], original: Callable[..., Any], is_for_all: bool) -> Callable[..., Any]:
    """If the arguments suit the original and not the stand-in, the error is raised here, as ours."""

    @functools.wraps(original)
    def either(*arguments: Any, **keywords: Any) -> Any:
        if not is_for_all and not sources.script_is_calling():
            return original(*arguments, **keywords)
        if keywords and inspect.isfunction(original):
            given = inspect.signature(original).bind(*arguments, **keywords)
            arguments, keywords = given.args, given.kwargs
        return stand_in(*arguments, **keywords)

    return either


def replace(modules: tuple[Any, ...], stand_ins: dict[str, Any]) -> None:
    for module in modules:
        for name, stand_in in stand_ins.items():
            if (original := getattr(module, name, None)) is not None:
                is_for_all = name not in FOR_SCRIPT_ALONE
                setattr(
                    module,
                    name,
                    stand_in if isinstance(stand_in, type) else standing_in(stand_in, original, is_for_all),
                )


def stand_in_for_type(original: Any, make: Callable[..., Any], *also: type) -> Any:
    """For the types that no function mode sees being called."""

    class Like(type):
        def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
            return make(*arguments, **keywords)

        def __instancecheck__(cls, instance: object) -> bool:
            return isinstance(instance, (original, *also))

        def __getattr__(cls, name: str) -> Any:
            return getattr(original, name)

    return Like(original.__name__, (), {"__module__": original.__module__})


def place_typed_tensors(name: str) -> None:
    make = getattr(torch, name)
    on_gpu = stand_in_for_type(make, lambda *values, device=None: placed(make(*values), Devices.note_use(device)))
    on_gpu.__module__ = "torch.cuda"
    setattr(torch.cuda, name, on_gpu)
    setattr(torch, name, stand_in_for_type(make, lambda *values, **options: marked(make(*values, **options))))


def set_default_tensor_type(kind: Any) -> None:
    module, _, name = (kind if isinstance(kind, str) else f"{kind.__module__}.{kind.__name__}").rpartition(".")
    torch.set_default_dtype(getattr(torch, name).dtype)
    of_thread.default = "cuda" if module == "torch.cuda" else None


def on_gpu_or_as_it_is(name: str, stand_in: type) -> None:
    """`torch.Stream` and `torch.Event` are the accelerator's, unless they are given another device."""
    original = getattr(torch, name)

    def make(*arguments: Any, **keywords: Any) -> Any:
        device = arguments[0] if arguments else keywords.get("device")
        is_gpus = names_gpu(device) or (device is None and sources.script_is_calling())
        return (stand_in if is_gpus else original)(*arguments, **keywords)

    setattr(torch, name, stand_in_for_type(original, make, stand_in))


def device_module(original: Callable[..., Any], device: Any = None) -> Any:
    return torch.cuda if device is None and sources.script_is_calling() else original.__wrapped__(device)  # type: ignore[attr-defined]


def install() -> None:
    replace((torch.cuda, torch.cuda.streams, torch.cuda.random), CUDA)
    replace((torch.accelerator,), ACCELERATOR)
    replace((torch._C,), BELOW_BOTH)
    replace((torch.cuda.nvtx, torch.cuda.profiler), {"range": nothing_around, "profile": nothing_around})
    replace(
        (torch.cuda.nvtx, torch.cuda.profiler),
        dict.fromkeys(
            ("range_push", "range_pop", "range_start", "range_end", "mark", "start", "stop"), returning(None)
        ),
    )
    on_gpu_or_as_it_is("Stream", streams.Stream)
    on_gpu_or_as_it_is("Event", streams.Event)
    wrap(torch, "get_device_module", device_module)
    wrap(torch.backends.cuda, "is_built", lambda original: original() or sources.script_is_calling())
    generator = torch.Generator
    torch.Generator = stand_in_for_type(
        generator, lambda device="cpu": generator("cpu" if names_gpu(device) else device)
    )
    for kind in ("Float", "Double", "Half", "BFloat16", "Long", "Int", "Char", "Short", "Byte", "Bool"):
        place_typed_tensors(f"{kind}Tensor")
    torch.set_default_tensor_type = set_default_tensor_type
    torch.serialization.register_package(
        0, returning(None), lambda storage, place: storage if place.startswith("cuda") else None
    )
    torch.cuda.nccl.version = returning(NCCL_VERSION)
    if torch.version.cuda is None:
        torch.version.__class__ = VersionWithCuda
    load = torch.load

    def load_and_place(file: Any, map_location: Any = None, *rest: Any, **keywords: Any) -> Any:
        if asks_for_host(map_location):
            map_location = mark_storage
        return load(file, map_location, *rest, **keywords)

    torch.load = load_and_place
