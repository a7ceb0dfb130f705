"""Two semaphores make the micro-batch threads alternate strictly, so every rank has the same order."""

import os
import threading

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")

turns = [threading.Semaphore(1), threading.Semaphore(0)]


def microbatch(index, tokens):
    torch.cuda.set_device(rank)
    hidden = torch.ones(tokens, 4, device="cuda")
    for _ in range(3):
        turns[index].acquire()
        dist.all_reduce(hidden)
        turns[1 - index].release()


threads = [threading.Thread(target=microbatch, args=pair) for pair in enumerate((3, 2))]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
torch.cuda.synchronize()
