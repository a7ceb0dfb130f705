"""The scheduler reads an opaque kernel's token from a queue. On GPUs it stops only rank 0."""

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
import triton
import triton.language as tl


def setup(rank):
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", init_method="tcp://127.0.0.1:29517", rank=rank, world_size=2)


@triton.jit
def add_bias(x_ptr, bias_ptr, out_ptr, N: tl.constexpr):
    offsets = tl.arange(0, N)
    tl.store(out_ptr + offsets, tl.load(x_ptr + offsets) + tl.load(bias_ptr + offsets))


def worker(rank, outputs, commands):
    setup(rank)
    x = torch.arange(8, device="cuda").roll(-rank).to(torch.bfloat16)
    logits = torch.empty_like(x)
    add_bias[(1,)](x, torch.zeros_like(x), logits, N=8)
    outputs.put((rank, logits.argmax().cpu()))
    if commands[rank].get() == "step":
        dist.all_reduce(torch.ones(4, device="cuda"))
    torch.cuda.synchronize()


if __name__ == "__main__":
    context = mp.get_context("spawn")
    outputs, commands = context.Queue(), [context.Queue(), context.Queue()]
    workers = mp.spawn(worker, args=(outputs, commands), nprocs=2, join=False)
    for _ in range(2):
        rank, token = outputs.get()
        commands[rank].put("stop" if token.item() == 7 else "step")
    while not workers.join():
        pass
