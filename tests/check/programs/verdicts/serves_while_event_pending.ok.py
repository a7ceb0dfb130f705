"""Event.query() does not block, so rank 0 answers rank 1's question while its all-reduce is pending."""

import time

import torch
import torch.distributed as dist
import torch.multiprocessing as mp


def setup(rank):
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", init_method="tcp://127.0.0.1:29517", rank=rank, world_size=2)


def worker(rank, ends):
    setup(rank)
    pipe, x = ends[rank], torch.ones(4, device="cuda")
    dist.all_reduce(x)
    torch.cuda.synchronize()
    if rank == 1:
        pipe.send("block table?")
        pipe.recv()
    dist.all_reduce(x)
    done = torch.cuda.Event()
    done.record()
    while not done.query():
        if rank == 0 and pipe.poll():
            pipe.recv()
            pipe.send([0, 1, 2])
        time.sleep(0.001)
    assert x.tolist() == [4] * 4


if __name__ == "__main__":
    mp.spawn(worker, args=(mp.Pipe(),), nprocs=2)
