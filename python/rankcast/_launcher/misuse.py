"""Calls that work on a CPU, and that NCCL would refuse."""

import functools

import torch
import torch.distributed as dist

from rankcast._launcher import sources
from rankcast._launcher.events import Note
from rankcast._launcher.link import link
from rankcast._launcher.work import Exchange


def refuse_what_nccl_refuses(part: Exchange) -> None:
    with torch._C.DisableTorchFunction():
        for tensor in part.outputs if part.call.op in ("all_reduce", "broadcast") else []:
            by_stride = sorted(range(tensor.dim()), key=tensor.stride, reverse=True)
            if not tensor.permute(by_stride).is_contiguous():
                raise ValueError("NCCL takes only contiguous tensors")
            if tensor.dtype is torch.int16:
                raise TypeError("NCCL takes no int16")
    if part.call.reduction in ("band", "bor", "bxor"):
        raise ValueError(f"NCCL has no ReduceOp.{part.call.reduction.upper()}")


@functools.cache
def warn_once(finding_id: str, what: str, fix: str) -> None:
    link.tell(Note(finding_id, what, fix, is_doubt=False))


def warn_of_misplaced(is_hosts: bool) -> None:
    """Only a warning, since where a tensor would be is inferred."""
    entry = sources.torch_entry() if is_hosts else ""
    if entry in vars(dist) and "object" not in entry:
        what = f"seems to give NCCL a tensor that is on the host at {sources.here()}, which PyTorch refuses"
        warn_once("host-tensor", what, "move it to the GPU, or use a Gloo group")
