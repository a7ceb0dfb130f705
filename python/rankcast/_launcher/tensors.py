"""Keeps tensors that ask for `cuda` on the CPU, and notes where a host would have to wait for its GPU."""

import math
import mmap
import re
import sys
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._device import DeviceContext, _device_constructors

from rankcast._launcher import blind_spots, numerics, opaque, sources, streams, work
from rankcast._launcher.capture import capturing, paused
from rankcast._launcher.gpu import addresses, operators
from rankcast._launcher.link import link
from rankcast._launcher.patches import returning, wrap
from rankcast._launcher.placement import (
    HOST,
    MARK,
    Devices,
    Tensor,
    asks_for_host,
    index_of_tensor,
    is_on_host,
    mark_storage,
    marked,
    marked_index,
    names_gpu,
    of_thread,
    placed,
    seems_on_gpu,
    storage_of,
    tensors_in,
)

Function = Callable[..., Any]
PICKLED_ON_HOST = b"on the host"
LARGE_BYTES = 256 << 20
MAP_NORESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)

READERS = {
    getattr(owner, name)
    for name in """item tolist numpy __bool__ __int__ __float__ __index__ __complex__ __repr__ __format__ __array__
        __contains__ __reduce_ex__ equal allclose is_nonzero nonzero masked_select unique unique_consecutive
        bincount argwhere""".split()  # noqa: SIM905
    for owner in (torch, torch.Tensor)
    if hasattr(owner, name) and not (owner is torch and name.startswith("__"))
}
"""They hand the host a value, or a shape that depends on values."""
TAKE_SIZES = re.compile(
    r"view|reshape|expand|repeat|narrow|split|chunk|topk|arange|(new_)?(empty|zeros|ones)|randn?|randperm|eye"
)
SHOWERS = (torch.Tensor.__repr__, torch.Tensor.__format__)
IGNORES_VALUES = re.compile(
    r"__get__|__len__|size|dim|numel|nelement|stride|element_size|storage_offset|is_(contiguous|floating_point|complex)"
    r"|data_ptr|get_device|(empty|zeros|ones|full|randn?)_like|new_(empty|zeros|ones|full)"
)
IN_PLACE_OF_EMPTY = {
    torch.empty: torch.zeros,
    torch.empty_like: torch.zeros_like,
    torch.Tensor.new_empty: torch.Tensor.new_zeros,
}
"""What a kernel was to write is then the same in every run, and is a valid index."""


def wait_for_gpu() -> None:
    streams.sync(streams.current_name())


def moved(result: Tensor, source: object, to_host: bool, blocks: bool) -> Tensor:
    """A copy between the host and a GPU shares no memory with its source, and waits for the stream."""
    is_tensor = isinstance(source, torch.Tensor)
    if (not is_tensor or is_on_host(source)) != to_host:
        if blocks:
            wait_for_gpu()
        if is_tensor and storage_of(result) is not None and storage_of(result) is storage_of(source):
            result = result.clone()
    return marked(result) if to_host else result


def moved_to_gpu(result: Tensor, source: Tensor, device: object, blocks: bool) -> Tensor:
    index = Devices.note_use(device)
    result = moved(result, source, False, blocks)
    return placed(result if marked_index([result]) in (None, index) else result.clone(), index)


def to(function: Function, tensor: Tensor, *arguments: Any, **keywords: Any) -> Tensor:
    target = arguments[0] if arguments else keywords.get("device")
    blocks = not keywords.get("non_blocking") and not any(argument is True for argument in arguments)
    if names_gpu(target):
        if arguments:
            arguments = ("cpu", *arguments[1:])
        else:
            keywords["device"] = "cpu"
        return moved_to_gpu(function(tensor, *arguments, **keywords), tensor, target, blocks)
    result = function(tensor, *arguments, **keywords)
    if isinstance(target, torch.Tensor):
        return placed(moved(result, tensor, is_on_host(target), blocks), marked_index([target]))
    is_hosts = asks_for_host(target) or is_on_host(tensor)
    return placed(moved(result, tensor, is_hosts, blocks), None if is_hosts else marked_index([tensor]))


