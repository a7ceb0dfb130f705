"""The opaque (bf16) kernel only reads seq_lens. The host's loop depends on no output of it."""

import os

import torch
import torch.distributed as dist
import triton
import triton.language as tl

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")


@triton.jit
def attend(q_ptr, lens_ptr, out_ptr, N: tl.constexpr):
    offsets = tl.arange(0, N)
    q = tl.load(q_ptr + offsets, mask=offsets < tl.load(lens_ptr), other=0.0)
    tl.store(out_ptr + offsets, q * q)


q = torch.ones(8, dtype=torch.bfloat16, device="cuda")
seq_lens = torch.tensor([2], dtype=torch.int32, device="cuda")
while seq_lens.max().item() < 5:
    out = torch.empty_like(q)
    attend[(1,)](q, seq_lens, out, N=8)
    dist.all_reduce(out)
    seq_lens += 1
torch.cuda.synchronize()
