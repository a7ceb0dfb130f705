"""Without output_size, repeat_interleave reads its counts on the host, which a capture forbids."""

import os

import torch
import torch.distributed as dist

rank = int(os.environ["RANK"])
torch.cuda.set_device(rank)
dist.init_process_group("nccl")

hidden = torch.ones(2, 4, device="cuda")
draft_lens = torch.tensor([1, 2], device="cuda")


def forward():
    expanded = hidden.repeat_interleave(draft_lens, dim=0)
    dist.all_reduce(expanded)
    return expanded


forward()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    out = forward()
graph.replay()
torch.cuda.synchronize()
