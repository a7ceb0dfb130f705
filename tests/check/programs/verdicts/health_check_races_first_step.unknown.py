"""The main thread waits only for the loader. Nothing orders the health check's all-reduce and its broadcast."""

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
    time.sleep(1)
    weights["w"] = torch.ones(8)


def health_check():
    torch.cuda.set_device(rank)
    dist.all_reduce(torch.ones(1, device="cuda"))


threads = [threading.Thread(target=load), threading.Thread(target=health_check)]
for thread in threads:
    thread.start()
while not weights:
    time.sleep(0.01)
dist.broadcast(weights["w"].cuda(), src=0)
for thread in threads:
    thread.join()
torch.cuda.synchronize()