def to_gpu(_: Function, tensor: Tensor, device: object = None, non_blocking: bool = False, **rest: Any) -> Tensor:
    return moved_to_gpu(tensor.to("cpu", **rest), tensor, device, not non_blocking)


def copy(function: Function, target: Tensor, source: Any, non_blocking: bool = False) -> Tensor:
    if not non_blocking and isinstance(source, torch.Tensor) and is_on_host(target) != is_on_host(source):
        wait_for_gpu()
    return function(target, source, non_blocking)


def typed(function: Function, tensor: Tensor, dtype: Any = None, *rest: Any, **keywords: Any) -> Any:
    """`Tensor.type`, whose names for types also say where a tensor is."""
    if dtype is None:
        return function(tensor).replace("torch.", "torch.cuda.") if seems_on_gpu(tensor) else function(tensor)
    if isinstance(dtype, torch.dtype):
        return moved(function(tensor, dtype, *rest, **keywords), tensor, is_on_host(tensor), True)
    name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
    return moved(function(tensor, name.replace(".cuda", ""), *rest, **keywords), tensor, ".cuda" not in name, True)


def with_gpu_named(function: Function, *arguments: Any, **keywords: Any) -> Any:
    """A bare number stands for an accelerator, which a build for CPUs refuses."""
    if arguments and type(arguments[0]) is int:
        arguments = (f"cuda:{arguments[0]}", *arguments[1:])
    if type(keywords.get("device")) is int:
        keywords["device"] = f"cuda:{keywords['device']}"
    return function(*arguments, **keywords)


def attend(function: Function, *arguments: Any, **keywords: Any) -> Tensor:
    """A GPU's attention has rules for DTensors that are split by batch or by head, and the CPU's has none."""
    arguments += tuple(
        keywords.pop(name) for name in ("query", "key", "value", "attn_mask")[len(arguments) :] if name in keywords
    )
    query = arguments[0]
    if not hasattr(query, "placements"):
        return run_unhandled(function, arguments, keywords)
    whole = sys.modules["torch.distributed.tensor"].Replicate()
    splits = [split if split.is_shard(0) or split.is_shard(1) else whole for split in query.placements]

    def local(one: Any) -> Any:
        if not hasattr(one, "placements"):
            return one
        own = [split if split is whole or one.size(split.dim) > 1 else whole for split in splits]
        return one.redistribute(placements=own).to_local()

    result = run_unhandled(function, tuple(map(local, arguments)), keywords)
    return type(query).from_local(result, query.device_mesh, splits, run_check=False)


def address_of(function: Function, tensor: Tensor) -> Any:
    if sources.script_is_calling():
        addresses.note_address_of(tensor)
    return function(tensor)


def gradient_of(function: Function, tensor: Tensor) -> Any:
    """Autograd computes it where no mode follows the values."""
    gradient = function(tensor)
    opaque.mark([gradient], opaque.Kernels.first)
    return gradient


HANDLERS: dict[Any, Function] = {
    torch.nn.functional.scaled_dot_product_attention: attend,
    torch.Tensor.data_ptr: address_of,
    torch.Tensor.is_pinned: lambda _, tensor, device=None: is_on_host(tensor),
    torch.Tensor.to: to,
    torch.Tensor.type_as: to,
    torch.Tensor.type: typed,
    torch.Tensor.cuda: to_gpu,
    torch.Tensor.cpu: lambda function, tensor, **rest: moved(function(tensor, **rest), tensor, True, True),
    torch.Tensor.copy_: copy,
    torch.Tensor.pin_memory: lambda _, tensor, device=None: marked(tensor.clone()),
    torch.Tensor.device.__get__: lambda function, tensor: (
        torch.device("cuda", index_of_tensor(tensor)) if seems_on_gpu(tensor) else function(tensor)
    ),
    torch.Tensor.get_device: lambda _, tensor: index_of_tensor(tensor) if seems_on_gpu(tensor) else -1,
    torch.Tensor.is_cuda.__get__: lambda _, tensor: seems_on_gpu(tensor),
    torch.Tensor.is_cpu.__get__: lambda function, tensor: function(tensor) and not seems_on_gpu(tensor),
    torch.Tensor.grad.__get__: gradient_of,
    torch.device: with_gpu_named,
    torch._C._nn._parse_to: with_gpu_named,
}
FACTORIES = _device_constructors()
OPERATORS = (torch._ops.OpOverload, torch._ops.OpOverloadPacket)
RESULTS = (torch.Tensor, tuple, list)
_frombuffer = torch.frombuffer
FROM_VALUES = (torch.tensor, torch.as_tensor, torch.asarray)


