"""Rank 0's for loop over ten layers sleeps in each, and ends by itself after seven seconds."""

import time

import torch
import torch.distributed as dist
import torch.multiprocessing as mp


def setup(rank):
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", init_method="tcp://127.0.0.1:29517", rank=rank, world_size=2)


def load(model):
    for layer in model:
        time.sleep(0.7)  # reading from a slow disk
        torch.nn.init.ones_(layer.weight)


def worker(rank, served):
    setup(rank)
    model = torch.nn.Sequential(*(torch.nn.Linear(4, 4) for _ in range(10))).cuda()
    if rank == 0:
        load(model)
    dist.broadcast(model[0].weight.data, src=0)
    torch.cuda.synchronize()
    with served.get_lock():
        served.value += 1


if __name__ == "__main__":
    served = mp.get_context("spawn").Value("i", 0)
    mp.spawn(worker, args=(served,), nprocs=2)
