"""Rank 1 subscribes only to step, so it never hears stop. Rank 0 waits for it in the last barrier."""

import tempfile

import torch
import torch.distributed as dist
import torch.multiprocessing as mp
import zmq


def setup(rank):
    torch.cuda.set_device(rank)
    dist.init_process_group("nccl", init_method="tcp://127.0.0.1:29517", rank=rank, world_size=2)


def worker(rank, address):
    setup(rank)
    socket = zmq.Context.instance().socket(zmq.XPUB if rank == 0 else zmq.SUB)
    if rank == 0:
        socket.bind(address)
        socket.recv()
    else:
        socket.connect(address)
        socket.subscribe(b"step")
    plan = iter([b"step", b"step", b"stop"])
    while True:
        if rank == 0:
            topic = next(plan)
            socket.send_multipart([topic, b"batch"])
        else:
            while not socket.poll(100):
                pass
            topic, _ = socket.recv_multipart()
        if topic == b"stop":
            break
        dist.all_reduce(torch.ones(4, device="cuda"))
    dist.barrier()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        mp.spawn(worker, args=(f"ipc://{folder}/commands",), nprocs=2)
