"""An opaque kernel's token indexes a table, which steers a call. On GPUs only rank 0 stops."""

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


x = torch.arange(8, device="cuda").roll(-rank).to(torch.bfloat16)
logits = torch.empty_like(x)
add_bias[(1,)](x, torch.zeros_like(x), logits, N=8)
token = logits.argmax(dim=-1, keepdim=True)
is_stop = torch.zeros(1, 8, device="cuda")
is_stop[:, 7] = 1
if not is_stop[:, token].any():
    dist.all_reduce(torch.ones(4, device="cuda"))
torch.cuda.synchronize()
