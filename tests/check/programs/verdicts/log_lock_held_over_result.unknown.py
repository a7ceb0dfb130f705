"""If rank 0 takes the lock first, it waits inside for an all-reduce that rank 1 makes only after taking it."""

import time

import torch
import torch.distributed as dist
import torch.multiprocessing as mp


def setup(rank):
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", init_method="tcp://127.0.0.1:29517", rank=rank, world_size=2)


def worker(rank, log_lock):
    setup(rank)
    x = torch.ones(4, device="cuda")
    if rank == 0:
        time.sleep(0.5)  # tokenizing
    else:
        with log_lock:
            print("worker ready")
    dist.all_reduce(x)
    with log_lock:
        print(rank, x.tolist())


if __name__ == "__main__":
    lock = mp.get_context("spawn").Lock()
    mp.spawn(worker, args=(lock,), nprocs=2)
