"""It sizes the KV cache from one block's measured memory, which is never zero on a GPU."""

import os

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")

before = torch.cuda.memory_allocated()
block = torch.empty(2, 16, 64, dtype=torch.float16, device="cuda")
block_bytes = torch.cuda.memory_allocated() - before
free, _ = torch.accelerator.get_memory_info()
blocks = torch.tensor(free // block_bytes, device="cuda")
dist.all_reduce(blocks, op=dist.ReduceOp.MIN)
print(blocks.item())
