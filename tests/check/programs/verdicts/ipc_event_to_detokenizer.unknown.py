"""Rank 0 hands a helper an interprocess event, which PyTorch can send through a queue."""

import torch
import torch.distributed as dist
import torch.multiprocessing as mp


def setup(rank):
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", init_method="tcp://127.0.0.1:29517", rank=rank, world_size=2)


def detokenizer(events, finished):
    events.get().synchronize()
    finished.set()


def worker(rank, events, finished):
    setup(rank)
    dist.broadcast(torch.ones(4, device="cuda"), src=0)
    if rank == 0:
        ready = torch.cuda.Event(interprocess=True)
        ready.record()
        events.put(ready)
        finished.wait()
    torch.cuda.synchronize()


if __name__ == "__main__":
    context = mp.get_context("spawn")
    events, finished = context.Queue(), context.Event()
    helper = context.Process(target=detokenizer, args=(events, finished))
    helper.start()
    mp.spawn(worker, args=(events, finished), nprocs=2)
    helper.join()
