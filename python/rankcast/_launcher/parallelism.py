"""Keeps PyTorch's device meshes and parallel models on the CPU, where they are asked to use GPUs."""

import inspect
import os
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed import device_mesh

from rankcast._launcher import sources
from rankcast._launcher.gpu import cuda
from rankcast._launcher.patches import Function, after_import, wrap
from rankcast._launcher.placement import Devices, is_on_host, visible_gpus


def world_has_gpus() -> bool:
    return bool(dist.is_initialized() and dist.group.WORLD.nccl is not None)


def make_mesh(original: Function, mesh: Any, device_type: str, *arguments: Any, **keywords: Any) -> None:
    """A mesh picks the rank's GPU if the script has not."""
    original(mesh, "cpu" if device_type == "cuda" else device_type, *arguments, **keywords)
    if (device_type == "cuda" or world_has_gpus()) and Devices.last_index is None:
        cuda.set_device(int(os.environ.get("LOCAL_RANK", dist.get_rank() % len(visible_gpus()))))


def type_of_mesh(mesh: Any) -> str:
    actual = vars(mesh)["_device_type"]
    return "cuda" if actual == "cpu" and world_has_gpus() and sources.script_is_calling() else str(actual)


def make_replicas(
    original: Function,
    model: Any,
    module: Any,
    device_ids: Any = None,
    output_device: object = None,
    *rest: Any,
    **keywords: Any,
) -> None:
    original(model, module, None, None, *rest, **keywords)
    for device in device_ids or []:
        Devices.note_use(device)
        model.register_forward_pre_hook(
            lambda _, inputs, device=device: tuple(
                one.to(device) if torch.is_tensor(one) else one for one in inputs
            )
        )


def move_states(original: Function, parameters: list[Any], buffers: list[Any], device: Any) -> None:
    """`fully_shard` moves a module to the GPU, and here it would see no need to."""
    for tensor in (*parameters, *buffers) if world_has_gpus() else ():
        if is_on_host(tensor) and not tensor.is_meta:
            tensor.data = tensor.data.cuda()
    original(parameters, buffers, device)


def patch_first_fsdp(fsdp: Any) -> None:
    def initialize(original: Function, model: Any, module: Any, *arguments: Any, **keywords: Any) -> None:
        given = inspect.signature(original).bind(model, module, *arguments, **keywords).arguments
        if given.get("device_id") is not None and not any(one.is_meta for one in module.parameters()):
            module.to(Devices.note_use(given["device_id"]))
        original(**given | {"device_id": torch.device("cpu")})

    wrap(fsdp.FullyShardedDataParallel, "__init__", initialize)


def install() -> None:
    wrap(device_mesh.DeviceMesh, "__init__", make_mesh)
    device_mesh.DeviceMesh.device_type = property(type_of_mesh, lambda mesh, it: setattr(mesh, "_device_type", it))
    wrap(torch.nn.parallel.DistributedDataParallel, "__init__", make_replicas)
    after_import(
        "torch.distributed.fsdp._fully_shard._fsdp_init",
        lambda module: wrap(module, "_move_states_to_device", move_states),
    )
    after_import("torch.distributed.fsdp.fully_sharded_data_parallel", patch_first_fsdp)