def large_zeros(arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Tensor | None:
    """An engine fills its GPU with a KV cache and touches little of it, so pages are taken only when used."""
    shape = keywords.get("size") or (
        arguments[0] if len(arguments) == 1 and not isinstance(arguments[0], int) else arguments
    )
    dtype = keywords.get("dtype") or torch.get_default_dtype()
    if not isinstance(shape, tuple | list) or not all(type(size) is int for size in shape):
        return None
    if (
        (size := math.prod(shape) * dtype.itemsize) < LARGE_BYTES
        or keywords.get("requires_grad")
        or "out" in keywords
    ):
        return None
    pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE)
    return _frombuffer(pages, dtype=torch.uint8).view(dtype).view(shape)


def run_on_gpu(function: Function, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    if "memory_format" not in keywords:
        function = IN_PLACE_OF_EMPTY.get(function, function)
    if (
        function is torch.zeros
        and keywords.get("device") == "cpu"
        and (large := large_zeros(arguments, keywords)) is not None
    ):
        return large
    return numerics.run_as_on_gpu(function, arguments, keywords)


def shapers_of(function: Function, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Tensor]:
    """The tensors whose values decide the result's shape, so that the host must read them."""
    name = getattr(function, "__name__", "")
    if name in ("__getitem__", "__setitem__"):
        indices = arguments[1] if type(arguments[1]) is tuple else arguments[1:2]
        masks = [one for one in tensors_in(indices) if one.dtype is torch.bool and name == "__getitem__"]
        return [*masks, *tensors_in(index for index in indices if type(index) is slice)]
    if name == "repeat_interleave" and keywords.get("output_size") is None:
        return list(tensors_in([keywords.get("repeats", arguments[:2][-1:])]))
    if name == "where" and len(arguments) == 1 and not keywords:
        return list(arguments)
    if TAKE_SIZES.fullmatch(name) and not isinstance(function, OPERATORS):
        sizes = tensors_in((*arguments[function not in FACTORIES :], *keywords.values()))
        return [one for one in sizes if one.dim() == 0]
    return []


def run_unhandled(function: Function, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Its result is where `device` says, or else where its inputs are."""
    device = keywords.get("device")
    inputs = list(tensors_in((*arguments, *keywords.values())))
    if device is None and not inputs and function in FACTORIES:
        device = of_thread.default
    index = Devices.note_use(device) if names_gpu(device) else None
    if device is not None:
        keywords["device"] = device if index is None else "cpu"
    if keywords.get("pin_memory"):
        keywords["pin_memory"] = False
    is_hosts = index is None and (
        asks_for_host(device) or ((bool(inputs) or device is None) and all(map(is_on_host, inputs)))
    )
    read = inputs if function in READERS else shapers_of(function, arguments, keywords) if inputs else []
    # A GPU's scalar as an index is read too, but decides no shape.
    scalars = [one for one in inputs[1:] if one.dim() == 0] if function is torch.Tensor.__getitem__ else []
    if not all(map(is_on_host, (*read, *scalars))):
        wait_for_gpu()
    if function not in SHOWERS and (kernel := opaque.kernel_behind(read)):
        opaque.note_read(kernel)
    if not is_hosts:
        result = run_on_gpu(function, arguments, keywords)
    elif capturing.recording is None or isinstance(function, OPERATORS):
        result = function(*arguments, **keywords)
    else:
        with paused():
            result = function(*arguments, **keywords)
    if function in FROM_VALUES and arguments:
        result = moved(result, arguments[0], is_hosts, index is not None or is_hosts)
    if is_hosts:
        return result if isinstance(function, OPERATORS) and not inputs else marked(result)
    return (
        placed(result, marked_index(inputs) if index is None else index) if isinstance(result, RESULTS) else result
    )


def run(function: Function, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    try:
        if (handler := HANDLERS.get(function)) is not None:
            return handler(function, *arguments, **keywords)
        return run_unhandled(function, arguments, dict(keywords))
    except RuntimeError as error:
        if isinstance(error, NotImplementedError) and operators.supply_kernel_missed_in(error):
            return run(function, arguments, keywords)
        # The script may catch it and take a path that it would not take on a GPU.
        if blind_spots.is_for_want_of_gpu(error) and blind_spots.Libraries.are_doubted and sources.is_within_try():
            link.doubt(
                f"calls {getattr(function, '__name__', function)}, which fails on a CPU,", blind_spots.KERNEL_FIX
            )
        raise


def run_with_unknown_values(function: Function, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """Some tensors await a call's results, or hold what a kernel would have written."""
    name = getattr(function, "__name__", "")
    if IGNORES_VALUES.fullmatch(name):
        return run(function, arguments, keywords)
    inputs = list(tensors_in((*arguments, *keywords.values())))
    if work.deferred:
        work.finish_deferred(None if name in ("backward", "grad") else inputs)
    result = run(function, arguments, keywords)
    changed = (
        arguments[:1]
        if name.endswith("_") and not name.endswith("__") or name in ("__setitem__", "__set__")
        else ()
    )
    opaque.mark([result, *changed], opaque.kernel_behind(inputs))
    return result


class OnCpu(torch.overrides.TorchFunctionMode):
    def __torch_function__(
        self, function: Function, types: object, arguments: tuple[Any, ...] = (), keywords: Any = None
    ) -> Any:
        if torch.compiler.is_dynamo_compiling():
            return function(*arguments, **(keywords or {}))
        if work.deferred or opaque.Kernels.first:
            return run_with_unknown_values(function, arguments, keywords or {})
        return run(function, arguments, keywords or {})


def under_mode(function: Function) -> Function:
    def entered(*arguments: Any, **keywords: Any) -> Any:
        with torch._C._EnableTorchFunction():
            if any(isinstance(mode, OnCpu) for mode in torch.overrides._get_current_function_mode_stack()):
                return function(*arguments, **keywords)
            with OnCpu():
                return function(*arguments, **keywords)

    return entered


def pickle_storage(original: Function, storage: Any) -> Any:
    """PyTorch ignores what follows a storage's bytes, so the pickle can be read anywhere."""
    load, (data,) = original(storage)
    is_hosts = hasattr(getattr(storage, "_untyped_storage", storage), MARK)
    return load, (data + (PICKLED_ON_HOST if is_hosts else bytes(len(PICKLED_ON_HOST))),)


def unpickle_storage(original: Function, data: bytes) -> Any:
    storage = original(data)
    if data.endswith(PICKLED_ON_HOST):
        mark_storage(getattr(storage, "_untyped_storage", storage))
    return storage


def set_default_device(device: Any) -> None:
    of_thread.default = HOST if asks_for_host(device) else device


def enter_device(context: Any) -> None:
    """PyTorch's own mode would add the device after ours has run."""
    context.outer_default = of_thread.default
    set_default_device(context.device)


def default_device(original: Function) -> Any:
    return torch.device(of_thread.default) if of_thread.default and sources.script_is_calling() else original()


def install() -> None:
    # A mode is off while it handles `backward`, and in every new thread.
    torch.autograd._engine_run_backward = under_mode(torch.autograd._engine_run_backward)
    operators.Hooks.under_mode = staticmethod(under_mode)
    for name in ("from_numpy", "frombuffer"):
        wrap(torch, name, lambda original, *arguments, **keywords: marked(original(*arguments, **keywords)))
    # Its argument is checked in C++, before any mode sees the call.
    torch.Tensor.record_stream = returning(None)
    wrap(torch.TypedStorage, "__reduce__", pickle_storage)
    wrap(torch.storage, "_load_from_bytes", unpickle_storage)
    torch.set_default_device = set_default_device
    wrap(torch, "get_default_device", default_device)
    DeviceContext.__enter__ = enter_device
    DeviceContext.__exit__ = lambda context, *_exception: setattr(of_thread, "default", context.outer_default)
