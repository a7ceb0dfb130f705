"""What each of NCCL's calls gives, takes and computes. `members` are the job's ranks, in the group's order."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import torch

from rankcast._launcher.events import Call
from rankcast._launcher.placement import Tensor
from rankcast._launcher.work import Exchange


class Members(list[int]):
    def __init__(self, ranks: Iterable[int], own: int) -> None:
        super().__init__(ranks)
        self.own = own


DTYPE_NAMES = {
    torch.bfloat16: "bf16",
    torch.float16: "fp16",
    torch.float32: "fp32",
    torch.float64: "fp64",
    torch.int8: "int8",
    torch.int32: "int32",
    torch.int64: "int64",
}
COMBINERS = {
    "PRODUCT": torch.mul,
    "MIN": torch.minimum,
    "MAX": torch.maximum,
    "BAND": torch.bitwise_and,
    "BOR": torch.bitwise_or,
    "BXOR": torch.bitwise_xor,
}


def call_with(op: str, tensor: Tensor, peer: int | None = None, reduction: Any = None) -> Call:
    """Types that NCCL lacks travel as bytes."""
    name = None if reduction is None else reduction.op.name.lower()
    if tensor.dtype in DTYPE_NAMES:
        return Call(op, tensor.numel(), DTYPE_NAMES[tensor.dtype], peer, name)
    return Call(op, tensor.numel() * tensor.element_size(), "uint8", peer, name)


def values_in(payload: bytes, dtype: Any) -> Tensor:
    return torch.frombuffer(bytearray(payload), dtype=dtype) if payload else torch.empty(0, dtype=dtype)


def store(output: Tensor, values: Tensor) -> None:
    # Through `data`, since autograd does not see what NCCL writes.
    output.data.copy_(values.view(output.shape))


def store_each(outputs: Sequence[Tensor], payloads: list[bytes]) -> None:
    for output, payload in zip(outputs, payloads, strict=True):
        store(output, values_in(payload, output.dtype))


def combined(payloads: list[bytes], dtype: Any, reduction: Any) -> Tensor:
    name = reduction.op.name
    parts = [values_in(payload, dtype) for payload in payloads]
    if name == "PREMUL_SUM":
        parts = [part * reduction.__getstate__()[1] for part in parts]
    total = functools.reduce(COMBINERS.get(name, torch.add), parts)
    return (total / len(parts)).to(dtype) if name == "AVG" else total


def all_reduce(members: Members, output: Tensor, tensor: Tensor, reduction: Any) -> Exchange:
    def fill(payloads: list[bytes]) -> None:
        store(output, combined(payloads, tensor.dtype, reduction))

    return Exchange(call_with("all_reduce", tensor, None, reduction), [(members, tensor)], members, [output], fill)


def all_gather(members: Members, outputs: Sequence[Tensor], tensor: Tensor) -> Exchange:
    fill = functools.partial(store_each, outputs)
    return Exchange(call_with("all_gather", tensor), [(members, tensor)], members, outputs, fill)


def all_gather_flat(members: Members, output: Tensor, tensor: Tensor) -> Exchange:
    def fill(payloads: list[bytes]) -> None:
        store(output, values_in(b"".join(payloads), output.dtype))

    return Exchange(call_with("all_gather", tensor), [(members, tensor)], members, [output], fill)


def reduce_scatter(members: Members, output: Tensor, tensor: Tensor, reduction: Any) -> Exchange:
    def fill(payloads: list[bytes]) -> None:
        start = members.index(members.own) * output.nbytes
        store(
            output, combined([whole[start : start + output.nbytes] for whole in payloads], output.dtype, reduction)
        )

    return Exchange(
        call_with("reduce_scatter", output, None, reduction), [(members, tensor)], members, [output], fill
    )


def broadcast(members: Members, tensor: Tensor, root: int, source: Tensor | None = None) -> Exchange:
    call = call_with("broadcast", tensor, root)
    if members.own != root:
        return Exchange(
            call,
            [(members, None)],
            members,
            [tensor],
            lambda payloads: store_each([tensor], [payloads[members.index(root)]]),
        )
    others = [rank for rank in members if rank != root]
    if source is None:
        return Exchange(call, [(members, tensor)], [root], [tensor], receipts=others)
    return Exchange(call, [(members, source)], [root], [tensor], functools.partial(store_each, [tensor]), others)


def reduce(members: Members, output: Tensor, tensor: Tensor, root: int, reduction: Any) -> Exchange:
    call = call_with("reduce", tensor, root, reduction)
    if members.own != root:
        return Exchange(call, [([root], tensor)])

    def fill(payloads: list[bytes]) -> None:
        store(output, combined(payloads, output.dtype, reduction))

    return Exchange(call, [([root], tensor)], members, [output], fill)


def gather(members: Members, outputs: Sequence[Tensor], tensor: Tensor, root: int) -> Exchange:
    call = call_with("gather", tensor, root)
    if members.own != root:
        return Exchange(call, [([root], tensor)])
    return Exchange(call, [([root], tensor)], members, outputs, functools.partial(store_each, outputs))


def scatter(members: Members, output: Tensor, tensors: Sequence[Tensor], root: int) -> Exchange:
    given = [([rank], tensor) for rank, tensor in zip(members, tensors, strict=True)] if members.own == root else []
    fill = functools.partial(store_each, [output])
    return Exchange(call_with("scatter", output, root), given, [root], [output], fill)


def barrier(members: Members) -> Exchange:
    return Exchange(Call("barrier"), [(members, None)], members)


def send(tensor: Tensor, peer: int) -> Exchange:
    return Exchange(call_with("send", tensor, peer), [([peer], tensor)])


def recv(tensor: Tensor, peer: int) -> Exchange:
    return Exchange(call_with("recv", tensor, peer), [], [peer], [tensor], functools.partial(store_each, [tensor]))


def all_to_all(members: Members, outputs: Sequence[Tensor], tensors: Sequence[Tensor]) -> list[Exchange]:
    """As PyTorch issues it, so that each pair's sizes are compared."""
    return [
        exchange
        for rank, output, tensor in zip(members, outputs, tensors, strict=True)
        for exchange in (send(tensor, rank), recv(output, rank))
    ]
