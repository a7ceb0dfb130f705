"""The process group that stands in for NCCL's and Gloo's. Its methods are those that PyTorch calls."""

import contextlib
import dataclasses
import types
from collections.abc import Iterator, Sequence
from typing import Any

import torch
import torch.distributed as dist

from rankcast._launcher import exchanges, sources
from rankcast._launcher.events import Communicator, Gpu
from rankcast._launcher.exchanges import Members
from rankcast._launcher.link import link
from rankcast._launcher.misuse import refuse_what_nccl_refuses, warn_of_misplaced
from rankcast._launcher.placement import Devices, Tensor, gpu_of, is_on_host
from rankcast._launcher.work import Exchange, Work

Tensors = Sequence[Tensor]


class Group(dist.ProcessGroup):
    """It has NCCL's communicator, Gloo's, or one for each kind of tensor."""

    def __init__(
        self,
        members: Members,
        name: str,
        nccl: Communicator | None,
        gloo: Communicator | None,
        has_pairs: bool,
    ) -> None:
        super().__init__(members.index(members.own), len(members))
        self.members = members
        self.nccl = nccl
        self.gloo = gloo
        self.has_pairs = has_pairs
        """Each pair of ranks makes a communicator of its own, for transfers outside a batch."""
        self.has_device = False
        self.splits = 0
        self.description = ""
        self._name = name
        self._batch: Work | None = None

    def _communicator_for(self, tensor: Tensor | None) -> Communicator:
        is_hosts = tensor is not None and is_on_host(tensor)
        if self.gloo is not None and (is_hosts or self.nccl is None):
            return self.gloo
        assert self.nccl is not None
        if tensor is not None:
            warn_of_misplaced(is_hosts)
        return self.nccl

    def _launch(self, communicator: Communicator, parts: Sequence[Exchange], tensor: Tensor | None = None) -> Work:
        batch = None
        if not communicator.is_by_hosts:
            batch = self._batch
            for part in parts:
                refuse_what_nccl_refuses(part)
        work = Work(communicator) if batch is None else batch
        work.exchanges += parts
        if tensor is not None and not communicator.is_by_hosts and not is_on_host(tensor):
            work.gpu = gpu_of(tensor)
        return work.launch() if batch is None else work

    def _collective(self, tensor: Tensor | None, *parts: Exchange) -> Work:
        return self._launch(self._communicator_for(tensor), parts, tensor)

    def _transfer(self, tensor: Tensor, part: Exchange, tag: object) -> Work:
        communicator = self._communicator_for(tensor)
        if communicator.is_by_hosts and tag != 0:
            communicator = variant_of(communicator, f"tag {tag}")
        elif not communicator.is_by_hosts and self.has_pairs and self._batch is None:
            pair = tuple(sorted({self.members.own, part.call.peer or 0}))
            communicator = variant_of(communicator, f"pair {pair[0]}-{pair[-1]}", ranks=pair, is_lazy=True)
        return self._launch(communicator, [part], tensor)

    @contextlib.contextmanager
    def batch(self) -> Iterator[None]:
        self._start_coalescing(None)
        try:
            yield
        finally:
            self._end_coalescing(None)

    def _start_coalescing(self, device: object) -> None:
        self._batch = Work(self.nccl) if self.nccl is not None else None

    def _end_coalescing(self, device: object) -> Work | None:
        batch, self._batch = self._batch, None
        return None if batch is None else batch.launch()

    def allreduce(
        self, tensors: Tensors | Tensor, opts: Any = None, op: Any = None, timeout: object = None
    ) -> Work:
        tensors = [tensors] if torch.is_tensor(tensors) else tensors
        reduction = reduction_in(op if opts is None else opts)
        return self._collective(
            tensors[0], *(exchanges.all_reduce(self.members, one, one, reduction) for one in tensors)
        )

    def allgather(self, outputs: Sequence[Tensors], tensors: Tensors, opts: Any = None) -> Work:
        self._require_one_for_each(outputs[0])
        if all(output.numel() == tensors[0].numel() for output in outputs[0]):
            return self._collective(tensors[0], exchanges.all_gather(self.members, outputs[0], tensors[0]))
        if outputs[0][self.rank()].numel() != tensors[0].numel():
            raise ValueError("this rank's place in the output list is not the size of its input")
        pairs = zip(outputs[0], self.members, strict=True)
        return self._collective(
            tensors[0], *(exchanges.broadcast(self.members, output, root, tensors[0]) for output, root in pairs)
        )

    def all_gather_single(self, output: Tensor, tensor: Tensor, opts: Any = None) -> Work:
        return self.all_gather_single_coalesced([output], [tensor])

    def all_gather_single_coalesced(self, outputs: Tensors, tensors: Tensors, opts: Any = None) -> Work:
        pairs = list(zip(outputs, tensors, strict=True))
        for output, tensor in pairs:
            self._require_share(tensor, output)
        return self._collective(tensors[0], *(exchanges.all_gather_flat(self.members, *pair) for pair in pairs))

    def reduce_scatter(self, outputs: Tensors, tensors: Sequence[Tensors], opts: Any = None) -> Work:
        self._require_one_for_each(tensors[0])
        if all(tensor.numel() == outputs[0].numel() for tensor in tensors[0]):
            return self.reduce_scatter_single(outputs[0], torch.cat([one.flatten() for one in tensors[0]]), opts)
        pairs = zip(tensors[0], self.members, strict=True)
        return self._collective(
            outputs[0], *(exchanges.reduce(self.members, outputs[0], *pair, reduction_in(opts)) for pair in pairs)
        )

    def reduce_scatter_single(self, output: Tensor, tensor: Tensor, opts: Any = None) -> Work:
        return self.reduce_scatter_single_coalesced([output], [tensor], opts)

    def reduce_scatter_single_coalesced(self, outputs: Tensors, tensors: Tensors, opts: Any = None) -> Work:
        pairs = list(zip(outputs, tensors, strict=True))
        for output, tensor in pairs:
            self._require_share(output, tensor)
        return self._collective(
            outputs[0], *(exchanges.reduce_scatter(self.members, *pair, reduction_in(opts)) for pair in pairs)
        )

    def broadcast(self, tensors: Tensors | Tensor, opts: Any = None, root: int = 0, timeout: object = None) -> Work:
        opts = root if opts is None else opts
        tensor = tensors if torch.is_tensor(tensors) else tensors[0]
        return self._collective(tensor, exchanges.broadcast(self.members, tensor, self._root(opts)))

    def reduce(self, tensors: Tensors, opts: Any) -> Work:
        part = exchanges.reduce(self.members, tensors[0], tensors[0], self._root(opts), reduction_in(opts))
        return self._collective(tensors[0], part)

    def gather(self, outputs: Sequence[Tensors], tensors: Tensors, opts: Any) -> Work:
        part = exchanges.gather(self.members, outputs[0] if outputs else [], tensors[0], self._root(opts))
        return self._collective(tensors[0], part)

    def gather_single(self, output: Tensor, tensor: Tensor, opts: Any) -> Work:
        is_root = self._root(opts) == self.members.own
        return self.gather([output.view(len(self.members), -1).unbind()] if is_root else [], [tensor], opts)

    def scatter(self, outputs: Tensors, tensors: Sequence[Tensors], opts: Any) -> Work:
        part = exchanges.scatter(self.members, outputs[0], tensors[0] if tensors else [], self._root(opts))
        return self._collective(outputs[0], part)

    def alltoall(self, outputs: Tensors, tensors: Tensors, opts: Any = None) -> Work:
        self._require_one_for_each(outputs)
        self._require_one_for_each(tensors)
        communicator = self._communicator_for(tensors[0])
        if communicator.is_by_hosts:
            communicator = variant_of(communicator, "all-to-all")
        return self._launch(communicator, exchanges.all_to_all(self.members, outputs, tensors), tensors[0])

    def all_to_all_single(
        self, output: Tensor, tensor: Tensor, output_rows: list[int], input_rows: list[int], opts: Any = None
    ) -> Work:
        def shares(whole: Tensor, rows: list[int]) -> Any:
            return whole.detach().split(rows or [len(whole) // len(self.members)] * len(self.members))

        work = self.alltoall(shares(output, output_rows), shares(tensor, input_rows))
        for exchange in work.exchanges:
            exchange.outputs = []
        work.exchanges[-1].outputs = [output]
        return work

    def barrier(self, opts: Any = None, timeout: object = None) -> Work:
        names_gpu = self.has_device or getattr(opts, "device_ids", None)
        communicator = self.gloo if self.gloo is not None and not names_gpu else self._communicator_for(None)
        work = Work(communicator, [exchanges.barrier(self.members)])
        if not communicator.is_by_hosts and (named := getattr(opts, "device_ids", None)):
            index = Devices.index_of(named[0])
            work.gpu = Gpu(Devices.names[index])
        elif not communicator.is_by_hosts and (gpu := gpu_of(None)):
            # PyTorch's releases differ in which GPU they guess.
            work.gpu = gpu._replace(is_certain=self.has_device)
        return work.launch()

    def monitored_barrier(self, timeout: object = None, wait_all_ranks: bool = False) -> None:
        if self.gloo is None:
            raise ValueError("monitored_barrier needs a Gloo group")
        self._launch(self.gloo, [exchanges.barrier(self.members)]).wait()

    def send(self, tensors: Tensors, peer: int, tag: int = 0) -> Work:
        return self._transfer(tensors[0], exchanges.send(tensors[0], self._member(peer)), tag)

    def recv(self, tensors: Tensors, peer: int, tag: int = 0) -> Work:
        return self._transfer(tensors[0], exchanges.recv(tensors[0], self._member(peer)), tag)

    def recv_anysource(self, tensors: Tensors, tag: int = 0) -> Work:
        if not self._communicator_for(tensors[0]).is_by_hosts:
            raise RuntimeError("NCCL cannot receive from any source: name the sender")
        link.give_up("receives from any source", "name the sender, with rankcast.choose if it can be several")

    # The same calls under other names, of which some are older releases'.
    allreduce_coalesced = allreduce
    _allgather_base = all_gather_single
    allgather_into_tensor_coalesced = all_gather_single_coalesced
    _reduce_scatter_base = reduce_scatter_single
    reduce_scatter_tensor_coalesced = reduce_scatter_single_coalesced
    alltoall_base = all_to_all_single
    start_coalescing = _start_coalescing
    end_coalescing = _end_coalescing

    def _member(self, place: int) -> int:
        if not 0 <= place < len(self.members):
            raise ValueError(f"a group of {len(self.members)} ranks has no rank {place}")
        return self.members[place]

    def _root(self, opts: Any) -> int:
        return self._member(opts if isinstance(opts, int) else opts.rootRank)

    def _require_one_for_each(self, tensors: Tensors) -> None:
        if len(tensors) != len(self.members):
            raise ValueError(f"a group of {len(self.members)} ranks was given a list of {len(tensors)} tensors")

    def _require_share(self, share: Tensor, whole: Tensor) -> None:
        if share.dtype != whole.dtype or share.numel() * len(self.members) != whole.numel():
            raise ValueError(
                f"{whole.numel()} {whole.dtype} is not {len(self.members)} times {share.numel()} {share.dtype}"
            )

    def getBackendName(self) -> str:
        return "gloo" if self.nccl is None else "nccl"

    def getGroupName(self) -> str:
        return self._name

    group_name = property(getGroupName)
    group_desc = property(lambda self: self.description)

    @property
    def _device_types(self) -> list[Any]:
        return [torch.device("cpu")]

    def _get_backend(self, device: object) -> Any:
        if sources.script_is_calling():
            link.give_up("reaches past a process group to its back end", "leave that out for the check")
        return types.SimpleNamespace(supports_splitting=False, supports_coalescing=False, name=self.getBackendName)

    def _has_hooks(self) -> bool:
        return False

    def shutdown(self) -> None:
        """There is nothing to release."""

    abort = shutdown


def variant_of(communicator: Communicator, part: str, **changes: Any) -> Communicator:
    identity = (*communicator.identity, part)
    return dataclasses.replace(communicator, identity=identity, label=f"{communicator.label}, {part}", **changes)


def reduction_in(opts: Any) -> Any:
    reduction = dist.ReduceOp.SUM if opts is None else getattr(opts, "reduceOp", opts)
    return reduction if hasattr(reduction, "op") else dist.ReduceOp(reduction)
