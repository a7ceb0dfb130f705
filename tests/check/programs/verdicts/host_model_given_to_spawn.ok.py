"""Each rank copies the parent's CPU model to its own GPU, so merging an adapter changes only that copy."""

import torch
import torch.distributed as dist
import torch.multiprocessing as mp


def setup(rank):
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", init_method="tcp://127.0.0.1:29517", rank=rank, world_size=2)


@torch.no_grad()
def worker(rank, model):
    setup(rank)
    model = model.to(rank)
    model.weight += rank + 1
    dist.barrier()
    y = model(torch.ones(1, 4, device="cuda"))
    dist.all_reduce(y)
    assert y.tolist() == [[12.0] * 4], y


if __name__ == "__main__":
    model = torch.nn.Linear(4, 4, bias=False)
    torch.nn.init.zeros_(model.weight)
    mp.spawn(worker, args=(model,), nprocs=2)
