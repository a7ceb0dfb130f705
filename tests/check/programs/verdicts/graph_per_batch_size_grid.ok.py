"""A launch's grid is fixed at capture, so the graph for four rows still advances four positions."""

import os

import torch
import torch.distributed as dist
import triton
import triton.language as tl

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")


@triton.jit
def advance(positions, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(positions + offsets, tl.load(positions + offsets) + 1)


positions = torch.zeros(4, dtype=torch.int32, device="cuda")
advance[(4,)](positions, BLOCK=1)
dist.all_reduce(positions)
graphs = {}
for size in (4, 2, 1):
    graphs[size] = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graphs[size]):
        advance[lambda meta: (triton.cdiv(size, meta["BLOCK"]),)](positions, BLOCK=1)  # noqa: B023
        dist.all_reduce(positions[:size], op=dist.ReduceOp.MAX)
positions.zero_()
graphs[4].replay()
assert positions.tolist() == [1] * 4, positions
