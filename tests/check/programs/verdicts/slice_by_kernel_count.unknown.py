"""A slice's bound comes from an opaque (bf16) kernel. On GPUs the ranks reduce 9 rows and 1 row."""

import os

import torch
import torch.distributed as dist
import triton
import triton.language as tl

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")


@triton.jit
def add_bias(x_ptr, bias_ptr, out_ptr, N: tl.constexpr):
    offsets = tl.arange(0, N)
    tl.store(out_ptr + offsets, tl.load(x_ptr + offsets) + tl.load(bias_ptr + offsets))


x = torch.full((8,), 1.0 - rank, dtype=torch.bfloat16, device="cuda")
scores = torch.empty_like(x)
add_bias[(1,)](x, torch.zeros_like(x), scores, N=8)
extra = (scores > 0).sum()
hidden = torch.ones(16, 4, device="cuda")
dist.all_reduce(hidden[: extra + 1])
torch.cuda.synchronize()
