"""is_available() starts the driver, which reads CUDA_VISIBLE_DEVICES once. So both ranks use GPU 0."""

import os

import torch
import torch.distributed as dist

device = "cuda" if torch.cuda.is_available() else "cpu"
os.environ["CUDA_VISIBLE_DEVICES"] = os.environ["LOCAL_RANK"]
torch.cuda.set_device(0)
dist.init_process_group("nccl")
x = torch.ones(4, device=device)
dist.all_reduce(x)
print(x.tolist())
