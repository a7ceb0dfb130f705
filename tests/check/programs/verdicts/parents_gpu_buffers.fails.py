"""The parent makes both buffers on GPU 0, and CUDA IPC leaves them there. Both ranks call NCCL from GPU 0."""

import torch
import torch.distributed as dist
import torch.multiprocessing as mp


def setup(rank):
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", init_method="tcp://127.0.0.1:29517", rank=rank, world_size=2)


def worker(rank, buffers):
    setup(rank)
    dist.all_reduce(buffers[rank])
    torch.cuda.synchronize()


if __name__ == "__main__":
    buffers = [torch.ones(4, device="cuda") for _ in range(2)]
    mp.spawn(worker, args=(buffers,), nprocs=2)
