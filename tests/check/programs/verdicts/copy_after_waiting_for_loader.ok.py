"""The loader's all-reduce comes before the flag, and so before the broadcast, with a copy in between."""

import os
import threading
import time

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")
weights = {}


def load():
    torch.cuda.set_device(rank)
    time.sleep(0.3)
    dist.all_reduce(torch.ones(1, device="cuda"))
    weights["w"] = torch.ones(8)


threading.Thread(target=load).start()
while not weights:
    time.sleep(0.01)
dist.broadcast(weights["w"].cuda(), src=0)
torch.cuda.synchronize()
