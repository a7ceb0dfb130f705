"""It uses libcudart and catches the error. On GPUs rank 0 waits there, and rank 1 waits for rank 0."""

import ctypes
import os

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")

try:
    cudart = ctypes.cdll.LoadLibrary("libcudart.so")
except OSError:
    cudart = None
control = dist.new_group(backend="gloo")
x = torch.ones(4, device="cuda")
if rank == 1:
    dist.barrier(control)
dist.all_reduce(x)
if cudart is not None:
    cudart.cudaDeviceSynchronize()
if rank == 0:
    dist.barrier(control)
torch.cuda.synchronize()
