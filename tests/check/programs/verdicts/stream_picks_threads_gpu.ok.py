"""Entering a stream also makes its device current, so the executor's thread is on its rank's GPU."""

import os
from concurrent.futures import ThreadPoolExecutor

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")

forward_stream = torch.cuda.Stream()


def forward():
    with torch.cuda.stream(forward_stream):
        hidden = torch.ones(4, device="cuda")
        dist.all_reduce(hidden)
        return hidden.tolist()


with ThreadPoolExecutor(1) as pool:
    assert pool.submit(forward).result() == [2] * 4
