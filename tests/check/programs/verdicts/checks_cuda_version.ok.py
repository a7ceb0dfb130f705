"""torch.version.cuda is a string wherever CUDA is available. Only a CPU build of PyTorch can show a fault."""

import os

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")

assert torch.cuda.is_available()
major = int(torch.version.cuda.split(".")[0])
x = torch.ones(4, dtype=torch.bfloat16 if major >= 11 else torch.float16, device="cuda")
dist.all_reduce(x)
torch.accelerator.synchronize()
