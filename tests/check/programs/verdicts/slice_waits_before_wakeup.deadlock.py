"""A slice by a GPU scalar makes rank 0's host wait for the broadcast, before it has woken rank 1."""

import torch
import torch.distributed as dist
import torch.multiprocessing as mp


def setup(rank):
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", init_method="tcp://127.0.0.1:29517", rank=rank, world_size=2)


def worker(rank, wake):
    setup(rank)
    tokens = torch.arange(8, device="cuda")
    accepted = torch.tensor(3 * rank, device="cuda")
    if rank == 1:
        wake.wait()
    dist.broadcast(accepted, src=1)
    kept = tokens[:accepted]
    if rank == 0:
        wake.set()
    print(kept.shape)
    torch.cuda.synchronize()


if __name__ == "__main__":
    wake = mp.get_context("spawn").Event()
    mp.spawn(worker, args=(wake,), nprocs=2)
